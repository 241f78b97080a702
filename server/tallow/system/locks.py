"""File locks that a child process can inherit, and that end with the last process holding them."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class LockBusyError(Exception):
    pass


@contextmanager
def hold(path: Path, *, timeout_seconds: float | None = None) -> Iterator[int]:
    """Yield the locked descriptor. It is closed and never unlocked, so a child's copy holds on."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        if timeout_seconds is None:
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
    """The probe takes a shared lock, so that two probes never mistake each other for a holder."""
    try:
        with path.open("rb") as file:
            return not _try_lock(file.fileno(), fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def _try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
