"""A backlog and its stories, whatever the format, and the words that statuses are written in."""

import re
import unicodedata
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
    depends_on: tuple[str, ...] = ()
    """The whole keys of the stories in this backlog that must be done first."""
    priority: float = 0
    """Lower runs first; equals run in file order."""
    exclusive: bool = False
    """It may not run beside another story."""
    may_change_nothing: bool = False
    """It can be done without any change, as when it only asks that the tests pass."""
    held: str = ""
    """Why it must not start for now, as a sentence. Empty if it may."""
    spec_checkpoint: bool = False
    """A person wants to see the plan before any code is written."""
    done_checkpoint: bool = False
    """A person wants the run to pause after the commit."""
    closes_deferred: tuple[str, ...] = ()
    """The keys of the entries in deferred work that finishing it resolves."""
    tests_first: bool = False
    """It writes tests that fail until later stories are done."""
    verified_with: str | None = None
    """Names the tests and the stories that make them pass, by the key of the first of them."""
    has_marked_parts: bool = False
    """Some of its parts have left their first status, whatever its own is."""
    path: Path | None = None
    """The file that `line` is in, where that may not be the backlog's own."""


@dataclass(frozen=True)
class Backlog:
    path: Path
    stories: tuple[Story, ...]
    problems: tuple[Problem, ...]

    def find(self, key: str) -> Story | None:
        return next((story for story in self.stories if story.key == key), None)

    def file_of(self, story: Story) -> Path:
        return story.path or self.path


_SPELLINGS = {
    Status.TODO: "backlog ready-for-dev drafted draft todo to-do pending",
    Status.IN_PROGRESS: "in-progress",
    Status.REVIEW: "review in-review ready-for-review",
    Status.DONE: "done completed complete",
    Status.SKIPPED: "blocked deferred awaiting-operator skipped deprecated optional merged "
    "included",
}
_STATUSES = {word: status for status, words in _SPELLINGS.items() for word in words.split()}


def status_of(word: str) -> Status | None:
    return _STATUSES.get(spelled_plainly(word))


def spelled_plainly(word: str) -> str:
    return re.sub(r"[\s_]+", "-", word.strip().lower())


def tool_word(word: str) -> str:
    """Return a tool's own status or priority plainly, though a person has typed it by hand."""
    return spelled_plainly(unicodedata.normalize("NFKC", word).strip().rstrip("."))
