"""Find a project's backlog."""

import os
from collections.abc import Iterator
from pathlib import Path

from tallow.backlog.files import read_backlog
from tallow.backlog.model import Status
from tallow.system.errors import InputError, RefusedError

USUAL_PLACES = (
    "_bmad-output/implementation-artifacts/sprint-status.yaml",
    "_bmad-output/sprint-status.yaml",
    "docs/sprint-artifacts/sprint-status.yaml",
    "docs/sprint-status.yaml",
    "sprint-status.yaml",
    "specs/*/tasks.md",
    "tasks.md",
    "todo.md",
    "backlog.md",
    "docs/tasks.md",
    "docs/todo.md",
    "docs/backlog.md",
)
_HOW_TO_SET = 'set backlog = "path/to/tasks.md" under [stories] in tallow.toml'


def find_backlog(root: Path, configured: str | None) -> Path:
    """The configured file, or else the first in the usual places that has work left."""
    if configured:
        return _configured(root, configured)
    found = list(_candidates(root))
    if not found:
        raise RefusedError(
            f'No backlog found in {root}. Write tasks.md with a line such as "- [ ] Add a login '
            f'page" for each story, or {_HOW_TO_SET}.'
        )
    return found[0] if len(found) == 1 else max(found, key=_promise)


def _configured(root: Path, configured: str) -> Path:
    path = root / configured.replace("\\", "/")
    if "\0" in configured or not _is_inside(root, path):
        raise RefusedError(
            f"The backlog {configured} is outside the project {root}. Move it in, and "
            f"{_HOW_TO_SET}."
        )
    if not path.is_file():
        raise RefusedError(f"There is no backlog file at {path}. Write it, or {_HOW_TO_SET}.")
    # One spelling for one file: a story's spend is kept under its backlog's path.
    return root / path.resolve().relative_to(root.resolve())


def _candidates(root: Path) -> Iterator[Path]:
    for place in USUAL_PLACES:
        pattern = "".join(f"[{c}{c.upper()}]" if c.isalpha() else c for c in place)
        for path in sorted(root.glob(pattern)):
            if path.is_file() and _is_inside(root, path):
                yield root / path.resolve().relative_to(root.resolve())


def _is_inside(root: Path, path: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(root.resolve())


def _promise(path: Path) -> tuple[bool, bool]:
    try:
        stories = read_backlog(path).stories
    except InputError:
        return False, False
    return any(story.status is Status.TODO for story in stories), bool(stories)
