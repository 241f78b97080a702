"""Finding the logs of the user's own sessions, and reading each on from where it was left."""

import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from tallow.agents import cli_profiles, load
from tallow.agents.records import MAX_LINE_BYTES, UNREADABLE, Record, decode_line
from tallow.budget.usage import Request
from tallow.budget.windows import WindowUse

BLOCK_BYTES = 1 << 20
_CHECKED_BYTES = 256


class Log(NamedTuple):
    """One log file. Its path is text, since a report looks at thousands and `Path` is slow."""

    agent: str
    path: str
    session_id: str = ""
    """The session's id, if the path gives it."""
    is_database: bool = False
    """Whether it is a SQLite database of many sessions, and not one session's lines."""


class Origin(NamedTuple):
    """The session that a log belongs to. For a subagent it is the session that started it."""

    session_id: str
    cwd: str


class Place(NamedTuple):
    """How far a log has been read."""

    position: int = 0
    checksum: int = 0
    """A checksum of what was read. If that has changed, the log is read from its start."""
    skipped: int = 0
    torn: bool = False
    """Whether part of a line, which may yet be finished, follows the position."""
    context: str = ""
    """What the agent's reader must remember of the part before the position."""


class Reading(NamedTuple):
    requests: list[Request]
    origin: Origin | None
    """None when it is what an earlier reading said, or is not known."""
    place: Place
    windows: Sequence[WindowUse] = ()


class AgentLogs(ABC):
    """One agent's logs. Given `roots`, its methods may leave out work in other folders."""

    @abstractmethod
    def __init__(self, environment: Mapping[str, str]) -> None: ...

    @abstractmethod
    def find(self, roots: Sequence[Path]) -> Iterator[Log]: ...

    @abstractmethod
    def watched_paths(self, roots: Sequence[Path]) -> list[str]:
        """Return the paths that change when a session starts."""

    @staticmethod
    @abstractmethod
    def scan(log: Log, place: Place) -> Iterator[Reading]:
        """Yield what follows the place, a block at a time, and always at least one reading."""


class Logs:
    """The logs of every agent."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._agents = [_logs_class(agent.name)(environment) for agent in cli_profiles()]

    def find(self, roots: Sequence[Path] = ()) -> Iterator[Log]:
        for agent in self._agents:
            yield from agent.find(roots)

    def watched_paths(self, roots: Sequence[Path]) -> list[str]:
        return [path for agent in self._agents for path in agent.watched_paths(roots)]


def scan(log: Log, place: Place) -> Iterator[Reading]:
    return _logs_class(log.agent).scan(log, place)


def _logs_class(agent: str) -> type[AgentLogs]:
    found: type[AgentLogs] = load(agent, "usage").LOGS
    return found


class HeaderFilter:
    """A filter for logs whose header names their folder. It reads each header once."""

    def __init__(self, origin_of: Callable[[Path], Origin | None]) -> None:
        self._origin_of = origin_of
        self._cwds: dict[str, str] = {}

    def keeps(self, path: str, roots: Sequence[Path]) -> bool:
        if roots and path not in self._cwds:
            with suppress(OSError):
                if origin := self._origin_of(Path(path)):
                    self._cwds[path] = origin.cwd
        return not roots or may_be_within(self._cwds.get(path, ""), roots)


def may_be_within(cwd: str, roots: Sequence[Path]) -> bool:
    """Return whether the work may be under a root. An empty `cwd` is unknown, so it may be."""
    return not cwd or any(map(Path(cwd).is_relative_to, roots))


def log_files(folder: str, endings: tuple[str, ...] = (".jsonl",)) -> Iterator[str]:
    """Yield the files in the folder, at any depth, whose names have one of the endings."""
    for entry in folder_entries(folder):
        if entry.is_dir(follow_symlinks=False):
            yield from log_files(entry.path, endings)
        elif entry.name.endswith(endings):
            yield entry.path


def folder_entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def records_after(
    log: Log, place: Place, decoder: msgspec.json.Decoder[Record]
) -> Iterator[tuple[list[Record], Place]]:
    """Yield each block of records after the place, with the place where that block ends."""
    with open(log.path, "rb", buffering=0) as file:  # noqa: PTH123
        if place.position and place.checksum != _checksum(file, place.position):
            place = Place()
        position, skipped, is_last = place.position, place.skipped, False
        while not is_last:
            lines, end, is_last = _next_lines(file, position)
            records, refused = ([], 1) if lines is None else decode_block(lines, decoder)
            # The next read then reuses this memory. Fresh pages cost about as much as the read.
            del lines
            torn = False
            if is_last:
                # A last line may lack only its line end. It is read again once it has one.
                rest = os.pread(file.fileno(), BLOCK_BYTES, end)
                more, refusals = decode_block(rest, decoder)
                records, torn = records + more, bool(refusals)
            position, skipped = end, skipped + refused
            yield records, Place(position, _checksum(file, position), skipped, torn, place.context)


def _next_lines(file: BinaryIO, start: int) -> tuple[bytes | memoryview | None, int, bool]:
    """Return whole lines (None for one too long), their end, and whether they are the last."""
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


def decode_block(
    lines: bytes | memoryview, decoder: msgspec.json.Decoder[Record]
) -> tuple[list[Record], int]:
    """Return the records, and the number of lines that could not be read."""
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


def _checksum(file: BinaryIO, position: int) -> int:
    length = min(position, _CHECKED_BYTES)
    ends = (os.pread(file.fileno(), length, start) for start in (0, position - length))
    return zlib.crc32(b"".join(ends))
