"""Start a program and wait a while for its output. This loads far faster than `subprocess`."""

import os
import select
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

_POLL_SECONDS = 0.05
_BLOCK_BYTES = 1 << 16
_MOST_BYTES = 16 << 20


def ask_module(module: str, args: Sequence[str], wait_seconds: float) -> bytes | None:
    """Return what a Python module prints, or None if it takes longer and is left to finish.

    It has its own process group and streams, so whoever started this process does not wait.
    """
    argv = [sys.executable, "-I", "-m", module, *args]
    with _Child(argv, is_quiet=True) as child:
        output, has_ended = child.exchange(b"", wait_seconds)
    return output if has_ended else None


def shell_output(command: str, given: bytes, wait_seconds: float) -> tuple[bytes, bool]:
    """Return what a shell command prints for this input, and whether it ended in time.

    If it did not, or this process is told to end, it is killed with all that it started.
    """
    has_ended, before = False, signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + 15))
    with _Child(["/bin/sh", "-c", command], is_quiet=False) as child:
        try:
            output, has_ended = child.exchange(given, wait_seconds)
        finally:
            signal.signal(signal.SIGTERM, before)
            if not has_ended:
                with suppress(OSError):
                    os.killpg(child.pid, signal.SIGKILL)
    return output, has_ended


def end_after(seconds: int) -> None:
    """Have this process killed if it is still running then, wherever it is stuck."""
    signal.alarm(seconds)


class _Child:
    def __init__(self, argv: list[str], *, is_quiet: bool) -> None:
        (its_input, writer), (reader, its_output) = os.pipe(), os.pipe()
        self._input, self._output = os.fdopen(writer, "wb", 0), os.fdopen(reader, "rb", 0)
        streams = [(os.POSIX_SPAWN_DUP2, its_input, 0), (os.POSIX_SPAWN_DUP2, its_output, 1)]
        quiet = [(os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)] * is_quiet
        try:
            self.pid = os.posix_spawn(
                argv[0],
                argv,
                os.environ,
                file_actions=[*streams, *quiet],
                setpgroup=0,
                setsigdef=[signal.SIGPIPE],
            )
        finally:
            os.close(its_input)
            os.close(its_output)

    def __enter__(self) -> "_Child":
        return self

    def __exit__(self, *exception: object) -> None:
        self._input.close()
        self._output.close()

    def exchange(self, given: bytes, wait_seconds: float) -> tuple[bytes, bool]:
        """Return its output, and whether it ended. What it left running is not waited for."""
        deadline, output, is_open = time.monotonic() + wait_seconds, b"", True
        os.set_blocking(self._input.fileno(), False)
        while len(output) < _MOST_BYTES:
            given = self._give(given)
            has_ended = bool(os.waitpid(self.pid, os.WNOHANG)[0])
            left = 0 if has_ended else max(0, deadline - time.monotonic())
            pause = min(left, _POLL_SECONDS if is_open else _POLL_SECONDS / 100)
            writers = [self._input] if given else []
            while select.select([self._output] * is_open, writers, [], pause)[0]:
                is_open, pause = bool(more := self._output.read(_BLOCK_BYTES)), 0
                if len(output := output + more) >= _MOST_BYTES:
                    break
            if not left:
                return output, has_ended
        return output, False

    def _give(self, given: bytes) -> bytes:
        """Write as much as the pipe takes, and return the rest."""
        try:
            given = given[self._input.write(given) or 0 :] if given else b""
        except BrokenPipeError:
            given = b""
        if not given:
            self._input.close()
        return given
