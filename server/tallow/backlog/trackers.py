"""What the rest of Tallow needs of a backlog that a tool keeps in several files, or a database."""

from collections.abc import Mapping
from pathlib import Path

from tallow.backlog.formats import MAX_TRACKER_BYTES, Tracker, format_of
from tallow.system.errors import InputError, Problem
from tallow.system.files import read_text

Texts = tuple[tuple[Path, str], ...]

_MOST_BYTES = 2 * MAX_TRACKER_BYTES


def source_paths(backlog: Path) -> list[Path]:
    """Return the other files that the backlog is read from, and any folder that lists them."""
    return tracker.sources(backlog) if (tracker := _tracker(backlog)) else []


def read_sources(
    backlog: Path, text: str | None = None, unsaved: Mapping[Path, str] | None = None
) -> tuple[Texts, list[Problem]]:
    """Return the texts of those files. One that cannot be read is empty, and has a problem."""
    texts, problems, size = [], list[Problem](), 0
    tracker = format_of(backlog, text).tracker
    for path in filter(Path.is_file, tracker.sources(backlog) if tracker else ()):
        try:
            found = unsaved.get(path.resolve()) if unsaved else None
            found = read_text(path, max_bytes=MAX_TRACKER_BYTES) if found is None else found
        except InputError as error:
            found = ""
            problems += error.problems
        if (size := size + len(found)) > _MOST_BYTES:
            message = f"This backlog's files may have at most {_MOST_BYTES:,} bytes together."
            raise InputError([Problem(backlog, 1, message)])
        texts.append((path, found))
    return tuple(texts), problems


def owned_paths(backlog: Path) -> list[Path]:
    """Return the other files and folders that the backlog's tool keeps."""
    return tracker.owned(backlog) if (tracker := _tracker(backlog)) else []


def has_database(backlog: Path) -> bool:
    tracker = _tracker(backlog)
    return bool(tracker and tracker.database and tracker.database.exists(backlog))


def refresh(backlog: Path) -> None:
    """Ask the backlog's database, if it has one. This runs its tool, so no editor's view may."""
    if (tracker := _tracker(backlog)) and tracker.database:
        tracker.database.refresh(backlog)


def _tracker(backlog: Path) -> Tracker | None:
    return format_of(backlog).tracker
