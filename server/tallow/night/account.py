"""A night's dealings with the store, which its threads take in turns."""

import threading
import time
import uuid
from collections.abc import Sequence

from tallow.budget.usage import Request
from tallow.config.models import Limits
from tallow.meter.budget_status import BudgetStatus
from tallow.meter.halt import halt_if_due
from tallow.meter.in_force import settings_in_force
from tallow.meter.record import announce_night_cap, night_budget, record_usage
from tallow.store import journal, nights, sessions
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import Run
from tallow.store.sessions import Session


class DoesNotFit(Exception):
    """The night's cap leaves no room for a call, even with nothing else in flight."""


class Account:
    """Each step is a session, so the ledger gives the tokens of each."""

    def __init__(self, store: Store, run: Run, backend: str) -> None:
        self._store, self._run, self._backend = store, run, backend
        self._turn = threading.Condition()
        self._live_holds: set[str] = set()

    @property
    def limits(self) -> Limits:
        with self._turn:
            return settings_in_force(self._store, self._run.id).limits

    def budget(self) -> BudgetStatus:
        with self._turn:
            return night_budget(self._store, self._run.id)

    def free_tokens(self) -> int | None:
        """None with no cap."""
        with self._turn:
            headroom = self.budget().headroom
            held = nights.held_tokens(self._store, self._run.id)
            return None if headroom is None else headroom - held

    def has_begun(self, step: str) -> bool:
        with self._turn:
            return any(known.stage == step for known in sessions.of_run(self._store, self._run.id))

    def has_ended(self, step: str) -> bool:
        with self._turn:
            outcome = sessions.get(self._store, self._session_id(step)).outcome
            return outcome in ("completed", "over_budget")

    def begin(self, step: str) -> None:
        run, session_id = self._run, self._session_id(step)
        with self._turn, self._store.write():
            if self.has_begun(step):
                sessions.reopen(self._store, session_id)
                return
            owners = run.project_id, run.id, None
            session = Session(session_id, *owners, step, self._backend, "{}", "", time.time())
            sessions.add(self._store, session)
            journal.append(self._store, run.id, EventKind.NIGHT_STEP, f"step: {step}", step=step)

    def end(self, step: str, outcome: str, *, incomplete: bool = False) -> None:
        with self._turn:
            session_id = self._session_id(step)
            sessions.end(
                self._store, session_id, outcome, reply="", cause="", incomplete=incomplete
            )

    def halt_if_due(self, *, spending: bool = False) -> None:
        with self._turn:
            halt_if_due(self._store, self._run.id, spending=spending)

    def announce_cap(self) -> None:
        with self._turn:
            announce_night_cap(self._store, self._run.id)

    def reply(self, call_key: str) -> str | None:
        with self._turn:
            return nights.reply(self._store, self._run.id, call_key)

    def reserve(self, tokens: int) -> str:
        """Waits for other holds to settle, since each is far more than its call will cost."""
        with self._turn:
            while (free := self.free_tokens()) is not None and tokens > free:
                if not self._live_holds:
                    raise DoesNotFit
                self._turn.wait()
            hold_id = uuid.uuid4().hex
            nights.hold(self._store, self._run.id, hold_id, tokens)
            self._live_holds.add(hold_id)
            return hold_id

    def settle(self, step: str, requests: Sequence[Request], hold_id: str | None) -> None:
        """Charge a try that gave no reply to keep."""
        with self._turn, self._store.write():
            record_usage(self._store, self._session_id(step), requests)
            if hold_id:
                nights.release(self._store, hold_id)

    def keep(
        self,
        call_key: str,
        text: str,
        requests: Sequence[Request],
        hold_id: str | None,
        *,
        step: str,
        task_id: str,
        sample: int,
    ) -> None:
        """The reply and its usage commit together, so neither is ever had without the other."""
        with self._turn, self._store.write():
            where = self._store, self._run.id, call_key
            nights.save_reply(*where, step=step, task_id=task_id, sample=sample, text=text)
            self.settle(step, requests, hold_id)

    def landed(self, hold_id: str | None) -> None:
        """The call is over. If it was not settled, its hold stands for good."""
        with self._turn:
            self._live_holds.discard(hold_id or "")
            self._turn.notify_all()

    def close(self) -> None:
        """Keep the turn for good: an abandoned call must not touch a store that has moved on."""
        self._turn.acquire()

    def _session_id(self, step: str) -> str:
        return f"{self._run.id}/{step}"
