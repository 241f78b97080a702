"""Ask the desktop to show a notification, or to keep the machine awake."""

import html
import logging
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_PROGRAM = "osascript" if sys.platform == "darwin" else "notify-send"
_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend"
# No machine falls asleep this soon, and loading wakepy at once would slow the work's start.
_DELAY_SECONDS = 2
logger = logging.getLogger(__name__)


def can_notify() -> bool:
    return shutil.which(_PROGRAM) is not None


def notify(title: str, message: str) -> None:
    """Show a notification if possible. Under cron or over SSH there may be no desktop."""
    if _PROGRAM == "osascript":
        args = ["-e", _APPLESCRIPT, title, message]
    else:  # It reads escapes in the body, and notification servers read markup.
        args = ["--", title, html.escape(message, quote=False).replace("\\", "\\\\")]
    with suppress(OSError, subprocess.TimeoutExpired):
        subprocess.run([_PROGRAM, *args], capture_output=True, timeout=10, check=False)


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
