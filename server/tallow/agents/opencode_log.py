"""The failed requests in OpenCode's log. It waits as long as a provider asks, without a word."""

import re
import time
from pathlib import Path

from tallow.agents.troubles import is_usage_limit
from tallow.transcripts.records import instant
from tallow.transcripts.tail import Tail

MAX_FAILURES = 4
# Longer than the wait for a limit by the minute.
MAX_WAIT_SECONDS = 90

_FAILURE = re.compile(
    r'^timestamp=(\S+) .*message="stream error".* error\.error="?(?:AI_\w+: )?(.*?)"?$', re.M
)


class RetryLog:
    def __init__(self, path: Path) -> None:
        self._tail = Tail(path)
        self._failures: list[tuple[float, str]] = []

    def lasting_error(self, since: float) -> str | None:
        """The provider's words, if what failed after the last progress is not worth waiting out."""
        for timestamp, said in _FAILURE.findall(self._tail.read().decode(errors="replace")):
            self._failures.append((instant(timestamp) or time.time(), said))
        self._failures = [failure for failure in self._failures if failure[0] >= since]
        if not self._failures:
            return None
        failed_at, said = self._failures[-1]
        gone_on = len(self._failures) >= MAX_FAILURES or time.time() - failed_at > MAX_WAIT_SECONDS
        return said if gone_on or is_usage_limit(said) else None
