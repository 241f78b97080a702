"""What each format's module provides."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tallow.backlog.model import Story
from tallow.system.errors import Problem


@dataclass(frozen=True)
class Row:
    story: Story
    status_at: tuple[int, int] | None
    """The line and column, from 0, of the written status. None if it cannot be edited in place."""


@dataclass(frozen=True)
class Format:
    read: Callable[[Path, list[str]], tuple[list[Row], list[Problem]]]
    """Takes the file's lines, without their ends."""
    done: str
    """What replaces the written status of a finished story."""
    example: str
