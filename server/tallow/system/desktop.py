"""Desktop notifications."""

import html
import shutil
import subprocess
import sys
from contextlib import suppress

_PROGRAM = "osascript" if sys.platform == "darwin" else "notify-send"
_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend"


def can_notify() -> bool:
    return shutil.which(_PROGRAM) is not None


def notify(title: str, message: str) -> None:
    """Best effort: under cron or over SSH there may be no desktop to reach."""
    if _PROGRAM == "osascript":
        args = ["-e", _APPLESCRIPT, title, message]
    else:  # It reads escapes in the body, and notification servers read markup.
        args = ["--", title, html.escape(message, quote=False).replace("\\", "\\\\")]
    with suppress(OSError, subprocess.TimeoutExpired):
        subprocess.run([_PROGRAM, *args], capture_output=True, timeout=10, check=False)
