"""Read a backlog file of any format, and change one story's status in it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from pathlib import Path

from tallow.backlog.model import Backlog, Status, Story
from tallow.backlog.rows import Format, Row
from tallow.system.errors import Problem, TallowError
from tallow.system.files import BOM, read_text, write_atomically

MAX_BACKLOG_BYTES = 1_000_000
FORMATS = {
    ".md": "checklist",
    ".markdown": "checklist",
    ".txt": "checklist",
    "": "checklist",
    ".yaml": "board",
    ".yml": "board",
}
_LINE_END = re.compile(r"\r\n|\r|\n")


def read_backlog(path: Path) -> Backlog:
    """Raises InputError if the file cannot be read. Mistakes in it are the result's problems."""
    return parse_backlog(path, read_text(path, max_bytes=MAX_BACKLOG_BYTES))


@lru_cache(maxsize=4)  # A run and an editor both read an unchanged backlog again and again.
def parse_backlog(path: Path, text: str) -> Backlog:
    rows, problems = _read_rows(path, text)
    stories = [row.story for row in rows]
    repeats = dict(_repeated_keys(path, stories))
    return Backlog(
        path,
        tuple(replace(s, startable=False) if s in repeats else s for s in stories),
        tuple(sorted([*problems, *repeats.values()], key=lambda problem: problem.line)),
    )


def mark_done(path: Path, key: str) -> None:
    """A story that is done already, or skipped, is left as it is."""
    text, row = _find_row(path, key)
    if row.story.status not in (Status.DONE, Status.SKIPPED):
        _write_status(path, text, row, _format_of(path).done)


def restore_status(path: Path, key: str, written_status: str) -> None:
    """Take back an agent's own tick. A story that has been set aside as skipped stays so."""
    text, row = _find_row(path, key)
    if row.story.status is not Status.SKIPPED and row.story.written_status != written_status:
        _write_status(path, text, row, written_status)


def _read_rows(path: Path, text: str) -> tuple[list[Row], list[Problem]]:
    if len(text) > MAX_BACKLOG_BYTES:
        return [], [Problem(path, 1, f"A backlog may have at most {MAX_BACKLOG_BYTES:,} bytes.")]
    if path.suffix.lower() not in FORMATS:
        message = "A backlog is a Markdown checklist (.md) or a sprint-status board (.yaml)."
        return [], [Problem(path, 1, message)]
    file_format = _format_of(path)
    rows, problems = file_format.read(path, _LINE_END.split(text.removeprefix(BOM)))
    if not rows:
        problems.append(Problem(path, 1, f"No stories found. Write them as {file_format.example}"))
    return rows, problems


def _format_of(path: Path) -> Format:
    """Each format's parser is slow to load, so only the one in use is."""
    file_format: Format = import_module(f"tallow.backlog.{FORMATS[path.suffix.lower()]}").FORMAT
    return file_format


def _repeated_keys(path: Path, stories: list[Story]) -> Iterator[tuple[Story, Problem]]:
    by_key = defaultdict(list)
    for story in stories:
        by_key[story.key].append(story)
    for key, (first, *others) in by_key.items():
        for story in [first, *others] if others else []:
            twin = others[0] if story is first else first
            message = f"The key {key} is also on line {twin.line}. Rename one; neither will start."
            yield story, Problem(path, story.line, message)


def _find_row(path: Path, key: str) -> tuple[str, Row]:
    text = read_text(path, max_bytes=MAX_BACKLOG_BYTES)
    rows = [row for row in _read_rows(path, text)[0] if row.story.key == key]
    if not rows:
        raise TallowError(f"{path}: The story {key} is no longer there. Put its row back.")
    if len(rows) > 1:
        raise TallowError(
            f"{path}:{rows[0].story.line}: The key {key} is also on line {rows[1].story.line}. "
            "Rename one."
        )
    return text, rows[0]


def _write_status(path: Path, text: str, row: Row, written_status: str) -> None:
    if row.status_at is None:
        raise TallowError(
            f"{path}:{row.story.line}: Write the status of {row.story.key} as a plain word."
        )
    line_index, column = row.status_at
    line_starts = [int(text.startswith(BOM)), *(end.end() for end in _LINE_END.finditer(text))]
    start = line_starts[line_index] + column
    end = start + len(row.story.written_status)
    write_atomically(path, text[:start] + written_status + text[end:])
