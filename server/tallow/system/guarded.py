"""Run a program whose whole process tree ends with its owner, and pipe its input and output."""

import os
import select
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Self

from tallow.system.environment import for_a_program
from tallow.system.redact import scrub_log

_GUARD = Path(__file__).with_name("guard.py")
KEPT_BYTES = 256 << 10
"""How much a bounded log keeps of the start, and again of the end."""
_CHUNK_BYTES = 1 << 16
_LOOK_SECONDS = 0.1
# Where a cut falls in a long line, this much more goes, so that no half of a secret is left.
_MARGIN_BYTES = 4_096


class Guarded:
    """A program started under the guard. Leaving the context ends all that it started.

    `stdout` and `stderr` are written afresh; without `stderr`, both go to one file, or to one open
    descriptor. The guard keeps `held_locks` open until the tree is gone, and the program never sees
    them. With `may_leave_a_server`, what a program leaves when it exits by itself is spared.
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
        may_leave_a_server: bool = False,
    ) -> None:
        options = ["--spare"] * may_leave_a_server
        with ExitStack() as ours:
            output = stdout if isinstance(stdout, int) else ours.enter_context(_fresh_log(stdout))
            errors = ours.enter_context(_fresh_log(stderr)) if stderr else output
            reader, writer = os.pipe()
            ours.callback(os.close, reader)
            self._lifeline = os.fdopen(writer, "wb")
            self._guard = subprocess.Popen(
                [sys.executable, "-I", "-S", str(_GUARD), *options, str(reader), *argv],
                cwd=cwd,
                env=for_a_program(env),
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
        """Return the exit code as a shell gives it once the tree is gone, or None if it runs."""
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


class Inbox:
    """A program's open standard input. What does not fit in the pipe waits for `flush`."""

    def __init__(self) -> None:
        self.reader, writer = os.pipe()
        os.set_blocking(writer, False)
        self._writer = os.fdopen(writer, "wb", buffering=0)
        self._waiting = bytearray()

    def send(self, message: bytes) -> None:
        self._waiting += message
        self.flush()

    def flush(self) -> None:
        if self._waiting and not self._writer.closed:
            with suppress(BlockingIOError):
                del self._waiting[: os.write(self._writer.fileno(), self._waiting)]

    def hang_up(self) -> None:
        self._writer.close()

    def close(self) -> None:
        self.hang_up()
        os.close(self.reader)


class BoundedLog:
    """A pipe that logs only the start and the end of a program's output, however long."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._file = path, path.open("wb", buffering=0)
        self._reader, self.writer = os.pipe()
        self._written_bytes = self._dropped_bytes = 0
        self._end = bytearray()
        self._failure: OSError | None = None
        self._closing = threading.Event()
        self._copier = threading.Thread(target=self._copy, daemon=True)
        self._copier.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.writer)
        self._closing.set()
        self._copier.join()
        os.close(self._reader)
        with self._file:
            if self._failure:
                raise self._failure
            if self._dropped_bytes:
                self._write_around_the_cut()
            else:
                self._file.write(self._end)
        scrub_log(self._path)

    def _copy(self) -> None:
        """Copy the pipe to the log until closing. An escaped daemon may hold the pipe open."""
        while True:
            if not select.select([self._reader], [], [], _LOOK_SECONDS)[0]:
                if self._closing.is_set():
                    return
            elif chunk := os.read(self._reader, _CHUNK_BYTES):
                self._keep(chunk)
            else:
                return

    def _keep(self, chunk: bytes) -> None:
        if self._written_bytes < KEPT_BYTES:
            self._written_bytes += len(chunk)
            try:
                self._file.write(chunk)
            except OSError as error:
                self._failure = error
            return
        self._end += chunk
        if (extra_bytes := len(self._end) - KEPT_BYTES) > 0:
            del self._end[:extra_bytes]
            self._dropped_bytes += extra_bytes

    def _write_around_the_cut(self) -> None:
        """Write the end, starring out secrets before the cut is widened and could split one."""
        self._file.write(self._end)
        scrub_log(self._path)
        kept = self._path.read_bytes()
        start = kept[: self._written_bytes - _MARGIN_BYTES]
        end = kept[self._written_bytes + _MARGIN_BYTES :]
        left_out = self._dropped_bytes + 2 * _MARGIN_BYTES
        self._path.write_bytes(start + f"\n[{left_out:,} bytes left out]\n".encode() + end)
