"""The few exceptions whose messages are meant for people."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal


class TallowError(Exception):
    """Something failed, and the message says what and what to do."""


class RefusedError(TallowError):
    """The request cannot be served as it stands, and nothing was changed."""


@dataclass(frozen=True)
class Problem:
    """A mistake in a file that a person wrote. Lines count from 1."""

    path: Path
    line: int
    message: str
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


def json_problem(path: Path, error: ValueError | RecursionError) -> Problem:
    """Return the problem that an error of `json.loads` stands for."""
    cause = getattr(error, "msg", "it is too large or too deeply nested")
    return Problem(path, getattr(error, "lineno", 1), f"This is not valid JSON: {cause}.")


class InputError(RefusedError):
    """A file cannot be used."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = tuple(problems)
