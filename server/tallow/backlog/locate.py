"""Find a project's backlog, and its deferred work."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial
from pathlib import Path

from tallow.backlog.bmad import bmad_folders, has_ticket_tree, is_inside
from tallow.backlog.deferrals import deferred_work_path
from tallow.backlog.files import read_backlog, read_backlog_text
from tallow.backlog.formats import KINDS, Kind, kind_of, lines_of
from tallow.backlog.model import Backlog, Status
from tallow.backlog.trackers import has_database, refresh
from tallow.system.errors import InputError, RefusedError

_HOW_TO_SET = 'set backlog = "path/to/tasks.md" under [stories] in tallow.toml'
Reader = Callable[[Path], Backlog]


class Search:
    """One search for a project's backlog, which lists the usual places and reads each file once."""

    def __init__(self, root: Path, configured: str | None) -> None:
        self.root, self.configured = root, configured
        self.read = cache(read_backlog)

    @cached_property
    def found(self) -> list[Path]:
        return backlogs_in(self.root)

    @cached_property
    def backlog(self) -> Path:
        """Return the one that a run takes. Raises RefusedError if there is none."""
        found = () if self.configured else self.found
        return find_backlog(self.root, self.configured, partial(statuses_in, read=self.read), found)

    def backlog_if_any(self) -> Path | None:
        try:
            return self.backlog
        except RefusedError:
            return None

    def ask_its_database(self) -> None:
        """Refresh the backlog, and choose again, since a database may know of less work."""
        if (path := self.backlog_if_any()) and has_database(path):
            refresh(path)
            self.read.cache_clear()
            del self.backlog


def statuses_in(backlog: Path, read: Reader = read_backlog) -> set[Status]:
    try:
        return {story.status for story in read(backlog).stories}
    except InputError:
        return set()


def find_backlog(
    root: Path,
    configured: str | None,
    statuses: Callable[[Path], set[Status]] = statuses_in,
    found: Sequence[Path] = (),
) -> Path:
    """Return the configured file, or else the first in the usual places that has work left."""
    if configured:
        return _configured(root, configured)
    if has_ticket_tree(root):
        raise RefusedError(
            f"{root} uses BMAD v7, whose ticket tree Tallow cannot read. List the stories in a "
            f"checklist, and {_HOW_TO_SET}."
        )
    found = found or [*dict.fromkeys(_candidates(root))]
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


def has_work(backlog: Path, read: Reader = read_backlog) -> bool:
    return Status.TODO in statuses_in(backlog, read)


def backlog_if_any(root: Path, configured: str | None) -> Path | None:
    return Search(root, configured).backlog_if_any()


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
