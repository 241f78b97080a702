"""A backlog, whatever its format."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from tallow.system.errors import Problem


class Status(StrEnum):
    TODO = "todo"
    IN_PROGRESS = "in-progress"
    REVIEW = "review"
    DONE = "done"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Story:
    key: str
    line: int
    status: Status
    written_status: str
    """The status exactly as the file spells it."""
    title: str
    text: str
    """All that the backlog says of the story, for the agent to read."""
    epic: str | None = None
    startable: bool = True
    """False when a mistake on its row, such as a repeated key, makes it unsafe to start."""


@dataclass(frozen=True)
class Backlog:
    path: Path
    stories: tuple[Story, ...]
    problems: tuple[Problem, ...]

    def find(self, key: str) -> Story | None:
        return next((story for story in self.stories if story.key == key), None)
