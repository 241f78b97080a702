"""Small calls that Windows lacks. The linter keeps all such calls inside this package."""

import os
import select
import signal
import sys
from contextlib import suppress

SHELL = "/bin/sh"


def user_id() -> int:
    return os.getuid()


def kill(pid: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def stdin_closes_within(seconds: float) -> bool:
    """For a pipe that is never written to."""
    return bool(select.select([sys.stdin], [], [], seconds)[0])
