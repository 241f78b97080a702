"""Mark a BMAD story's own file done, since BMAD's agents read its status as well as the board's."""

import os
from pathlib import Path

from tallow.backlog.formats import format_of, lines_of, with_word
from tallow.backlog.front_matter import MAX_SPEC_BYTES, front_matter, with_status
from tallow.backlog.markdown import visible
from tallow.backlog.model import Status, status_of
from tallow.backlog.specs import story_files
from tallow.backlog.status_lines import status_line
from tallow.system.errors import InputError
from tallow.system.files import read_text, write_atomically

_OVER = (Status.DONE, Status.SKIPPED)
_HEAD_LINES = 20
"""A status further down is that of a task or a review."""


def files_with_a_status(root: Path, backlog_path: Path, key: str) -> list[Path]:
    """Return the story's file. Its spec is left out, as the dev skill keeps that status."""
    files = story_files(root, backlog_path, key) if format_of(backlog_path).has_files_beside else []
    return [path for path in files if not path.name.startswith("spec-")]


def mark_story_file(path: Path) -> None:
    try:
        text = marked = read_text(path, max_bytes=MAX_SPEC_BYTES)
    except InputError:
        return
    front, lines = front_matter(text), lines_of(text)
    body = len(front.lines) + 2 if front.lines else 0
    line = status_line(visible(lines), range(len(lines))[body : body + _HEAD_LINES])
    if line and line.status and line.status not in _OVER:
        marked = with_word(marked, line.at, line.written, line.done)
    if front.status and status_of(front.status) not in _OVER:
        marked = with_status(marked, "done")
    if marked != text:
        before = path.stat()
        write_atomically(path, marked)
        if front.status:  # A newer file with a status there would pass for the dev skill's result.
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
