"""The project's ledger of deferred work."""

import re
from pathlib import Path

from tallow.system.files import line_ending, read_text, write_atomically
from tallow.system.text import one_line

LEDGER_NAME = "deferred-work.md"
MAX_LEDGER_BYTES = 10_000_000
_MAX_FIELD_LENGTH = 2_000
_ANY_ID = re.compile(r"\bDW-(\d{1,9})\b")
_ENTRY_HEADING = re.compile(r"\ufeff?#+ +(DW-\d+)\b")


def deferred_work_path(root: Path, backlog_path: Path) -> Path:
    beside = backlog_path.with_name(LEDGER_NAME)
    is_board = backlog_path.suffix.lower() in (".yaml", ".yml")
    return beside if is_board or beside.exists() else root / LEDGER_NAME


def append_deferred(
    path: Path, *, title: str, origin: str, location: str, reason: str, saved_ref: str | None
) -> str:
    """Add an open entry and return its id, or that of the entry with this origin, if any."""
    text = read_text(path, max_bytes=MAX_LEDGER_BYTES) if path.exists() else ""
    origin_line = f"origin: {_field(origin)}".rstrip()
    if existing := _entry_with(origin_line, text):
        return existing
    entry_id = f"DW-{max(map(int, _ANY_ID.findall(text)), default=0) + 1}"
    entry = [
        f"### {entry_id}: {_as_text(title)}",
        origin_line,
        f"location: {_field(location)}",
        f"reason: {_as_text(reason)}",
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
    """Fields and headings start in column 1, so a value without line ends cannot forge one."""
    return one_line(value, _MAX_FIELD_LENGTH)


def _as_text(value: str) -> str:
    """A model's words, with no HTML, link or image left active."""
    return re.sub(r"[\\<\[]", r"\\\g<0>", _field(value))
