"""What people typed to their agents, and what they were told."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tallow.agents import cli_profiles, load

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
    """Which conversations are wanted: those since a time, in some folders but not in another."""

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


def find_conversations(
    environment: Mapping[str, str], scope: Scope
) -> tuple[list[Conversation], list[str]]:
    """Return every agent's whole conversations that may be in scope, and the unreadable logs."""
    found: list[Conversation] = []
    unreadable = []
    for reader in (load(agent.name, "conversation") for agent in cli_profiles()):
        for log in reader.logs(environment, scope):
            try:
                found += (each for each in reader.read(log, scope) if each.turns)
            except OSError as error:
                unreadable.append(f"{log} ({error.strerror or error})")
    return found, unreadable
