"""The status bar, which shows Tallow's runs and the user's own sessions in plain text."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from tallow.config.models import Settings
from tallow.meter.own_sessions import LiveSession, inbox, live_sessions, warn_of_overruns
from tallow.meter.windows import Window
from tallow.runs.project import Project
from tallow.store import journal
from tallow.store.database import Store
from tallow.store.runs import State
from tallow.system.repositories import main_root
from tallow.system.text import one_line
from tallow.views.editor.notices import Notice, Severity
from tallow.views.numbers import short_budget, short_cost
from tallow.views.run import RunView, describe_wait, short_wait
from tallow.views.windows import describe_windows, short_window

_MOST_LISTED = 5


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
    severity = max(severities, key=get_args(Severity).index)
    text = f"{label}: {' · '.join(parts)}"
    return StatusBar(text, "\n\n".join(tooltips), severity, run.state, tuple(proposed))


def with_own_sessions(status: StatusBar, live: list[LiveSession]) -> StatusBar:
    """Return the bar with the user's own live sessions added to it."""
    if not live:
        return status
    latest, others = live[0], f" (+{len(live) - 1})" if live[1:] else ""
    part = f"your {latest.session.agent} {short_budget(latest.budget)}{others}"
    lines = [f"Your {one_line(each.name, 80)}: {each.budget}" for each in live[:_MOST_LISTED]]
    is_over = any(each.budget.is_over for each in live)
    return replace(
        status,
        text=f"{status.text} · {part}" if status.state else f"Tallow: {part}",
        tooltip="\n\n".join(filter(None, [status.tooltip, "\n".join(lines)])),
        severity="warning" if is_over and status.severity == "info" else status.severity,
    )


def with_windows(status: StatusBar, windows: Sequence[Window]) -> StatusBar:
    """Return the bar with a subscription's use added to it. That alone never makes it appear."""
    if not (windows and status.text):
        return status
    separator = " · " if ":" in status.text else ": "
    return replace(
        status,
        text=separator.join(filter(None, [status.text, short_window(windows)])),
        tooltip="\n\n".join(filter(None, [status.tooltip, "\n".join(describe_windows(windows))])),
    )


def _part(view: RunView) -> str:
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
    lines = [f"Run {run.id} is {run.state}.", *([one_line(run.reason)] if run.reason else [])]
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


class OwnSessions:
    """Watches the user's own sessions for one window, and warns only of spend since it opened."""

    def __init__(self, project: Project) -> None:
        self.root = main_root(project.root)
        self._opened_at = time.time()

    def check(self, store: Store, project_id: str | None, settings: Settings) -> list[LiveSession]:
        live = live_sessions(store, project_id, self.root, settings.limits)
        warn_of_overruns(store, self.root, live, settings.limits, self._opened_at)
        return live

    def claim_notices(self, store: Store) -> list[Notice]:
        events = journal.claim_notifications(store, inbox(self.root))
        return [Notice(event.text, "warning") for event in events]
