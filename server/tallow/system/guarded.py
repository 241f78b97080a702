"""A program whose whole process tree ends when we say so, or when we die."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Self

_GUARD = Path(__file__).with_name("guard.py")


class Guarded:
    """Starts the program under the guard. Leaving the context ends all that it started.

    `stdout` and `stderr` are written afresh; without `stderr`, both go to one file, or to one
    open descriptor. The guard keeps `held_locks` open until the tree is gone, and the program
    never sees them.
    """

    def __init__(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str] | None = None,
        stdin: IO[bytes] | int | None = None,
        stdout: Path | int,
        stderr: Path | None = None,
        held_locks: Sequence[int] = (),
    ) -> None:
        with ExitStack() as ours:
            output = stdout if isinstance(stdout, int) else ours.enter_context(_fresh_log(stdout))
            errors = ours.enter_context(_fresh_log(stderr)) if stderr else output
            reader, writer = os.pipe()
            ours.callback(os.close, reader)
            self._lifeline = os.fdopen(writer, "wb")
            self._guard = subprocess.Popen(
                [sys.executable, "-I", str(_GUARD), str(reader), *argv],
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL if stdin is None else stdin,
                stdout=output,
                stderr=errors,
                pass_fds=(reader, *held_locks),
                start_new_session=True,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    def wait(self, timeout_seconds: float | None) -> int | None:
        """The exit code as a shell gives it, once the tree is gone; None if it still runs."""
        if self._guard.returncode is None:
            try:
                if self._guard.wait(timeout_seconds) < 0:
                    from tallow.system import family

                    family.kill(self._guard.pid)
            except subprocess.TimeoutExpired:
                return None
        code = self._guard.returncode
        return code if code >= 0 else 128 - code

    def end(self) -> None:
        """Return when the tree is gone. It gets SIGTERM, and SIGKILL within a second."""
        self._lifeline.close()
        self.wait(None)


def _fresh_log(path: Path) -> IO[bytes]:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"")
    return path.open("ab")
