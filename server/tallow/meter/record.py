"""Record usage and check the caps."""

import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Self

from tallow.budget import caps
from tallow.budget.usage import Request
from tallow.config.models import Limits
from tallow.meter import unrecorded
from tallow.meter.budget_status import (
    BudgetStatus,
    budget_status_of_run,
    session_budget,
    story_budget,
)
from tallow.meter.hard_caps import cap_in_force
from tallow.meter.in_force import settings_in_force
from tallow.store import journal, latches, ledger, runs, sessions, stories
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import Run, State
from tallow.store.sessions import Session
from tallow.store.stories import StoredStory
from tallow.system.files import write_atomically


def record_usage(store: Store, session_id: str, requests: Sequence[Request]) -> None:
    """The usage, the latches that it trips and their journal entries commit together."""
    with store.write():
        session = sessions.get(store, session_id)
        limits = settings_in_force(store, session.run_id).limits
        story = stories.get(store, session.story_id) if session.story_id else None
        if story:
            rearm_story(store, story, limits)
            rearm_latch(
                store,
                EventKind.SESSION_BUDGET_EXCEEDED,
                session.id,
                session_budget(session, limits),
            )
        for request in requests:
            ledger.record(store, session_id, request)
        if story is None:
            if runs.get(store, session.run_id).is_night:
                _check_night(store, session.run_id)
            return
        session = sessions.get(store, session_id)
        warned = [check(store, session, story, limits) for check in (_check_story, _check_session)]
    if any(warned):
        write_attention(store, session.run_id)


def rearm_story(store: Store, story: StoredStory, limits: Limits) -> None:
    rearm_latch(
        store, EventKind.STORY_BUDGET_EXCEEDED, story.id, story_budget(store, story, limits)
    )


def rearm_latch(store: Store, kind: str, subject: object, budget: BudgetStatus) -> None:
    """Only a higher cap re-arms a latch: a lower weight that shrinks the spend does not."""
    tripped_cap = latches.tripped_cap(store, kind, subject)
    if tripped_cap and caps.is_higher(budget.cap, tripped_cap) and not budget.is_over:
        latches.rearm(store, kind, subject)


def _check_night(store: Store, run_id: str) -> None:
    if night_budget(store, run_id).is_reached:
        announce_night_cap(store, run_id)


def _check_story(store: Store, session: Session, story: StoredStory, limits: Limits) -> bool:
    budget = story_budget(store, story, limits)
    if not budget.is_over:
        return False
    if not latches.trip(
        store, EventKind.STORY_BUDGET_EXCEEDED, story.id, story.project_id, budget.cap
    ):
        return False
    title = f"story token budget exceeded: {story.key}"
    message = story_warning(budget, limits.story_budget_mode)
    _announce(store, session, story, EventKind.STORY_BUDGET_EXCEEDED, title, message, budget)
    return True


def _check_session(store: Store, session: Session, story: StoredStory, limits: Limits) -> bool:
    budget = session_budget(session, limits)
    if not budget.is_over:
        return False
    if not latches.trip(
        store, EventKind.SESSION_BUDGET_EXCEEDED, session.id, story.project_id, budget.cap
    ):
        return False
    enforced = limits.session_budget_mode == "enforce"
    consequence = "the session is being ended" if enforced else "the session continues"
    title = f"session token budget exceeded: {story.key}"
    message = f"{budget} in one {session.stage} session; {consequence}"
    _announce(store, session, story, EventKind.SESSION_BUDGET_EXCEEDED, title, message, budget)
    return True


def story_warning(budget: BudgetStatus, story_budget_mode: str = "warn") -> str:
    if story_budget_mode == "enforce":
        return (
            f'{budget}; story_budget_mode is "enforce": the agent has session_budget_grace_s to '
            "wrap up, and an unfinished story is deferred. To go on, raise max_tokens_per_story."
        )
    return f"{budget}; advisory: story continues. For a hard stop, set max_tokens_per_run."


def _announce(
    store: Store,
    session: Session,
    story: StoredStory,
    kind: EventKind,
    title: str,
    message: str,
    budget: BudgetStatus,
) -> None:
    journal.append(
        store,
        session.run_id,
        kind,
        title,
        message,
        journal.Urgency.NOTIFY,
        story=story.key,
        session=session.id,
        weighted=budget.weighted,
        total=budget.usage.raw,
        budget=budget.cap,
        estimated=budget.estimated,
    )


# A write is nearly always done by then, which keeps a flood of requests from piling up.
_USUAL_WRITE_SECONDS = 0.02


class Recorder:
    """Stores requests in the order seen. Leaving the context waits until all are stored.

    If that wait is given up, the thread keeps the process alive until it has stored them.
    """

    def __init__(self, store: Store, session: Session) -> None:
        self._store, self._session = store, session
        self._threads_store = store.another()
        self._threads_store.while_locked = None
        self._thread = ThreadPoolExecutor(1)
        self._writes: deque[tuple[float, Future[None]]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        closed = self._thread.submit(self._threads_store.close)
        self._thread.shutdown(wait=False)
        while wait([closed], timeout=1).not_done:
            if self._store.while_locked:
                self._store.while_locked()
        self.seconds_behind()

    def record(self, requests: Sequence[Request]) -> None:
        forget = unrecorded.add(self._session, requests)
        write = self._thread.submit(record_usage, self._threads_store, self._session.id, requests)
        write.add_done_callback(lambda _: forget())
        self._writes.append((time.monotonic(), write))
        wait([write], timeout=_USUAL_WRITE_SECONDS)

    def seconds_behind(self) -> float:
        """Return how long the oldest unstored request has waited. Raises if a write failed."""
        while self._writes and self._writes[0][1].done():
            self._writes.popleft()[1].result()
        return time.monotonic() - self._writes[0][0] if self._writes else 0


def write_attention(store: Store, run_id: str) -> None:
    """Rewritten whole from the journal, so that a crash can neither drop a line nor double it."""
    with store.write():
        lines = [
            f"[{time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(event.ts))}] {event.text}\n"
            for event in journal.alerts(store, run_id)
        ]
        if lines:
            write_atomically(runs.folder(store, run_id) / "ATTENTION", "".join(lines))


NIGHT_CAP = "max_tokens_per_night"


def night_budget(store: Store, run_id: str) -> BudgetStatus:
    limits = settings_in_force(store, run_id).limits
    cap = cap_in_force(store, run_id, NIGHT_CAP, limits)
    return budget_status_of_run(store, run_id, limits.cache_read_weight, cap)


def was_cut_short(store: Store, run: Run) -> bool:
    """Whether this is a finished night that skipped work for its budget."""
    if not (run.is_night and run.state is State.FINISHED):
        return False
    ends = [event for event in journal.of_run(store, run.id) if event.kind == EventKind.NIGHT_END]
    return bool(ends) and ends[-1].fields["budget_stopped"]


def announce_night_cap(store: Store, run_id: str) -> None:
    """Once a night, however often it is resumed."""
    with store.write():
        budget, project_id = night_budget(store, run_id), runs.get(store, run_id).project_id
        if not latches.trip(store, EventKind.NIGHT_BUDGET_REACHED, run_id, project_id, budget.cap):
            return
        journal.append(
            store,
            run_id,
            EventKind.NIGHT_BUDGET_REACHED,
            "night token budget reached",
            night_warning(budget),
            journal.Urgency.NOTIFY,
            weighted=budget.weighted,
            total=budget.usage.raw,
            budget=budget.cap,
            estimated=budget.estimated,
        )
        write_attention(store, run_id)


def night_warning(budget: BudgetStatus) -> str:
    return f"{budget}; steps that do not fit in max_tokens_per_night are skipped"
