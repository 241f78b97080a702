"""A launch's usage beside its steps, which shows when an agent works and is not counted."""

from collections.abc import Sequence

from tallow.agents.contract import Supervisor
from tallow.agents.uncounted import MOST_UNCOUNTED_STEPS
from tallow.budget.usage import Request, Usage
from tallow.system.deadline import Deadline

# Some agents log a step's usage only as the next begins, and a log may be a second behind.
SUSPECT_STEPS = 3
LOG_DELAY_SECONDS = 3


class Tally:
    """What one launch has reported, beyond the session's `earlier` requests."""

    def __init__(self, supervisor: Supervisor, earlier: Sequence[Request]) -> None:
        self._supervisor = supervisor
        self._highest: dict[tuple[str, str], Usage] = {}
        for request in earlier:
            self._growth(request)
        self._steps: list[str] = []
        self._log_delay: Deadline | None = None
        self.counted: set[tuple[str, str]] = set()
        """The requests that brought new tokens. Where a provider gives none, agents log zeros."""

    def record(self, requests: Sequence[Request] | None) -> Usage:
        """Pass the requests on to the supervisor, and return the tokens that are new."""
        new = Usage()
        for request in requests or ():
            if (growth := self._growth(request)).raw:
                new += growth
                self.counted.add((request.source, request.id))
                self._steps, self._log_delay = [], None
        if requests:
            self._supervisor.record(requests)
        return new

    def add_steps(self, conversations: Sequence[str]) -> None:
        self._steps += conversations
        if conversations and not self._log_delay and self.uncounted_steps > SUSPECT_STEPS:
            self._log_delay = Deadline(LOG_DELAY_SECONDS)

    @property
    def uncounted_steps(self) -> int:
        """The steps since the last usage. Those that subagents have under way count as one."""
        return len(self._steps) - max(len(set(self._steps)) - 1, 0)

    @property
    def is_overdue(self) -> bool:
        """Whether usage has been missing for longer than a slow log explains."""
        return self._log_delay is not None and self._log_delay.passed()

    @property
    def cannot_wait(self) -> bool:
        """Whether a hard cap can let the agent go no further, even if its log is only slow."""
        return self.is_overdue or self.uncounted_steps >= MOST_UNCOUNTED_STEPS

    def _growth(self, request: Request) -> Usage:
        key = request.source, request.id
        before = self._highest.get(key, Usage())
        self._highest[key] = before.at_least(request.usage)
        return request.usage.beyond(before)
