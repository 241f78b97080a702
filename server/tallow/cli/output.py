"""Print text for people. None of it is read as markup, or can send the terminal a command."""

import re
from collections.abc import Collection, Sequence
from functools import cache

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from tallow.cli.for_editor import is_for_editor, worded

Cell = str | tuple[str, str]
"""A cell is a text, or a text and its style."""

_NARROWEST_COLUMN = 30
# Control characters, lone surrogates, and the marks that reverse the text after them.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


def say(text: str = "", style: str = "", *, stderr: bool = False) -> None:
    say_line(styled((worded(text), style)), stderr=stderr)


def say_line(line: Text, *, stderr: bool = False) -> None:
    console(stderr).print(line, soft_wrap=True)


def say_labelled(label: Text, text: Text, *, stderr: bool = False) -> None:
    """Print a label and its text. A terminal wraps the text beside the label; a pipe does not."""
    screen = console(stderr)
    room = screen.width - label.cell_len
    fits = screen.is_terminal and room >= _NARROWEST_COLUMN
    # An editor wraps a line within its indent, which leaves a narrow panel no room for the text.
    indent = Text(" " * (2 if is_for_editor.get() else label.cell_len))
    for number, line in enumerate(text.wrap(screen, room) if fits else text.split()):
        line.rstrip()
        say_line((indent if number else label) + line, stderr=stderr)


def styled(*cells: Cell) -> Text:
    """Return the cells as one text, with spaces in place of characters that are unsafe to print."""
    return Text.assemble(*((_UNSAFE.sub(" ", text), style) for text, style in map(_pair, cells)))


def print_table(
    headings: Sequence[str], rows: Sequence[Sequence[Cell]], *, figures: Collection[str] = ()
) -> None:
    """Print one line for each row, never cut or wrapped, so that grep works.

    `figures` names the columns that are aligned to the right.
    """
    table = [[(heading, "bold") for heading in headings]]
    table += [[(" ".join(text.split()), style) for text, style in map(_pair, row)] for row in rows]
    widths = [max(cell_len(text) for text, _ in column) for column in zip(*table, strict=True)]
    for row in table:
        cells: list[Cell] = []
        for heading, width, cell in zip(headings, widths, row, strict=True):
            padding = " " * (width - cell_len(cell[0]))
            cells += [padding, cell, "  "] if heading in figures else [cell, padding, "  "]
        line = styled(*cells)
        line.rstrip()
        say_line(line)


@cache
def console(stderr: bool) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def _pair(cell: Cell) -> tuple[str, str]:
    return (cell, "") if isinstance(cell, str) else cell
