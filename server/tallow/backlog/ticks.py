"""Mark a story that has several boxes, such as a task with its steps.

Its written status is all of its boxes in a row, so that each can be put back as it was.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from tallow.backlog.files import read_backlog_text
from tallow.backlog.formats import lines_of, with_lines
from tallow.backlog.markdown import Box
from tallow.system.files import write_atomically

DONE = "done"
"""Stands for a tick in every box."""


def written(boxes: Iterable[Box]) -> str:
    return "".join(box.written for box in boxes)


def write_boxes(path: Path, boxes: Sequence[Box], status: str) -> None:
    """Tick the boxes that are not ticked, or else write each as the status has it."""
    if status == DONE:
        wanted = [box.written if box.is_ticked else "[x]" for box in boxes]
    else:
        wanted = [status[start : start + 3] for start in range(0, len(status), 3)]
    text = read_backlog_text(path)
    lines, changes = lines_of(text), {}
    # Boxes may have come or gone since the status was read.
    for box, word in zip(boxes, [*wanted, *["[ ]"] * len(boxes)], strict=False):
        line = lines[box.line]
        changes[box.line] = [line[: box.column] + word + line[box.column + 3 :]]
    write_atomically(path, with_lines(text, changes))
