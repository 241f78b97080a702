"""Measure the sessions that the user is running by hand, and warn when one passes a cap."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from tallow.budget.caps import BudgetStatus
from tallow.config.limits import Limits
from tallow.meter.budget_status import Spender
from tallow.meter.caps import OWN_SESSION_CAPS, SESSION_CAP
from tallow.meter.record import rearm, warn_once
from tallow.store import runs, sessions
from tallow.store.database import Store
from tallow.store.sessions import OwnSession, Session

LIVE_SECONDS = 15 * 60
_OPENING_BYTES = 4096


@dataclass(frozen=True)
class LiveSession:
    session: OwnSession
    budget: BudgetStatus

    @property
    def name(self) -> str:
        return f"{self.session.agent} session {self.session.agents_id}"


def live_sessions(
    store: Store, project_id: str | None, root: Path, limits: Limits
) -> list[LiveSession]:
    """Return the user's sessions under `root` that made a request lately, the latest first."""
    weight, cap = limits.cache_read_weight, int(SESSION_CAP.amount(limits))
    return [
        LiveSession(session, BudgetStatus(session.usage, weight, cap, False))
        for session in sessions.own_since(store, root, time.time() - LIVE_SECONDS)
        if not _is_tallows(store, project_id, session)
    ]


def warn_of_overruns(
    store: Store, root: Path, live: list[LiveSession], limits: Limits, since: float
) -> None:
    """Warn once of each session that is over a cap and has spent after `since`."""
    for each, cap in product(live, OWN_SESSION_CAPS):
        spender = Spender(
            session_id=each.session.id, project_id=inbox(root), name=f"your {each.name}"
        )
        rearm(store, cap, spender, limits)
        if each.session.latest_at >= since:
            warn_once(store, cap, spender, limits)


def inbox(root: Path) -> str:
    """Return where a folder's warnings go, since a project has no id before its first run."""
    return f"folder:{root}"


def _is_tallows(store: Store, project_id: str | None, session: OwnSession) -> bool:
    """Return whether a run started it and has yet to count it. Each agent prints its id first."""
    unended = sessions.unended_story_sessions(store, project_id or "")
    return session.agents_id.encode() in _openings(store, unended)


def started_by_runs(store: Store, session_ids: Iterable[str]) -> tuple[str, ...]:
    """Return those of the indexed sessions that a run started, in any project."""
    if not (openings := _openings(store, sessions.unended_in_any_project(store))):
        return ()
    named = ((each, each.partition(":")[2].encode(errors="replace")) for each in session_ids)
    return tuple(each for each, agents_id in named if agents_id and agents_id in openings)


def _openings(store: Store, unended: list[Session]) -> bytes:
    """Return the sessions' ids, and what their agents printed first."""
    found = [ours.id.encode() for ours in unended]
    for ours in unended:
        for printed in (runs.folder(store, ours.run_id) / ours.folder).glob("stdout-*.log"):
            with suppress(OSError), printed.open("rb") as file:
                found.append(file.read(_OPENING_BYTES))
    return b"\n".join(found)
