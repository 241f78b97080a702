"""Trying a call again, for as long as that is likely to help."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

import stamina

from tallow.agents.resets import come_back_at
from tallow.models.contract import ModelError

T = TypeVar("T")

MIN_TRIES = 3
MAX_TRIES = 10
PATIENCE_SECONDS = 15
MAX_RETRY_AFTER_SECONDS = 90

# The caller sees every try, and stamina's own log line would land in the user's terminal.
stamina.instrumentation.set_on_retry_hooks([])


def with_retries(attempt: Callable[[], T], cancelled: threading.Event) -> T:
    """The first answer, or the last ModelError. The first try is always made."""
    failures = _Failures(cancelled)
    for trial in stamina.retry_context(
        on=failures.backoff,
        attempts=MAX_TRIES,
        timeout=None,
        wait_initial=0.1,
        wait_jitter=0.1,
        wait_max=2.5,
    ):
        # Retry-After is waited out here, since a cancellation cannot end stamina's sleep.
        if failures.last and cancelled.wait(failures.last.retry_after_seconds or 0):
            raise failures.last
        with trial:
            return attempt()
    raise AssertionError("stamina raises the last error.")


class _Failures:
    def __init__(self, cancelled: threading.Event) -> None:
        self.last: ModelError | None = None
        self._cancelled = cancelled
        self._count = 0
        self._give_up_at = 0.0

    def backoff(self, error: BaseException) -> bool:
        if not isinstance(error, ModelError) or not error.retryable:
            return False
        asked_seconds = error.retry_after_seconds or 0
        if asked_seconds > MAX_RETRY_AFTER_SECONDS:
            error.args = (f"{error} {come_back_at(time.time() + asked_seconds)}",)
            return False
        if self.last is None:
            self._give_up_at = time.monotonic() + PATIENCE_SECONDS
        self.last = error
        self._count += 1
        self._give_up_at += asked_seconds
        is_patient = self._count < MIN_TRIES or time.monotonic() < self._give_up_at
        return is_patient and not self._cancelled.is_set()
