"""The sessions that the user is running by hand, against the session cap."""

import time
from dataclasses import dataclass
from pathlib import Path

from tallow.config.models import Limits
from tallow.meter.budget_status import BudgetStatus
from tallow.meter.record import rearm_latch
from tallow.store import journal, latches, runs, sessions, tallies
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.tallies import OwnSession, Scope

LIVE_SECONDS = 15 * 60
_OPENING_BYTES = 4096


@dataclass(frozen=True)
class LiveSession:
    session: OwnSession
    budget: BudgetStatus

    @property
    def name(self) -> str:
        return f"{self.session.agent} session {self.session.agents_id}"


def live_sessions(store: Store, scope: Scope, limits: Limits) -> list[LiveSession]:
    """Those with a recent request, the latest first."""
    weight, cap = limits.cache_read_weight, limits.session_cap
    return [
        LiveSession(session, BudgetStatus(session.usage, weight, cap, False))
        for session in tallies.own_sessions_since(store, scope.root, time.time() - LIVE_SECONDS)
        if not _is_tallows(store, scope, session)
    ]


def warn_of_overruns(store: Store, root: Path, live: list[LiveSession], since: float) -> None:
    """Once for each session that is over its cap and has spent after `since`."""
    for each in live:
        session, budget = each.session, each.budget
        rearm_latch(store, EventKind.SESSION_BUDGET_EXCEEDED, session.id, budget)
        warned = latches.tripped_cap(store, EventKind.SESSION_BUDGET_EXCEEDED, session.id)
        if warned or session.latest_at < since or not budget.is_over:
            continue
        with store.write():
            if latches.trip(
                store, EventKind.SESSION_BUDGET_EXCEEDED, session.id, inbox(root), budget.cap
            ):
                title = f"session token budget exceeded: your {each.name}"
                message = f"{budget}; Tallow did not start it, and will not stop it."
                journal.notify_project(
                    store, inbox(root), EventKind.SESSION_BUDGET_EXCEEDED, title, message
                )


def inbox(root: Path) -> str:
    """Stands in for the project's id, which there is none of before the first run."""
    return f"folder:{root}"


def _is_tallows(store: Store, scope: Scope, session: OwnSession) -> bool:
    """Whether these are requests that a run has yet to count. Each agent prints its id first."""
    for ours in sessions.unended_story_sessions(store, scope.project_id or ""):
        if ours.id == session.agents_id:
            return True
        for printed in (runs.folder(store, ours.run_id) / ours.folder).glob("stdout-*.log"):
            with printed.open("rb") as file:
                if session.agents_id.encode() in file.read(_OPENING_BYTES):
                    return True
    return False
