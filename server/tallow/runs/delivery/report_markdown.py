"""Write a run's report as Markdown, for an editor or as the body of a pull request."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from tallow.runs.delivery import report_outline as blocks
from tallow.runs.delivery.report import RunReport, with_texts
from tallow.runs.delivery.report_outline import DETAILS, Block, details, outline, overview
from tallow.store.stories import Phase
from tallow.system.markdown import code_block, inline, quotation, without_closing_keywords

MAX_BODY_BYTES = 59_000
"""GitHub takes 65,536 characters. A count of bytes is below that however they are counted."""

_LIST_LENGTHS = (None, 200, 100, 50, 20, 10, 3, 1, 0)
_ROOM_FOR_THE_NOTE = 300
_PLAIN_URL = re.compile(r"https?://[\w.:-]+/[\w./-]*", re.ASCII)
_SEGMENT = r"(?:/[\w.@+%=~-]*+)"
_ABSOLUTE_PATH = re.compile(rf"(?:file://|(?<![\w./~…-]))/(?P<top>[\w.-]++){_SEGMENT}++")


def as_markdown(report: RunReport, *, for_pull_request: bool = False) -> str:
    return _pull_request_body(report) if for_pull_request else written(outline(report))


def _pull_request_body(report: RunReport) -> str:
    """Return as much as fits. Details go first, those of unflagged, finished stories before all."""
    report = with_texts(report, _without_local_paths(report))
    report = replace(report, pull_request=None, push_failure=None)

    def body(each: Iterable[Block]) -> str:
        return without_closing_keywords(written(each))

    room = MAX_BODY_BYTES - _ROOM_FOR_THE_NOTE
    for most in _LIST_LENGTHS:
        if len((head := body(overview(report, most))).encode()) <= room:
            break
    room -= len(head.encode())
    sections = {story.key: body(details(story)) for story in report.stories}
    is_cut = most is not None
    for story in sorted(report.stories, key=lambda s: s.phase is Phase.DONE and not s.flags):
        if (size := len(sections[story.key].encode()) + 1) <= room:
            room -= size
        else:
            sections[story.key], is_cut = "", True
    note = f"Some details are cut, to fit. `tallow report {report.run.id}` has them all."
    heading = body([DETAILS]) * any(sections.values())
    return "\n".join(
        filter(None, [head, heading, *sections.values(), f"{inline(note)}\n" * is_cut])
    )


def _without_local_paths(report: RunReport) -> Callable[[str], str]:
    """Return a function that makes the project's paths relative, and leaves others' last name."""
    forms = {str(f) for path in (report.run.root, report.folder) for f in (path, path.resolve())}
    tree = r"(?:/worktrees/[^/\s]++)?"
    known = "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))
    own = re.compile(rf"(?:file://)?(?:{known})(?![\w-]){tree}(/)?")
    home = re.compile(rf"(?<![\w.]{{2}}){re.escape(str(Path.home()))}(?![\w-])({_SEGMENT}*+)")

    def rewrite(text: str) -> str:
        text = own.sub(lambda found: "" if found[1] else ".", text)
        if Path.home().name:
            text = home.sub(lambda found: _last_name(found[1]) if found[1] else "~", text)
        return _ABSOLUTE_PATH.sub(_unless_a_route, text)

    return rewrite


def _unless_a_route(path: re.Match[str]) -> str:
    """Return the path's last name, or all of one such as /api/users, which is no local path."""
    return _last_name(path[0]) if os.path.lexists(f"/{path['top']}") else path[0]


def _last_name(path: str) -> str:
    return f"…/{path.rstrip('/').rpartition('/')[2]}"


def written(each: Iterable[Block]) -> str:
    return "\n".join(f"{_block(block)}\n" for block in each)


def _block(block: Block) -> str:
    match block:
        case blocks.Heading(level, text):
            return f"{'#' * level} {inline(text)}"
        case blocks.Paragraph(text):
            return inline(text)
        case blocks.Link(label, url):
            return f"{label}: <{url}>" if _PLAIN_URL.fullmatch(url) else inline(f"{label}: {url}")
        case blocks.Items(texts):
            return "\n".join(f"- {inline(text)}" for text in texts)
        case blocks.Table(headings, rows, figures):
            rule = ["--:" if heading in figures else "---" for heading in headings]
            cells = [[inline(cell, in_table=True) for cell in row] for row in rows]
            return "\n".join(f"| {' | '.join(row)} |" for row in [headings, rule, *cells])
        case blocks.Quotation(text):
            return quotation(text)
        case blocks.Output(text):
            return code_block(text)
