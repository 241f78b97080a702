"""The status bar. Its text and tooltip are plain text."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from tallow.store.runs import State
from tallow.system.text import one_line
from tallow.views.limit_wait import describe_wait, short_wait
from tallow.views.numbers import short_budget
from tallow.views.run import RunView

Severity = Literal["info", "warning", "error"]


@dataclass(frozen=True)
class StatusBar:
    text: str
    tooltip: str
    severity: Severity = "info"
    state: State | None = None
    proposal_ids: tuple[int, ...] = ()


HIDDEN = StatusBar("", "")


def status_bar(
    views: Sequence[RunView],
    *,
    stopped_by_cap: Collection[str],
    proposed: Mapping[int, str],
    outlook: Sequence[str] = (),
) -> StatusBar:
    """`views` are the live runs, or else the latest. `proposed` names each pending proposal."""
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
    severity = max(severities, key=get_args(Severity).index)
    text = f"{label}: {' · '.join(parts)}"
    return StatusBar(text, "\n\n".join(tooltips), severity, run.state, tuple(proposed))


def _part(view: RunView) -> str:
    if night := view.night:
        step = night.step if view.run.state is not State.FINISHED else None
        return f"night{f' ({one_line(step, 32)})' if step else ''} {short_budget(night.budget)}"
    if story := view.current:
        others = f" (+{len(view.under_way) - 1})" if len(view.under_way) > 1 else ""
        wait = f" · {short_wait(view.wait)}" if view.wait else ""
        return f"{one_line(story.key, 32)} {short_budget(story.budget)}{others}{wait}"
    return short_budget(view.spend)


def _tooltip(view: RunView) -> str:
    run = view.run
    lines = [f"Run {run.id} is {run.state}.", *([one_line(run.reason)] if run.reason else [])]
    if view.wait:
        lines.append(describe_wait(view.wait))
    for story in view.under_way:
        lines.append(f"{story.key} ({story.progress.phase}): {story.budget}")
    lines.append(f"This night: {view.night.budget}" if view.night else f"This run: {view.spend}")
    return "\n".join(lines)


def _severity(view: RunView, is_stopped_by_cap: bool) -> Severity:
    if view.run.state is State.FAILED:
        return "error"
    over_cap = is_stopped_by_cap or (view.current is not None and view.current.budget.is_over)
    return "warning" if over_cap or view.run.state in (State.PAUSED, State.INTERRUPTED) else "info"
