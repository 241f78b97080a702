"""Print a report's outline."""

from collections.abc import Iterable

from tallow.cli.output import Cell, print_table, say, say_labelled, styled
from tallow.runs.delivery import report_outline as blocks

_HEADING_STYLES = {blocks.NEEDS_YOU: "bold yellow", blocks.TO_CHECK: "bold yellow"}


def draw(outline: Iterable[blocks.Block]) -> None:
    for block in outline:
        _draw(block)


def _draw(block: blocks.Block) -> None:
    match block:
        case blocks.Heading(level, text):
            if level > 1:
                say()
            say(" ".join(text.split()), _HEADING_STYLES.get(text, "bold"))
        case blocks.Paragraph(text):
            _say_beside("  ", text)
        case blocks.Link(label, url):
            say(f"  {label}: {' '.join(url.split())}")
        case blocks.Items(texts):
            for text in texts:
                _say_beside("  - ", text)
        case blocks.Table(headings, rows, figures):
            print_table(headings, rows, figures=figures)
        case blocks.Quotation(text):
            for line in text.splitlines():
                say_labelled(styled(("  > ", "dim")), styled(line or " "))
        case blocks.Output(text):
            for line in text.splitlines():
                say(f"    | {line}".rstrip(), "dim")


def _say_beside(label: Cell, text: str) -> None:
    """Print the text as one paragraph, so that no line break in it can pass for a heading."""
    say_labelled(styled(label), styled(" ".join(text.split())))
