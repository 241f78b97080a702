"""Find the project's deferred-work.md, and record Tallow's own deferrals in it."""

import re
from pathlib import Path

from tallow.backlog.bmad import bmad_folders, uses_bmad
from tallow.backlog.formats import DEFERRED_WORK_FILE, format_of, is_deferred_work, lines_of
from tallow.system.files import line_ending, read_text, write_atomically
from tallow.system.text import one_line

MAX_DEFERRED_WORK_BYTES = 10_000_000
_MAX_FIELD_LENGTH = 2_000
_ORIGIN = re.compile(r"Tallow run \S+, story (.+)")
_ANY_ID = re.compile(r"\bDW-(\d{1,9})\b")
_ENTRY_HEADING = re.compile(r"\ufeff?#+ +(DW-\d+)\b")


def deferred_work_path(root: Path, backlog_path: Path | None) -> Path:
    """Return the project's deferred-work.md, or else where one belongs."""
    if backlog_path and is_deferred_work(backlog_path):
        return backlog_path
    beside = backlog_path.parent if backlog_path else None
    bmad = bmad_folders(root).implementation
    belongs_beside = backlog_path and format_of(backlog_path).has_files_beside
    usual = beside if beside and belongs_beside else bmad if uses_bmad(root) else root
    folders = (beside, bmad, root, root / "docs/sprint-artifacts", root / "docs")
    paths = (folder / DEFERRED_WORK_FILE for folder in folders if folder)
    return next(filter(Path.exists, paths), usual / DEFERRED_WORK_FILE)


def entries_about(path: Path, backlog_name: str, key: str) -> list[str]:
    """Return the keys of the entries that Tallow wrote when it deferred this story."""
    origins = deferred_stories(path, backlog_name)
    return [entry for entry, story in origins.items() if story == _field(key)]


def deferred_stories(path: Path, backlog_name: str) -> dict[str, str]:
    """Map each entry that Tallow wrote about a story of this backlog to that story's key."""
    if not path.exists():
        return {}
    return deferred_stories_in(read_text(path, max_bytes=MAX_DEFERRED_WORK_BYTES), backlog_name)


def deferred_stories_in(text: str, backlog_name: str) -> dict[str, str]:
    from tallow.backlog.deferred_entries import entries

    location = re.compile(rf"{re.escape(_field(backlog_name))}(?::\d+)?")
    return {
        entry.key: origin[1]
        for entry in entries(tuple(lines_of(text)))
        if {"origin", "location"} <= entry.fields.keys()
        and location.fullmatch(entry.fields["location"].value)
        and (origin := _ORIGIN.fullmatch(entry.fields["origin"].value))
    }


def append_deferred(
    path: Path, *, title: str, origin: str, location: str, reason: str, saved_ref: str | None
) -> str:
    """Add an open entry and return its id, or that of the entry with this origin, if any."""
    text = read_text(path, max_bytes=MAX_DEFERRED_WORK_BYTES) if path.exists() else ""
    origin_line = f"origin: {_field(origin)}".rstrip()
    if existing := _entry_with(origin_line, text):
        return existing
    entry_id = f"DW-{max(map(int, _ANY_ID.findall(text)), default=0) + 1}"
    entry = [
        f"### {entry_id}: {as_text(title)}",
        origin_line,
        f"location: {_field(location)}",
        f"reason: {as_text(reason)}",
        *([f"saved_ref: {_field(saved_ref)}"] if saved_ref else []),
        "status: open",
    ]
    newline = line_ending(text)
    text = text or f"# Deferred work{newline}"
    gap = next(newline * n for n in range(3) if (text + newline * n).endswith(newline * 2))
    write_atomically(path, text + gap + newline.join(entry) + newline)
    return entry_id


def _entry_with(field_line: str, text: str) -> str | None:
    entry_id = None
    for line in text.splitlines():
        if heading := _ENTRY_HEADING.match(line):
            entry_id = heading[1]
        elif line.startswith("#"):
            entry_id = None
        elif entry_id and line.rstrip() == field_line:
            return entry_id
    return None


def _field(value: str) -> str:
    """Return the value on one line, so that it cannot forge another field or a heading."""
    return one_line(value, _MAX_FIELD_LENGTH)


def as_text(value: str) -> str:
    """Return a model's words with no HTML, link or image left active."""
    return re.sub(r"[\\<\[]", r"\\\g<0>", _field(value))
