"""Try a failed call again, for as long as that is likely to help."""

import random
import threading
import time
from collections.abc import Callable

from tallow.agents.troubles import come_back_at
from tallow.models.contract import ModelError

MIN_TRIES = 3
MAX_TRIES = 10
PATIENCE_SECONDS = 15
MAX_BACKOFF_SECONDS = 2.5
MAX_RETRY_AFTER_SECONDS = 90


def with_retries(attempt: Callable[[], str], cancelled: threading.Event) -> str:
    """Return the first answer that `attempt` gives, or raise its last ModelError.

    The first try is always made. The waits that a provider asks for do not use up the patience.
    """
    tries, give_up_at = 0, 0.0
    while True:
        tries += 1
        try:
            return attempt()
        except ModelError as error:
            if not error.retryable:
                raise
            asked_seconds = error.retry_after_seconds or 0
            if asked_seconds > MAX_RETRY_AFTER_SECONDS:
                error.args = (f"{error} {come_back_at(time.time() + asked_seconds)}",)
                raise
            give_up_at = (give_up_at or time.monotonic() + PATIENCE_SECONDS) + asked_seconds
            is_patient = tries < MIN_TRIES or time.monotonic() < give_up_at
            if tries == MAX_TRIES or not is_patient:
                raise
            if cancelled.wait(asked_seconds + _backoff_seconds(tries)):
                raise


def _backoff_seconds(tries: int) -> float:
    """Return a wait that doubles at each try. Its random part spreads out concurrent calls."""
    return min(0.1 * 2.0 ** (tries - 1) + random.uniform(0, 0.1), MAX_BACKOFF_SECONDS)
