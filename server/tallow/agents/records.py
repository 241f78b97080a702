"""Reading the JSON lines that another program writes, even while it is writing them."""

import os
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

BLOCK_BYTES = 1 << 18
MAX_LINE_BYTES = 32 << 20

UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
# The group keeps an escaped backslash and a whole pair, so that only a lone half is replaced.
_SURROGATE = re.compile(rb"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.I)

Record = TypeVar("Record")
Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)]
"""A reported token count. It is bounded so that sums of them still fit the store's integers."""
Usd = Annotated[float, msgspec.Meta(ge=0, le=10**9)]


class Tail:
    """A reader that returns each whole line of a file once, but none over MAX_LINE_BYTES."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._position = 0
        self._unfinished = bytearray()
        self._skipping = False

    def read(self, *, finished: bool = False) -> bytes:
        """Return the next block of whole lines, or nothing when there is none yet.

        Once the writer has `finished`, a last line needs no line end.
        """
        try:
            if self.path.stat().st_size != self._position and (lines := self._next_block()):
                return lines
        except (FileNotFoundError, NotADirectoryError):
            return b""
        return self._take_unfinished() if finished else b""

    def _next_block(self) -> bytes:
        with self.path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size < self._position:
                self._position = 0
                self._take_unfinished()
            file.seek(self._position)
            while self._position < size and (block := file.read(BLOCK_BYTES)):
                self._position += len(block)
                if lines := self._whole_lines(block):
                    return lines
        return b""

    def _whole_lines(self, block: bytes) -> bytes:
        if self._skipping:
            _, line_end, block = block.partition(b"\n")
            self._skipping = not line_end
        head, line_end, rest = block.rpartition(b"\n")
        lines = self._take_unfinished() + head + line_end if line_end else b""
        self._unfinished += rest
        if len(self._unfinished) > MAX_LINE_BYTES:
            self._unfinished.clear()
            self._skipping = True
        return lines

    def _take_unfinished(self) -> bytes:
        line = bytes(self._unfinished)
        self._unfinished.clear()
        self._skipping = False
        return line


class Tails:
    """A reader of several files, to which more may be added."""

    def __init__(self) -> None:
        self._tails: dict[Path, Tail] = {}

    def read(self, paths: Iterable[Path], *, finished: bool) -> list[bytes]:
        """Return the next block of each file that has one."""
        self._tails |= {path: Tail(path) for path in paths if path not in self._tails}
        return [block for tail in self._tails.values() if (block := tail.read(finished=finished))]


def records_of(log: Path, decoder: msgspec.json.Decoder[Record]) -> Iterator[Record]:
    tail = Tail(log)
    while block := tail.read(finished=True):
        yield from decode_lines(block, decoder)


def decode_lines(lines: bytes, decoder: msgspec.json.Decoder[Record]) -> Iterator[Record]:
    """Yield the lines that have the decoder's shape. Agents often add new kinds of line."""
    for line in lines.splitlines():
        try:
            yield decode_line(line, decoder)
        except UNREADABLE:
            continue


def decode_line(line: bytes, decoder: msgspec.json.Decoder[Record]) -> Record:
    """Return the line's record, with U+FFFD in place of any text that is not Unicode.

    A program that cuts a text may leave half of a surrogate pair, or of a UTF-8 sequence. msgspec
    refuses both, and the usage beside them would be lost.
    """
    try:
        return decoder.decode(line)
    except msgspec.ValidationError:
        raise
    except (msgspec.DecodeError, UnicodeDecodeError):
        valid = line.decode(errors="replace").encode()
        return decoder.decode(_SURROGATE.sub(lambda found: found[1] or rb"\ufffd", valid))


def instant(timestamp: str | None) -> float | None:
    """Return an ISO 8601 time in seconds since the epoch, or None if it is no such time."""
    try:
        return datetime.fromisoformat(timestamp or "").timestamp()
    except ValueError:
        return None
