"""Keep a night's calls through agent CLIs to their share of a subscription's windows."""

import threading
import time
from collections.abc import Mapping, Sequence

from tallow.budget.windows import Login, WindowUse
from tallow.meter.halt import halt_if_due
from tallow.meter.in_force import settings_in_force
from tallow.meter.readings import ReachedCap
from tallow.meter.resets import POLL_SECONDS, WAIT_TITLE, instead_of_waiting, wait_message
from tallow.meter.window_caps import (
    lead_login,
    note_pause,
    reached_window_cap,
    record_windows,
    report_missing_windows,
)
from tallow.models.choose import night_logins
from tallow.models.contract import Role
from tallow.store import journal
from tallow.store.database import Store
from tallow.store.journal import EventKind, Urgency


class NightWindows:
    """Any thread may use this. `store_lock` is the lock of the night's account."""

    def __init__(self, store: Store, run_id: str, store_lock: threading.Condition) -> None:
        self._store, self._run_id, self._store_lock = store, run_id, store_lock
        self._logins: Mapping[Role, Login] = night_logins(settings_in_force(store, run_id))
        self._one_waiter = threading.Lock()

    def wait_for_room(self, role: Role) -> None:
        """Return once the role's login is within its caps. Raises Halt if the night cannot wait."""
        if not (login := self._logins.get(role)):
            return
        with self._one_waiter:
            while reached := self._reached(login):
                until = self._begin_wait(login, reached)
                while time.time() < until and self._reached(login):
                    time.sleep(POLL_SECONDS)
                with self._store_lock:
                    journal.append(self._store, self._run_id, EventKind.WAIT_OVER, "going on")

    def note(self, role: Role, uses: Sequence[WindowUse], *, has_answered: bool) -> None:
        if not (login := self._logins.get(role)):
            return
        with self._store_lock:
            record_windows(self._store, self._run_id, login, uses)
            if has_answered:
                is_lead = login == lead_login([*self._logins.values()])
                minutes = {use.minutes for use in uses}
                report_missing_windows(self._store, self._run_id, login, minutes, is_lead=is_lead)

    def _reached(self, login: Login) -> ReachedCap | None:
        with self._store_lock:
            halt_if_due(self._store, self._run_id, spending=True)
            limits = settings_in_force(self._store, self._run_id).limits
            return reached_window_cap(self._store, self._run_id, login, limits)

    def _begin_wait(self, login: Login, reached: ReachedCap) -> float:
        store, run_id, until = self._store, self._run_id, reached.budget.resets_at or 0
        with self._store_lock:
            if halt := instead_of_waiting(store, run_id, str(reached), until):
                note_pause(store, run_id, login, reached)
                raise halt.adding(reached.way_on)
            words = WAIT_TITLE, wait_message(str(reached), until)
            kind = EventKind.LIMIT_WAIT
            journal.append(store, run_id, kind, *words, Urgency.NOTIFY, resets_at=until, story=None)
        return until
