"""A piece of past work that an agent can be asked to do again."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class TrialTask:
    id: str
    commit: str
    """The answer, which an agent must never reach."""
    parent: str
    request: str
    """All that the agent is told."""
    tests: tuple[str, ...]
    """The test files to run, as the commit has them."""
    fail_to_pass: tuple[str, ...]
    pass_to_pass: tuple[str, ...]
    story: str | None = None
    """The key of the story that the commit finished."""
    exits_cleanly: bool = True
    """Whether the test command exits with 0 on the commit. A coverage floor, say, may fail it."""

    @property
    def title(self) -> str:
        return self.request.partition("\n")[0]

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "commit": self.commit,
            "parent": self.parent,
            "request": self.request,
            "tests": list(self.tests),
            "fail_to_pass": list(self.fail_to_pass),
            "pass_to_pass": list(self.pass_to_pass),
            "story": self.story,
            "exits_cleanly": self.exits_cleanly,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            id=stored["id"],
            commit=stored["commit"],
            parent=stored["parent"],
            request=stored["request"],
            tests=tuple(stored["tests"]),
            fail_to_pass=tuple(stored["fail_to_pass"]),
            pass_to_pass=tuple(stored["pass_to_pass"]),
            story=stored.get("story"),
            exits_cleanly=stored.get("exits_cleanly", True),
        )


@dataclass(frozen=True)
class Dropped:
    """A commit that is no task."""

    commit: str
    subject: str
    reason: str
    output: str = ""
    """The end of what a command printed, if the fault may lie with this machine or the settings."""


class NoTaskError(Exception):
    """The commit cannot be a task, for the reason in the message."""

    def __init__(self, reason: str, output: str = "") -> None:
        super().__init__(reason)
        self.output = output
