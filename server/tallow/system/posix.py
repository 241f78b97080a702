"""Small calls that Windows lacks. The linter keeps all such calls inside this package."""

import os
import select
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

SHELL = "/bin/sh"


def user_id() -> int:
    return os.getuid()


def kill(pid: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def stdin_closes_within(seconds: float) -> bool:
    """For a pipe that is never written to."""
    return bool(select.select([sys.stdin], [], [], seconds)[0])


@contextmanager
def exiting_on_signals() -> Iterator[None]:
    """Make SIGTERM and a closed terminal unwind the stack as Ctrl-C does, so that clean-up runs."""
    before = {
        number: signal.signal(number, lambda number, _: sys.exit(128 + number))
        for number in (signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) is signal.SIG_DFL
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
