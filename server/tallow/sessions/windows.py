"""Watch a subscription's windows while a story's session runs."""

from collections.abc import Sequence

from tallow.agents.contract import AgentSettings
from tallow.budget.windows import WindowUse
from tallow.meter.in_force import settings_in_force
from tallow.meter.window_caps import (
    lead_login,
    login_of,
    reached_window_cap,
    record_windows,
    report_missing_windows,
    story_logins,
)
from tallow.store.database import Store
from tallow.system.deadline import Deadline

_REPLY_SECONDS = 60


class WindowWatch:
    """Says when to end a session whose login has reached a cap.

    Codex reports its windows just as it sends its next request, which would be billed and never
    logged if it were ended then. So a session ends when its next reply is counted.
    """

    def __init__(self, store: Store, run_id: str, agent: AgentSettings) -> None:
        self._store, self._run_id = store, run_id
        settings = settings_in_force(store, run_id)
        self._login = login_of(settings, agent)
        self._is_lead = self._login == lead_login(story_logins(settings))
        self._minutes: set[int] = set()
        self._reply_wait: Deadline | None = None
        self._has_replied = False

    def note_windows(self, uses: Sequence[WindowUse]) -> None:
        self._minutes |= {use.minutes for use in uses}
        record_windows(self._store, self._run_id, self._login, uses)

    def note_reply(self) -> None:
        self._has_replied = self._reply_wait is not None

    def check_reported(self) -> None:
        where = self._store, self._run_id, self._login
        report_missing_windows(*where, self._minutes, is_lead=self._is_lead)

    def must_stop(self) -> bool:
        limits = settings_in_force(self._store, self._run_id).limits
        if not reached_window_cap(self._store, self._run_id, self._login, limits):
            self._reply_wait, self._has_replied = None, False
            return False
        self._reply_wait = self._reply_wait or Deadline(_REPLY_SECONDS)
        return self._has_replied or self._reply_wait.passed()
