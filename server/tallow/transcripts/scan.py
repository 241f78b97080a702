"""Reading a log on from where the last reading stopped, however long ago that was."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec

from tallow.budget.usage import Request
from tallow.transcripts import claude, codex, gemini
from tallow.transcripts.logs import Log
from tallow.transcripts.records import Origin
from tallow.transcripts.tail import MAX_LINE_BYTES, UNREADABLE, decode_line

BLOCK_BYTES = 1 << 20
_CHECKED_BYTES = 256
_FORMATS: dict[str, tuple[msgspec.json.Decoder[Any], Callable[[Any], Iterable[Request]]]] = {
    claude.SOURCE: (claude.RECORDS, claude.requests_of),
    codex.SOURCE: (codex.RECORDS, codex.requests_of),
    gemini.SOURCE: (gemini.RECORDS, gemini.requests_of),
}


class Place(NamedTuple):
    position: int = 0
    checksum: int = 0
    """Of what was at the position. If that has changed, the log is read from its start."""
    skipped: int = 0
    torn: bool = False
    """After the position comes part of a line, which may yet be finished."""


class Reading(NamedTuple):
    requests: list[Request]
    origin: Origin | None
    """None when it is what an earlier reading said, or is not known."""
    place: Place


def scan_lines(log: Log, place: Place) -> Iterator[Reading]:
    """A reading a block, and always one at the end."""
    decoder, requests_of = _FORMATS[log.agent]
    with open(log.path, "rb", buffering=0) as file:  # noqa: PTH123
        if place.position and place.checksum != _checksum(file, place.position):
            place = Place()
        position, skipped, is_last = place.position, place.skipped, False
        while not is_last:
            lines, end, is_last = _next_lines(file, position)
            records, refused = ([], 1) if lines is None else _decode(lines, decoder)
            torn = False
            if is_last:
                # A last line may lack only its line end. It is read again once it has one.
                rest = os.pread(file.fileno(), BLOCK_BYTES, end)
                more, refusals = _decode(rest, decoder)
                records, torn = records + more, bool(refusals)
            position, skipped = end, skipped + refused
            place = Place(position, _checksum(file, position), skipped, torn)
            yield Reading(list(requests_of(records)), _origin(log, records), place)


def _next_lines(file: BinaryIO, start: int) -> tuple[bytes | memoryview | None, int, bool]:
    """Whole lines (None for one too long), where they end, and whether they are the last."""
    position = start
    while block := os.pread(file.fileno(), BLOCK_BYTES, position):
        if position == start and (length := block.rfind(b"\n") + 1):
            return memoryview(block)[:length], start + length, len(block) < BLOCK_BYTES
        if length := block.find(b"\n") + 1:
            end = position + length
            fits = end - start <= MAX_LINE_BYTES
            return os.pread(file.fileno(), end - start, start) if fits else None, end, False
        position += len(block)
    return b"", start, True


def _decode(lines: bytes | memoryview, decoder: msgspec.json.Decoder[Any]) -> tuple[list[Any], int]:
    """The records, and how many lines were none."""
    try:
        return decoder.decode_lines(lines), 0
    except UNREADABLE:
        records, refused = [], 0
    for line in bytes(lines).split(b"\n"):
        try:
            records.append(decode_line(line, decoder))
        except UNREADABLE:
            refused += bool(line.strip())
    return records, refused


def _origin(log: Log, records: list[Any]) -> Origin | None:
    if log.agent == claude.SOURCE:
        return next((Origin(log.session_id, each.cwd) for each in records if each.cwd), None)
    if log.agent == codex.SOURCE:
        return codex.origin_in(records)
    named = log.session_id or next((each.session_id for each in records if each.session_id), "")
    chats = next(folder for folder in Path(log.path).parents if folder.name == "chats")
    return Origin(named, gemini.cwd_of(chats)) if named else None


def _checksum(file: BinaryIO, position: int) -> int:
    length = min(position, _CHECKED_BYTES)
    ends = (os.pread(file.fileno(), length, start) for start in (0, position - length))
    return zlib.crc32(b"".join(ends))
