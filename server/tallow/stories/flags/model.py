"""A change's size and flags, as the journal keeps them."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, NamedTuple


class FlagKind(StrEnum):
    """The kinds of flag, the gravest first. Programs rely on each value."""

    TESTS_DELETED = "tests-deleted"
    TESTS_SKIPPED = "tests-skipped"
    ASSERTIONS_REMOVED = "assertions-removed"
    NO_CHECK = "no-check"
    CHECKS_CHANGED = "checks-changed"
    CI_CHANGED = "ci-changed"
    HOOKS_CHANGED = "hooks-changed"
    NEW_DEPENDENCY = "new-dependency"
    NOT_INSPECTED = "not-inspected"


@dataclass(frozen=True)
class Flag:
    kind: str
    """A FlagKind, unless a later release that shares the store wrote it."""
    path: str | None
    message: str
    """A whole sentence, which names the path."""


@dataclass(frozen=True)
class Change:
    files: int
    added_lines: int
    removed_lines: int
    flags: tuple[Flag, ...] = ()

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Change":
        flags = tuple(Flag(each["kind"], each["path"], each["message"]) for each in stored["flags"])
        return cls(stored["files"], stored["added_lines"], stored["removed_lines"], flags)


class Versions(NamedTuple):
    """A file's text on both sides of a change. It is empty where the file does not exist."""

    path: str
    before: str
    after: str


def quoted(name: str) -> str:
    """Return a name as a message shows it."""
    return f"`{name}`"
