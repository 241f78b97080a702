"""What the code behind a command or a request is given, and what it may hand back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from tallow.runs.project import Project, find_project
from tallow.store.database import Store
from tallow.system.errors import RefusedError
from tallow.views.buttons import Action
from tallow.views.editor.dialogs import Dialog
from tallow.views.editor.notices import Notice

Shape = TypeVar("Shape", bound=Action)


@dataclass(frozen=True)
class Abilities:
    """What an editor can draw beyond the standard protocol. See docs/lsp.md."""

    cockpit: bool = False
    """It has input boxes, live documents and the Tallow view."""
    diffs: bool = False
    dialogs: bool = False
    """It draws `tallow/dialog`, and answers `tallow/unsaved`."""


@dataclass(frozen=True)
class Notification:
    """One of Tallow's own messages, for an editor that has the ability to draw it."""

    method: str
    params: dict[str, object]


@dataclass(frozen=True)
class Place:
    """A line to open a file at, counted from 1."""

    path: Path
    line: int


Result = Notice | Notification | Dialog | Place | Path
"""What a command asks the editor to show. A path is a file to open."""


@contextmanager
def open_project(folder: Path | None) -> Iterator[tuple[Store, Project]]:
    if folder is None:
        raise RefusedError("Open the folder of a git project first.")
    project = find_project(folder)
    with Store() as store:
        yield store, project


def parse_argument(shape: type[Shape], arguments: Sequence[object]) -> Shape:
    """Return the one optional object that a command or a request takes, checked."""
    given = [argument for argument in arguments if argument is not None] or [{}]
    if len(given) > 1 or not isinstance(given[0], dict):
        members = ", ".join(each.name for each in fields(shape)) or "nothing in it"
        raise RefusedError(f"This command takes one object, with {members}.")
    try:
        return shape(**dict(_model(cast(type, shape)).model_validate(given[0])))
    except ValidationError as error:
        mistakes = "; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
        raise RefusedError(f"The command's argument cannot be used. {mistakes}.") from error


@cache
def _model(shape: type[Action]) -> type[BaseModel]:
    members: dict[str, Any] = {
        each.name: (each.type, Field(getattr(shape, each.name, ...), **each.metadata))
        for each in fields(shape)
    }
    # A misspelt "story" must not run the whole backlog, or raise every story's cap.
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    return create_model(shape.__name__, __config__=config, **members)
