"""How much of a subscription's windows is used, in words and as JSON."""

import time
from collections.abc import Sequence
from itertools import groupby

from tallow.budget.units import PERCENT
from tallow.budget.windows import window_name
from tallow.meter.window_status import plan_name
from tallow.meter.windows import WEEK, Window, saved_windows
from tallow.store.database import Store
from tallow.system.text import local_time, one_line

_FRESH_SECONDS = 900


def known_windows(store: Store) -> list[Window]:
    """Return the readings, but for those of a plan that has not been used for a week."""
    since = time.time() - WEEK * 60
    return [each for each in saved_windows(store.directory) if each.resets_at > since]


def describe_windows(windows: Sequence[Window]) -> list[str]:
    """Return a line for each plan."""
    lines = []
    for name, group in groupby(windows, plan_name):
        own = [*group]
        seen_at = max(each.seen_at for each in own)
        age = f" (as of {_moment(seen_at)})" if time.time() - seen_at > _FRESH_SECONDS else ""
        lines.append(f"{name}{age}: {'; '.join(map(_use, own))}")
    return lines


def short_window(windows: Sequence[Window]) -> str:
    """Return the fullest window of the agent that reported last, or nothing if all have reset."""
    current = [each for each in windows if each.percent_at(time.time()) is not None]
    if not current:
        return ""
    agent = max(current, key=lambda each: each.seen_at).agent
    shown = max((each for each in current if each.agent == agent), key=lambda each: each.percent)
    name = "week" if shown.minutes == WEEK else f"{shown.minutes / 60:.3g}h"
    return f"{one_line(agent, 20)} {name} {PERCENT.short(shown.percent)}"


def window_documents(windows: Sequence[Window]) -> list[dict[str, object]]:
    return [
        {
            "agent": each.agent,
            "login": each.login or None,
            "limit_id": each.limit_id or None,
            "minutes": each.minutes,
            "percent": each.percent_at(time.time()),
            "resets_at": each.resets_at,
            "seen_at": each.seen_at,
        }
        for each in windows
    ]


def _use(window: Window) -> str:
    name, reset = window_name(window.minutes), _moment(window.resets_at)
    if window.percent_at(time.time()) is None:
        return f"{name} unknown since its reset at {reset}"
    return f"{name} {PERCENT.figure(window.percent)} used, resets {reset}"


def _moment(timestamp: float) -> str:
    is_today = time.localtime(timestamp)[:3] == time.localtime()[:3]
    return local_time(timestamp, "%H:%M" if is_today else "%a %b %d, %H:%M")
