"""A task to replay, and how an answer to it scores."""

from dataclasses import dataclass
from typing import Literal

Split = Literal["train", "val", "test"]


@dataclass(frozen=True)
class Check:
    op: str
    arg: str | int | None = None


@dataclass(frozen=True)
class Task:
    id: str
    intent: str
    grading: Literal["exact", "rubric", "rule"]
    reference: str = ""
    """The right answer for "exact", and the rubric for "rubric"."""
    checks: tuple[Check, ...] = ()
    context: str = ""
    system: str = ""
    split: Split = "train"
    origin: Literal["real", "dream"] = "real"
    derived_from: str = ""
    skill_hint: str = ""
    tags: tuple[str, ...] = ()
    source_sessions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Score:
    hard: float
    soft: float
    why: str = ""
    """What was wrong, for the model that writes edits."""
