"""The status bar, which shows Tallow's runs and the user's own sessions in plain text."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from tallow.meter.windows import Window
from tallow.store.runs import State
from tallow.system.text import listing, one_line
from tallow.views.advice import editors_words
from tallow.views.editor.notices import Severity
from tallow.views.numbers import short_budget, short_cap, short_cost
from tallow.views.run import RunView, describe_wait, short_wait
from tallow.views.windows import describe_windows, short_window


@dataclass(frozen=True)
class StatusBar:
    text: str
    tooltip: str
    severity: Severity = "info"
    state: State | None = None
    proposal_ids: tuple[int, ...] = ()

    def plus(self, part: str, lines: Sequence[str], *, warns: bool = False) -> "StatusBar":
        """Return the bar with one more part in its text, and one more paragraph in its tooltip.

        The part that gives the bar its colour comes first, since a long text loses its end. A run's
        state then moves along with the run's figures.
        """
        label, _, rest = (self.text or "Tallow").partition(": ")
        is_the_cause = warns and (self.severity == "info" or self.state is State.FINISHED)
        if is_the_cause and label != "Tallow":
            label, rest = "Tallow", f"{self.state}: {rest}"
        parts = " · ".join(filter(None, [part, rest] if is_the_cause else [rest, part]))
        return replace(
            self,
            text=f"{label}: {parts}" if parts else label,
            tooltip="\n\n".join(filter(None, [self.tooltip, "\n".join(lines)])),
            severity="warning" if is_the_cause else self.severity,
        )


HIDDEN = StatusBar("", "")


def status_bar(
    views: Sequence[RunView],
    *,
    stopped_by_cap: Collection[str],
    proposed: Mapping[int, str],
    outlook: Sequence[str] = (),
    deferred: Sequence[str] = (),
) -> StatusBar:
    """Return the bar for the live runs, or else the latest. `proposed` has names by id."""
    if not views:
        return StatusBar("Tallow", "No runs yet in this project.")
    run = views[-1].run
    label = "Tallow" if run.state is State.RUNNING else f"Tallow {run.state}"
    parts, tooltips = [*map(_part, views)], [*map(_tooltip, views)]
    if outlook:
        tooltips.append("\n".join(outlook))
    if proposed:
        names = one_line(", ".join(dict.fromkeys(proposed.values())), 200)
        tooltips.append(f"Edits to {names} are proposed. Click to review them.")
        if run.state is not State.RUNNING:
            parts.append("proposal ready")
    severities = [_severity(view, view.run.id in stopped_by_cap) for view in views]
    if deferred:
        tooltips.append(f"Deferred, and waiting for you: {one_line(listing(deferred, 5))}.")
        if run.state is not State.RUNNING:
            # After a finished run they are why the bar warns, and a long text loses its end.
            place = 0 if run.state is State.FINISHED else len(parts)
            parts.insert(place, f"{len(deferred):,} deferred")
            severities.append("warning")
    severity = max(severities, key=get_args(Severity).index)
    text = f"{label}: {' · '.join(parts)}"
    return StatusBar(text, "\n\n".join(tooltips), severity, run.state, tuple(proposed))


def with_windows(status: StatusBar, windows: Sequence[Window]) -> StatusBar:
    """Return the bar with a subscription's use added to it. That alone never makes it appear."""
    if not (windows and status.text):
        return status
    return status.plus(short_window(windows), describe_windows(windows))


def _part(view: RunView) -> str:
    if held := view.held_by:
        return short_cap(held)
    if not (cost := short_cost(view.cost)):
        return _tokens_part(view)
    # The tokens beside it are then one story's.
    return f"{_tokens_part(view)} · {'run ' if view.current else ''}{cost}"


def _tokens_part(view: RunView) -> str:
    wait = f" · {short_wait(view.wait)}" if view.wait else ""
    if night := view.night:
        step = night.step if view.run.state is not State.FINISHED else None
        name = f"night ({one_line(step, 32)})" if step else "night"
        return f"{name} {short_budget(night.budget)}{wait}"
    if view.trial:
        return f"trial ({view.trial.scored:,} scored) {short_budget(view.spend)}{wait}"
    if story := view.current:
        others = f" (+{len(view.under_way) - 1})" if len(view.under_way) > 1 else ""
        return f"{one_line(story.key, 32)} {short_budget(story.budget)}{others}{wait}"
    return short_budget(view.spend)


def _tooltip(view: RunView) -> str:
    run = view.run
    lines = [
        f"Run {run.id} is {run.state}.",
        *([one_line(editors_words(run.reason))] if run.reason else []),
    ]
    if view.wait:
        lines.append(describe_wait(view.wait))
    for story in view.under_way:
        lines.append(f"{story.key} ({story.progress.phase}): {story.budget}")
    spend = f"night: {view.night.budget}" if view.night else f"run: {view.spend}"
    lines.append(f"This {spend}, {view.cost}")
    return "\n".join(lines)


def _severity(view: RunView, is_stopped_by_cap: bool) -> Severity:
    if view.run.state is State.FAILED:
        return "error"
    over_cap = is_stopped_by_cap or (view.current is not None and view.current.budget.is_over)
    return "warning" if over_cap or view.run.state in (State.PAUSED, State.INTERRUPTED) else "info"
