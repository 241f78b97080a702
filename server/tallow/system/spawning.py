"""Start a helper and wait a while for its answer. This loads far faster than `subprocess`."""

import os
import select
import signal
import sys
import time
from collections.abc import Sequence


def ask_module(module: str, args: Sequence[str], wait_seconds: float) -> bytes | None:
    """Return what a Python module prints, or None if it takes longer and is left to finish.

    It has its own process group and streams, so whoever started this process does not wait.
    """
    ours, theirs = os.pipe()
    streams = [
        (os.POSIX_SPAWN_DUP2, theirs, 1),
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
    ]
    with os.fdopen(ours, "rb", buffering=0) as answers:
        try:
            argv = [sys.executable, "-I", "-m", module, *args]
            os.posix_spawn(sys.executable, argv, os.environ, file_actions=streams, setpgroup=0)
        finally:
            os.close(theirs)
        deadline, answer = time.monotonic() + wait_seconds, b""
        while select.select([answers], [], [], max(0, deadline - time.monotonic()))[0]:
            if not (more := answers.read(1 << 16)):
                return answer
            answer += more
    return None


def end_after(seconds: int) -> None:
    """Have this process killed if it is still running then, wherever it is stuck."""
    signal.alarm(seconds)
