"""Edits to a file's learned rules."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Edit:
    op: str
    """"add", "replace" or "delete". A model may say anything else, which matches nothing."""
    content: str = ""
    anchor: str = ""
    rationale: str = ""
    among: tuple[str, ...] | None = None
    """Once staged, the only rules that its anchor may match: those that the gate saw it take."""


@dataclass(frozen=True)
class Document:
    """A memory or skill file, which may not exist yet."""

    kind: Literal["memory", "skill"]
    name: str
    """The skill's name, or the memory file's."""
    path: Path
    text: str


@dataclass(frozen=True)
class Change:
    """Edits that passed the gate together."""

    document: Document
    """As the night found it."""
    edits: tuple[Edit, ...]
    confirmed: bool
