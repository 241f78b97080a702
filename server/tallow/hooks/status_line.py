"""The line that `tallow statusline` gives Claude Code. This loads quickly."""

import os
import sys
import time
from contextlib import suppress

from tallow.agents.claude.status_line import StatusInput, read_status_input
from tallow.budget.figures import format_usd, short_count
from tallow.hooks.summary import LATE, NOT_COUNTED, Asker, Gauge, Summary, estimated, recounted
from tallow.meter.export.soon import export_soon
from tallow.meter.windows import FIVE_HOURS, WEEK, Window, current_window, save_window
from tallow.system.places import data_dir
from tallow.system.spawning import shell_output

_COUNT_SECONDS = 3
_WRAPPED_SECONDS = 5


def status_lines(wrapped: str = "") -> bytes:
    """Read standard input. Return what the wrapped command prints for it, then Tallow's line."""
    given = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read()
    try:
        ours = _line(read_status_input(given))
    except Exception as error:  # The user's own line is shown whatever becomes of this one.
        ours = f"Tallow's status line failed: {type(error).__name__}"
    theirs, has_ended = shell_output(wrapped, given, _WRAPPED_SECONDS) if wrapped else (b"", True)
    if not has_ended:
        ours += " · your own status line timed out"
    return b"\n".join(filter(None, [theirs.rstrip(b"\r\n"), ours.encode()])) + b"\n"


def _line(given: StatusInput) -> str:
    for use in given.windows:
        with suppress(OSError):
            window = Window(given.agent, use.minutes, use.percent, use.resets_at, use.seen_at)
            save_window(data_dir(), window, is_dated=use.is_dated)
    cwd = given.cwd or os.getcwd()  # noqa: PTH109
    asker = Asker("status-line", cwd, given.agent, given.session_id, given.transcript)
    summary = estimated(asker)
    if summary is None or any(each.has_just_passed for each in summary.gauges):
        summary = recounted(asker, _COUNT_SECONDS)
    export_soon(data_dir())
    # Someone who pays by the token has no windows, and sees the calendar week's spend.
    week = _windows(given.agent) or [_spend(summary, "week")]
    session = _spend(summary, "session") if given.session_id else ""
    return " · ".join(filter(None, [session, _today(summary), *week, _trouble(summary)]))


def _spend(summary: Summary, name: str) -> str:
    figures = [_figure(each) for each in summary.gauges if each.name == name]
    return f"{name} {' '.join(figures)}" if figures else ""


def _today(summary: Summary) -> str:
    """Return the fullest budget in each unit, or today's spend if there is none."""
    budgets = [each for each in summary.gauges if each.name == "usage" and each.cap]
    fullest = {it.is_dollars: it for it in sorted(budgets, key=lambda it: it.spent / it.cap)}
    if not fullest:
        return _spend(summary, "today")
    figures = [f"{_figure(each)} / {_cap(each)}" for _, each in sorted(fullest.items())]
    is_over = any(each.spent > each.cap for each in budgets)
    return f"today {', '.join(figures)}{' (reached)' if summary.stop else ' (over)' * is_over}"


def _windows(agent: str) -> list[str]:
    parts = []
    for name, minutes, layout in (("5h", FIVE_HOURS, ""), ("week", WEEK, ", resets %a %H:%M")):
        if window := current_window(data_dir(), agent, minutes):
            reset = time.strftime(layout, time.localtime(window.resets_at))
            parts.append(f"{name} {window.percent:.0f}%{reset}")
    return parts


def _trouble(summary: Summary) -> str:
    if summary.notices.get(NOT_COUNTED) == LATE:
        return "Tallow is still counting"
    if NOT_COUNTED in summary.notices:
        return "spend is not counted: run tallow doctor"
    return "a budget's file has a mistake: run tallow budget" * summary.has_mistakes


def _figure(gauge: Gauge) -> str:
    if not gauge.is_dollars:
        return short_count(round(gauge.spent))
    if gauge.has_unpriced:
        return f"{format_usd(gauge.spent)} + unpriced" if gauge.spent else "unpriced"
    return format_usd(gauge.spent)


def _cap(gauge: Gauge) -> str:
    if gauge.is_dollars:
        return format_usd(gauge.cap).removesuffix(".00")
    return short_count(round(gauge.cap))
