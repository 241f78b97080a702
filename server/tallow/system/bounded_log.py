"""A log that keeps the start and the end of a program's output, however much it prints."""

import os
import select
import threading
from pathlib import Path
from typing import Self

from tallow.system.redact import scrub_log

KEPT_BYTES = 256 << 10
"""Of the start, and again of the end."""
_CHUNK_BYTES = 1 << 16
_LOOK_SECONDS = 0.1
# Where a cut falls in a long line, this much more goes, so that no half of a secret is left.
_MARGIN_BYTES = 4_096


class BoundedLog:
    """A pipe for a program to write to. The start reaches the file as it comes, the end on exit."""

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
        """A daemon that escaped the guard may hold the pipe open, so its end is not waited for."""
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
        """Secrets are starred out before the margins go, or the margins could split one again."""
        self._file.write(self._end)
        scrub_log(self._path)
        kept = self._path.read_bytes()
        start = kept[: self._written_bytes - _MARGIN_BYTES]
        end = kept[self._written_bytes + _MARGIN_BYTES :]
        left_out = self._dropped_bytes + 2 * _MARGIN_BYTES
        self._path.write_bytes(start + f"\n[{left_out:,} bytes left out]\n".encode() + end)
