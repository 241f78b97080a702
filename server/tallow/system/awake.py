"""Keep the machine from going to sleep by itself."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# No machine falls asleep this soon, and loading wakepy at once would slow the work's start.
_DELAY_SECONDS = 2

logger = logging.getLogger(__name__)


@contextmanager
def staying_awake() -> Iterator[None]:
    """Ask the desktop, from a thread, so that one that is absent or slow costs the body nothing."""
    done = threading.Event()
    threading.Thread(target=_stay_awake_until, args=(done,), daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _stay_awake_until(done: threading.Event) -> None:
    if done.wait(_DELAY_SECONDS):
        return
    from wakepy import keep

    with keep.running(on_fail="pass") as mode:
        if not mode.active:
            logger.warning("stay_awake has no effect: no desktop here takes the request.")
        done.wait()
