"""Find a project's backlog, and its deferred work."""

import os
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from tallow.backlog.bmad import bmad_folders, has_ticket_tree, is_inside
from tallow.backlog.deferrals import deferred_work_path
from tallow.backlog.files import read_backlog, read_backlog_text
from tallow.backlog.formats import KINDS, Kind, kind_of, lines_of
from tallow.backlog.model import Status
from tallow.system.errors import InputError, RefusedError

_HOW_TO_SET = 'set backlog = "path/to/tasks.md" under [stories] in tallow.toml'


def statuses_in(backlog: Path) -> set[Status]:
    try:
        return {story.status for story in read_backlog(backlog).stories}
    except InputError:
        return set()


def find_backlog(
    root: Path, configured: str | None, statuses: Callable[[Path], set[Status]] = statuses_in
) -> Path:
    """Return the configured file, or else the first in the usual places that has work left."""
    if configured:
        return _configured(root, configured)
    if has_ticket_tree(root):
        raise RefusedError(
            f"{root} uses BMAD v7, whose ticket tree Tallow cannot read. List the stories in a "
            f"checklist, and {_HOW_TO_SET}."
        )
    found = list(dict.fromkeys(_candidates(root)))
    if not found:
        for kind in KINDS:
            if kind.if_missing and (root / kind.places).parent.is_dir():
                raise RefusedError(
                    f"{root} uses {kind.title}, and has no {kind.places}. {kind.if_missing}"
                )
        raise RefusedError(
            f'No backlog found in {root}. Write tasks.md with a line such as "- [ ] Add a login '
            f'page" for each story, or {_HOW_TO_SET}.'
        )
    if len(found) == 1:
        return found[0]
    with_work = (path for path in found if Status.TODO in statuses(path))
    return next(with_work, None) or next(filter(statuses, found), found[0])


def backlogs_in(root: Path) -> list[Path]:
    """Return each backlog in the usual places, in the order of the search."""
    try:
        return [*dict.fromkeys(_candidates(root))]
    except InputError:  # BMAD's own settings have a mistake, which a named backlog gets around.
        return []


def backlogs_with_work(root: Path) -> list[Path]:
    """Return each backlog in the usual places that has work left, in the order of the search."""
    return [*filter(has_work, backlogs_in(root))]


def has_work(backlog: Path) -> bool:
    return Status.TODO in statuses_in(backlog)


def backlog_if_any(root: Path, configured: str | None) -> Path | None:
    try:
        return find_backlog(root, configured)
    except RefusedError:
        return None


def find_deferred_work(root: Path, configured_backlog: str | None) -> Path:
    """Return the path of deferred-work.md. Neither it nor a backlog needs to exist."""
    return deferred_work_path(root, backlog_if_any(root, configured_backlog))


def _configured(root: Path, configured: str) -> Path:
    path = root / configured.replace("\\", "/")
    if not is_inside(root, path):
        raise RefusedError(
            f"The backlog {configured} is outside the project {root}. Move it in, and "
            f"{_HOW_TO_SET}."
        )
    if not path.is_file():
        others = " Without that setting, Tallow looks for one." * bool(backlogs_in(root))
        raise RefusedError(
            f"There is no backlog file at {path}. Write it, or {_HOW_TO_SET}.{others}"
        )
    # One spelling for one file: a story's spend is kept under its backlog's path.
    return root / path.resolve().relative_to(root.resolve())


def _candidates(root: Path) -> Iterator[Path]:
    folders = {f"{{{name}}}": folder for name, folder in vars(bmad_folders(root)).items()}
    places = [(kind, place.split("/")) for kind in KINDS for place in kind.places.split()]
    # The folders that BMAD is configured with come before every usual place.
    places.sort(key=lambda each: each[1][0] not in folders)
    names_in = cache(_names_in)
    for kind, parts in places:
        paths = [folders.get(parts[0], root)]
        for part in parts[parts[0] in folders :]:
            paths = [p / name for p in paths for name in names_in(p) if part in ("*", name.lower())]
        for path in paths:
            is_there = path.is_file() and is_inside(root, path)
            if is_there and _is_found_as(kind, path):
                yield root / path.resolve().relative_to(root.resolve())


def _is_found_as(kind: Kind, path: Path) -> bool:
    """Return whether it is this format's turn, as files of one name may differ in format."""
    actual = kind_of(path)
    if actual is kind or kind.by_content:
        return actual is kind
    if not (actual and actual.by_content):
        return True
    # Stories with boxes were once found as a checklist, and the file keeps that turn.
    return bool(kind.format.read(path, lines_of(read_backlog_text(path)))[0])


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))  # noqa: PTH208 - A path for each name costs more.
    except OSError:
        return []
