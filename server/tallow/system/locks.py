"""File locks that a child process can inherit, and that end with the last process holding them."""

import fcntl
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

_ASK_SECONDS = 1


class LockBusyError(Exception):
    pass


@contextmanager
def hold(
    path: Path,
    *,
    timeout_seconds: float | None = None,
    while_waiting: Callable[[], None] | None = None,
) -> Iterator[int]:
    """Yield the locked descriptor. It is closed and never unlocked, so a child's copy holds on.

    `while_waiting` is called after each second of waiting, and may raise to give up.
    """
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        if while_waiting:
            _wait_in_a_thread(descriptor, while_waiting)
        elif timeout_seconds is None:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        else:
            deadline = time.monotonic() + timeout_seconds
            while not _try_lock(descriptor, fcntl.LOCK_EX):
                if time.monotonic() > deadline:
                    raise LockBusyError(path)
                time.sleep(0.01)
        yield descriptor
    finally:
        os.close(descriptor)


def is_held(path: Path) -> bool:
    """Return whether the lock is held. The probe's lock is shared, so probes never collide."""
    try:
        with path.open("rb") as file:
            return not _try_lock(file.fileno(), fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def _wait_in_a_thread(descriptor: int, while_waiting: Callable[[], None]) -> None:
    """Take the lock by blocking, since polling would miss the gaps that a busy holder leaves."""

    def take(copy: int) -> None:
        with os.fdopen(copy):
            fcntl.flock(copy, fcntl.LOCK_EX)

    while not _try_lock(descriptor, fcntl.LOCK_EX):
        taker = threading.Thread(target=take, args=(os.dup(descriptor),), daemon=True)
        taker.start()
        taker.join(_ASK_SECONDS)
        while taker.is_alive():
            while_waiting()
            taker.join(_ASK_SECONDS)


def _try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
