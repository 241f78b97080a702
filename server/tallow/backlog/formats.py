"""The backlog formats: which one a file has, and what each format's module provides."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tallow.backlog.model import Backlog, Story
from tallow.system.errors import Problem
from tallow.system.files import BOM, line_ending

_LINE_END = re.compile(r"(\r\n|\r|\n)")
Kind = Literal["board", "checklist", "deferred_work", "prd", "story_list"]
"""Each is also the name of the module that reads it."""
DEFERRED_WORK_FILE = "deferred-work.md"
_ENDINGS: dict[Kind, tuple[str, ...]] = {
    "deferred_work": (f".{DEFERRED_WORK_FILE}",),
    "story_list": (".stories.yaml", ".stories.yml"),
    "board": (".yaml", ".yml"),
    "prd": (".json",),
    "checklist": (".md", ".markdown", ".txt"),
}


@dataclass(frozen=True)
class Row:
    story: Story
    """Its dependencies are still as the file spells them."""
    status_at: tuple[int, int] | None
    """The line and column, from 0, of the written status. None if it cannot be edited in place."""


@dataclass(frozen=True)
class Format:
    read: Callable[[Path, list[str]], tuple[list[Row], list[Problem]]]
    """Takes the file's lines, without their ends."""
    done: str
    """What replaces the written status of a finished story."""
    example: str | None
    """How to write a story. None if a file may have no stories."""
    awaiting_operator: str | None = None
    with_state: Callable[[Backlog], Backlog] | None = None
    """Adds what is kept in other files."""
    write: Callable[[Path, Story, str, str], None] | None = None
    """Takes a status and a note, where writing is more than replacing a word."""
    forget: Callable[[], None] | None = None
    """Drops what it remembers of the texts that it has read."""


def lines_of(text: str) -> list[str]:
    return _LINE_END.split(text.removeprefix(BOM))[::2]


def with_lines(text: str, changes: Mapping[int, list[str]]) -> str:
    """Replace each numbered line (from 0) with the lines given. Every other byte stays."""
    parts = _LINE_END.split(text.removeprefix(BOM))
    for index, lines in changes.items():
        parts[2 * index] = line_ending(text).join(lines)
        if not lines:
            parts[2 * index - 1 if index else 1] = ""
    return BOM * text.startswith(BOM) + "".join(parts)


def with_word(text: str, at: tuple[int, int], old: str, new: str) -> str:
    index, column = at
    line = lines_of(text)[index]
    return with_lines(text, {index: [line[:column] + new + line[column + len(old) :]]})


def kind_of(path: Path) -> Kind | None:
    if not path.suffix:
        return "checklist"
    name = f".{path.name.lower()}"
    return next((kind for kind, endings in _ENDINGS.items() if name.endswith(endings)), None)
