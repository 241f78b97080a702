"""A conversation as a person saw it, and which conversations are wanted."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from tallow.transcripts.tail import Record, Tail, decode_lines

# Some file systems round a file's time down.
_MTIME_SLACK_SECONDS = 2


@dataclass
class Turn:
    at: float
    request: str
    reply: str = ""
    """The last thing that the agent said before the next request."""


@dataclass
class Conversation:
    agent: str
    id: str
    turns: list[Turn] = field(default_factory=list)
    skills: set[str] = field(default_factory=set)

    def add_request(self, at: float | None, text: str) -> None:
        if at is not None and text.strip():
            self.turns.append(Turn(at, text.strip()))

    def add_reply(self, text: str) -> None:
        if self.turns and text.strip():
            self.turns[-1].reply = text.strip()

    def add_skill(self, name: object) -> None:
        if isinstance(name, str) and name:
            self.skills.add(name)


@dataclass(frozen=True)
class Scope:
    since: float
    folders: tuple[Path, ...]
    excluded: Path

    def holds(self, cwd: str) -> bool:
        if not Path(cwd).is_absolute() or "\0" in cwd:
            return False
        place = Path(os.path.realpath(cwd))
        return any(map(place.is_relative_to, self.folders)) and not place.is_relative_to(
            self.excluded
        )

    def changed(self, paths: Iterable[Path]) -> list[Path]:
        found = []
        for path in paths:
            with suppress(FileNotFoundError):
                if path.stat().st_mtime + _MTIME_SLACK_SECONDS >= self.since:
                    found.append(path)
        return sorted(found)


def records_of(log: Path, decoder: msgspec.json.Decoder[Record]) -> Iterator[Record]:
    tail = Tail(log)
    while block := tail.read(finished=True):
        yield from decode_lines(block, decoder)
