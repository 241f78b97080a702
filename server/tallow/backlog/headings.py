"""Read a backlog whose stories are headings, each with a status line or with criteria to tick."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tallow.backlog import checklist
from tallow.backlog.files import read_backlog_text
from tallow.backlog.formats import Format, Row, lines_of, with_word
from tallow.backlog.keys import numbered, slug
from tallow.backlog.markdown import Box, boxes, sections, visible
from tallow.backlog.model import Status, Story
from tallow.backlog.status_lines import status_in_title
from tallow.backlog.story_headings import ID, NO_WORK, Heading, as_key, prefix, story_headings
from tallow.backlog.ticks import DONE, write_boxes, written
from tallow.system.errors import Problem
from tallow.system.files import write_atomically
from tallow.system.text import listing

_DEPENDS_ON = re.compile(r"[\W_]*+(?:depends\s+on|dependencies|blocked\s+by)[*_]*+\s*+:", re.I)
_DONE_SECTION = re.compile(r"[\W_]*+(?:done|completed?)(?:\s+(?:stories|items))?[\W_]*+", re.I)
_EPIC = re.compile(r"\bepic[\s-]*+0*(\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class _Layout:
    shown: list[str]
    stories: list[tuple[str, Heading]]
    loose: dict[int, Box]
    """By line, the boxes that are under no story."""

    @property
    def has_items(self) -> bool:
        """Return whether loose boxes are work. Beside criteria, they tend to be goals or rules."""
        return bool(self.loose) and not any(heading.boxes for _, heading in self.stories)


def claims(text: str) -> bool:
    """Return whether the stories are headings. A checklist may have the odd one among its items."""
    layout = _layout(tuple(lines_of(text)))
    return sum(1 + len(heading.boxes) for _, heading in layout.stories) > len(layout.loose)


def read(path: Path, lines: list[str]) -> tuple[list[Row], list[Problem]]:
    layout = _layout(tuple(lines))
    rows = [Row(story, None) for story in _stories(layout, lines)]
    entries = checklist.read_entries(path, lines)[0] if layout.has_items else []
    items = [row for row, item in entries if item.start in layout.loose]
    problems = [*_problems(path, layout), *checklist.story_problems(path, (r.story for r in items))]
    return sorted([*rows, *items], key=lambda row: row.story.line), problems


def write(path: Path, story: Story, status: str, _note: str) -> None:
    text = read_backlog_text(path)
    layout = _layout(tuple(lines_of(text)))
    heading = dict(layout.stories).get(story.key)
    if heading is None:
        write_boxes(path, [layout.loose[story.line - 1]], status)
    elif line := heading.status:
        word = line.done if status == DONE else status
        write_atomically(path, with_word(text, line.at, line.written, word))
    else:
        write_boxes(path, heading.boxes, status)


@lru_cache(maxsize=2)
def _layout(lines: tuple[str, ...]) -> _Layout:
    shown = visible(lines)
    found = sections(shown)
    if not (stories := story_headings(shown, found)):
        return _Layout(shown, [], {})
    slugs = numbered([each.id or slug(each.title) for each in stories])
    keyed = [(each.id or key, each) for each, key in zip(stories, slugs, strict=True)]
    no_work = (section for section in found if NO_WORK.fullmatch(section.heading))
    spans = [*(each.section for each in stories), *no_work]
    taken = {index for span in spans for index in range(span.start, span.end)}
    loose = {box.line: box for box in boxes(shown, 0, len(shown)) if box.line not in taken}
    return _Layout(shown, keyed, loose)


FORMAT = Format(
    read,
    done=DONE,
    example='"### US-1: Add a login page", with "Status: To do" below.',
    claims=claims,
    write=write,
    forget=_layout.cache_clear,
)


def _stories(layout: _Layout, lines: list[str]) -> Iterator[Story]:
    keys = {key.lower(): key for key, _ in layout.stories}
    families = {heading.family for _, heading in layout.stories}
    for key, heading in layout.stories:
        start, end = heading.section.start, heading.section.end
        status, written_status = _status(heading)
        needs = (n for n in _dependencies(layout.shown[start:end]) if prefix(n) in families)
        yield Story(
            key=key,
            line=start + 1,
            status=status or Status.SKIPPED,
            written_status=written_status,
            title=heading.title or key,
            text="\n".join(lines[start:end]).rstrip("\n- "),
            epic=next(iter(_EPIC.findall("\n".join(heading.above[::-1]))), None),
            depends_on=tuple(keys.get(name.lower(), name) for name in needs),
        )


def _status(heading: Heading) -> tuple[Status | None, str]:
    """Return the status and how it is written. Its line outranks boxes, which people leave open."""
    if heading.status:
        return heading.status.status, heading.status.written
    is_ticked = heading.boxes and all(box.is_ticked for box in heading.boxes)
    if is_ticked or any(map(_DONE_SECTION.fullmatch, heading.above)):
        return Status.DONE, written(heading.boxes)
    status, words = status_in_title(heading.section.heading)
    if status is Status.SKIPPED:
        return status, words
    if status is Status.DONE or heading.boxes:
        return status or Status.TODO, written(heading.boxes)
    return None, ""


def _problems(path: Path, layout: _Layout) -> Iterator[Problem]:
    unknown = [(key, heading) for key, heading in layout.stories if _status(heading)[0] is None]
    for key, heading in unknown:
        if line := heading.status:
            message = (
                f"{line.written!r} is not a known status, so {key} is skipped. "
                "Use To do, In progress, Review, Done or Blocked."
            )
            yield Problem(path, line.at[0] + 1, message, "warning")
    if bare := [(key, heading) for key, heading in unknown if not heading.status]:
        message = (
            f"Skipped for want of a status or a box: {listing([key for key, _ in bare], 5)}. "
            'Write "Status: To do" below each heading that is still to be built.'
        )
        yield Problem(path, bare[0][1].section.start + 1, message, "warning")
    left = [box for box in layout.loose.values() if not box.is_ticked]
    if left and not layout.has_items:
        message = (
            "This file's stories are its headings, so boxes under no story are not run: "
            f"{len(left):,}, from this one on."
        )
        yield Problem(path, left[0].line + 1, message, "warning")


def _dependencies(shown: list[str]) -> Iterator[str]:
    for line in shown:
        label = _DEPENDS_ON.match(line)
        if label and not re.match(r"\W*+(?:none|n/a)\b", line[label.end() :], re.IGNORECASE):
            yield from map(as_key, ID.findall(line, label.end()))
