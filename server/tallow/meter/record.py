"""Record usage, and warn once when it passes a cap."""

import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Self

from tallow.budget.caps import BudgetStatus, is_higher
from tallow.budget.usage import Request
from tallow.meter import unrecorded
from tallow.meter.budget_status import Spender, measure, spender_of, subject
from tallow.meter.caps import CAPS, NIGHT_CAP, WARNING_CAPS, Cap, CapSettings, Effect
from tallow.meter.in_force import settings_in_force
from tallow.store import journal, latches, ledger, runs, sessions
from tallow.store.database import Store
from tallow.store.journal import Urgency
from tallow.store.sessions import Session
from tallow.system.files import write_atomically

# A write is nearly always done by then, which keeps a flood of requests from piling up.
_USUAL_WRITE_SECONDS = 0.02
_NIGHT_CAPS = tuple(cap for cap in CAPS if cap.effect is Effect.SKIP_STEPS)


def record_usage(store: Store, session_id: str, requests: Sequence[Request]) -> None:
    """Store the requests. They commit together with the latches and warnings that they cause."""
    with store.write():
        session = sessions.get(store, session_id)
        limits = settings_in_force(store, session.run_id).limits
        spender = spender_of(store, session)
        if spender.story:
            caps = tuple(WARNING_CAPS.values())
        else:
            caps = _NIGHT_CAPS if runs.get(store, session.run_id).is_night else ()
        for cap in caps:
            rearm(store, cap, spender, limits)
        for request in requests:
            ledger.record(store, session_id, request)
        warned = [warn_once(store, cap, spender, limits) for cap in caps]
    if any(warned):
        write_attention(store, session.run_id)


def warn_once(
    store: Store, cap: Cap, spender: Spender, limits: CapSettings, *, even_if_within: bool = False
) -> bool:
    """Check the cap, trip its latch and announce it. Return whether this call gave the warning."""
    latch = cap.kind, subject(store, cap, spender)
    if latches.tripped_cap(store, *latch) is not None:
        return False
    budget = measure(store, cap, spender, limits)
    if not (even_if_within or cap.is_passed(budget)):
        return False
    title = f"{cap.title}: {spender.name}" if spender.name else cap.title
    words = title, cap.warning(budget, limits, spender.stage)
    with store.write():
        if not latches.trip(store, *latch, spender.project_id, budget.cap):
            return False
        if spender.run_id:
            fields = _journal_fields(spender, budget)
            journal.append(store, spender.run_id, cap.kind, *words, Urgency.NOTIFY, **fields)
        else:
            journal.notify_project(store, spender.project_id, cap.kind, *words)
    return True


def _journal_fields(spender: Spender, budget: BudgetStatus) -> dict[str, object]:
    who = {"story": spender.story.key, "session": spender.session_id} if spender.story else {}
    spent = {"weighted": budget.weighted, "total": budget.usage.raw}
    return {**who, **spent, "budget": budget.cap, "estimated": budget.estimated}


def rearm(store: Store, cap: Cap, spender: Spender, limits: CapSettings) -> None:
    """Let the cap warn again if it has been raised above the spend.

    A lower weight that shrinks the spend is not enough, and a night never warns twice.
    """
    latch = cap.kind, subject(store, cap, spender)
    if cap.effect is Effect.WARN and (tripped_cap := latches.tripped_cap(store, *latch)):
        budget = measure(store, cap, spender, limits)
        if is_higher(budget.cap, tripped_cap) and not budget.is_over:
            latches.rearm(store, *latch)


def announce_night_cap(store: Store, run_id: str) -> None:
    """Warn that the night is skipping a step, which in strict mode it does short of its cap."""
    with store.write():
        limits = settings_in_force(store, run_id).limits
        night = Spender(run_id, project_id=runs.get(store, run_id).project_id)
        if warn_once(store, NIGHT_CAP, night, limits, even_if_within=True):
            write_attention(store, run_id)


def write_attention(store: Store, run_id: str) -> None:
    """Rewrite the run's ATTENTION file from the journal, so no crash drops or doubles a line."""
    with store.write():
        lines = [
            f"[{time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(event.ts))}] {event.text}\n"
            for event in journal.alerts(store, run_id)
        ]
        if lines:
            write_atomically(runs.folder(store, run_id) / "ATTENTION", "".join(lines))


class Recorder:
    """Stores a session's requests from a thread, so its supervisor never waits on the store.

    Leaving the context waits until all are stored. If that wait is given up, the thread keeps the
    process alive until it has stored them.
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
