"""Read a backlog whose stories are headings, each with a status line or with criteria to tick."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tallow.backlog.files import read_backlog_text
from tallow.backlog.formats import Format, Row, lines_of, with_word
from tallow.backlog.keys import numbered, slug
from tallow.backlog.markdown import Box, Section, boxes, sections, visible
from tallow.backlog.model import Status, Story
from tallow.backlog.status_lines import TICK, StatusLine, status_line
from tallow.backlog.ticks import DONE, write_boxes, written
from tallow.system.errors import Problem
from tallow.system.files import write_atomically

_ID = re.compile(
    r"(?<![\w.-])(?:(?i:(?:user\s)?story|us|task|bug|issue)\s#?\d{1,9}"
    r"|(?:[A-Za-z]{1,12}-){1,2}[A-Z]?\d{1,9}|[A-Z]{1,12}\d{1,9})(?:[.-]\d{1,9}){0,3}[a-z]?(?!\w)"
)
_LEAD = re.compile(r"(?:\[[ xX]\]|[\W_])*+")
_TOPIC = re.compile(
    r"(?:epic|feature|phase|sprint|milestone|release|week|stage|tier|priority|[mpqv])[\s-]?\d",
    re.IGNORECASE,
)
_STORY = re.compile(r"(?:us|(?:user[\s-])?story)[\s-]?#?\d", re.IGNORECASE)
# A label for acceptance criteria, in several languages.
_CRITERIA = re.compile(
    r"(?![^\w\[]*+\[.\])[\W_]*+(?:(?:accept|akzept)\w*?\s?[ck]riter|crit\w++\sd\w?.ac+e[pit]"
    r"|验收|受け入れ)\w*+[*_\s]*+(?:[:\uff1a(]|$)",
    re.IGNORECASE,
)
_AS_A_USER = re.compile(r"[\W_]*+as\s+an?\b[*_]*+\s", re.IGNORECASE)
_PLAIN_BULLET = re.compile(r"\s*+(?:[-*+]|\d++[.)])\s++(?!\*\*)")
_DEPENDS_ON = re.compile(r"[\W_]*+(?:depends\s+on|dependencies|blocked\s+by)[*_]*+\s*+:", re.I)
_SAYS_DONE = re.compile(rf"{TICK}|^~~|^\[[xX]\]|\b(?:DONE|COMPLETED?)\W*+$|[(\[](?i:done)[)\]]")
_DONE_SECTION = re.compile(r"[\W_]*+(?:done|completed?)(?:\s+(?:stories|items))?[\W_]*+", re.I)
_EPIC = re.compile(r"\bepic[\s-]*+0*(\d+)", re.IGNORECASE)
_NO_WORK = re.compile(r"definition\s+of|template|legend", re.IGNORECASE)


@dataclass(frozen=True)
class _Heading:
    section: Section
    above: tuple[str, ...]
    id: str | None
    title: str
    status: StatusLine | None
    boxes: tuple[Box, ...]
    has_criteria: bool

    @property
    def family(self) -> str | int:
        """Return what it shares with the stories that are written like it."""
        return _prefix(self.id) if self.id else self.section.level


@dataclass(frozen=True)
class _Layout:
    shown: list[str]
    stories: list[tuple[str, _Heading]]
    loose: list[Box]
    """The boxes that are under no story."""


def claims(text: str) -> bool:
    """Return whether the stories are headings. A checklist may have the odd one among its items."""
    layout = _layout(tuple(lines_of(text)))
    return sum(1 + len(heading.boxes) for _, heading in layout.stories) > len(layout.loose)


def read(path: Path, lines: list[str]) -> tuple[list[Row], list[Problem]]:
    layout, rows, problems = _layout(tuple(lines)), [], []
    keys = {key.lower(): key for key, _ in layout.stories}
    prefixes = {heading.family for _, heading in layout.stories}
    for key, heading in layout.stories:
        start, end = heading.section.start, heading.section.end
        status, written_status = _status(heading)
        if status is None:
            problems.append(_unknown_status(path, key, heading))
        needs = (n for n in _dependencies(layout.shown[start:end]) if _prefix(n) in prefixes)
        story = Story(
            key=key,
            line=start + 1,
            status=status or Status.SKIPPED,
            written_status=written_status,
            title=heading.title or key,
            text="\n".join(lines[start:end]).rstrip("\n- "),
            epic=next(iter(_EPIC.findall("\n".join(heading.above[::-1]))), None),
            depends_on=tuple(keys.get(name.lower(), name) for name in needs),
        )
        rows.append(Row(story, None))
    if left := [box for box in layout.loose if not box.is_ticked]:
        message = (
            "This file's stories are its headings, so boxes under no story are not run: "
            f"{len(left):,}, from this one on."
        )
        problems.append(Problem(path, left[0].line + 1, message, "warning"))
    return rows, problems


def write(path: Path, story: Story, status: str, _note: str) -> None:
    text = read_backlog_text(path)
    heading = dict(_layout(tuple(lines_of(text))).stories)[story.key]
    if line := heading.status:
        word = line.done if status == DONE else status
        write_atomically(path, with_word(text, line.at, line.written, word))
    else:
        write_boxes(path, heading.boxes, status)


@lru_cache(maxsize=2)
def _layout(lines: tuple[str, ...]) -> _Layout:
    shown = visible(lines)
    found = sections(shown)
    stories = _stories([*_headings(shown, found)])
    slugs = numbered([each.id or slug(each.title) for each in stories])
    keyed = [(each.id or key, each) for each, key in zip(stories, slugs, strict=True)]
    no_work = (section for section in found if _NO_WORK.search(section.heading))
    spans = [*(each.section for each in stories), *no_work]
    taken = {index for span in spans for index in range(span.start, span.end)}
    loose = [b for b in boxes(shown, 0, len(shown)) if b.line not in taken] if stories else []
    return _Layout(shown, keyed, loose)


FORMAT = Format(
    read,
    done=DONE,
    example='"### US-1: Add a login page", with "Status: To do" below.',
    claims=claims,
    write=write,
    forget=_layout.cache_clear,
)


def _headings(shown: list[str], found: list[Section]) -> Iterator[_Heading]:
    """Yield the headings that may be stories, with what each says above the next one with an id."""
    labels = [_LEAD.sub("", section.heading, count=1) for section in found]
    ids = [_ID.match(label) for label in labels]
    named = [section.start for section, id_ in zip(found, ids, strict=True) if id_]
    above: list[Section] = []
    for index, (section, label, id_) in enumerate(zip(found, labels, ids, strict=True)):
        above = [*(each for each in above if each.level < section.level), section]
        if _TOPIC.match(label) or (not id_ and section.level == 1):
            continue
        after = bisect_right(named, section.start)
        end = min([section.end, *named[after : after + 1]])
        body_end = found[index + 1].start if index + 1 < len(found) else end
        status = _own_status(shown, section.start + 1, end if id_ else body_end)
        if id_ or status:
            own_boxes = tuple(boxes(shown, section.start, section.end))
            # A topic lists its tasks first, and may then say what they add up to.
            if own_boxes and not _STORY.match(label):
                end = min(end, own_boxes[0].line)
            title = label[id_.end() if id_ else 0 :].replace("**", "")
            yield _Heading(
                section,
                tuple(each.heading for each in above[:-1]),
                re.sub(r"\s#?", "-", id_[0]) if id_ else None,
                title.strip(" \N{NO-BREAK SPACE}:.]`~-\u2013\u2014"),
                status,
                own_boxes,
                any(map(_tells_of_a_story, shown[section.start + 1 : end])),
            )


def _own_status(shown: list[str], start: int, end: int) -> StatusLine | None:
    """Return the status line. A criterion such as "- Status: open or shut" is none."""
    lines, among_criteria = [], False
    for index in range(start, end):
        among_criteria = among_criteria or bool(_CRITERIA.match(shown[index]))
        if not (among_criteria and _PLAIN_BULLET.match(shown[index])):
            lines.append(index)
    return status_line(shown, lines)


def _tells_of_a_story(line: str) -> bool:
    return bool(_CRITERIA.match(line) or _AS_A_USER.match(line))


def _stories(headings: list[_Heading]) -> list[_Heading]:
    """Return the headings that are plainly stories, and the others of their families."""
    plain = Counter(each.family for each in headings if _is_plainly_a_story(each))
    stories: list[_Heading] = []
    for heading in headings:
        if plain[heading.family] < (1 if heading.id else 2):
            continue
        if stories and heading.section.start < stories[-1].section.end:
            if _STORY.match(stories[-1].id or "") or (stories[-1].id and not heading.id):
                continue  # It is a part of that story.
            stories.pop()  # That one only groups stories.
        stories.append(heading)
    return stories


def _is_plainly_a_story(heading: _Heading) -> bool:
    if heading.has_criteria or not (heading.id and heading.status):
        return heading.has_criteria
    return not heading.boxes or bool(_STORY.match(heading.id))


def _status(heading: _Heading) -> tuple[Status | None, str]:
    """Return the status and how it is written. Its line outranks boxes, which people leave open."""
    if heading.status:
        return heading.status.status, heading.status.written
    is_done = _SAYS_DONE.search(heading.section.heading) or any(
        map(_DONE_SECTION.fullmatch, heading.above)
    )
    if is_done or (heading.boxes and all(box.is_ticked for box in heading.boxes)):
        return Status.DONE, written(heading.boxes)
    return Status.TODO if heading.boxes else None, written(heading.boxes)


def _unknown_status(path: Path, key: str, heading: _Heading) -> Problem:
    if line := heading.status:
        message = (
            f"{line.written!r} is not a known status, so {key} is skipped. "
            "Use To do, In progress, Review, Done or Blocked."
        )
        return Problem(path, line.at[0] + 1, message, "warning")
    message = f'{key} has no status, so it is skipped. Give it a line such as "Status: To do".'
    return Problem(path, heading.section.start + 1, message, "warning")


def _dependencies(shown: list[str]) -> Iterator[str]:
    for line in shown:
        label = _DEPENDS_ON.match(line)
        if label and not re.match(r"\W*+(?:none|n/a)\b", line[label.end() :], re.IGNORECASE):
            yield from (re.sub(r"\s#?", "-", id_) for id_ in _ID.findall(line, label.end()))


def _prefix(id_: str) -> str:
    return re.split(r"[\d-]", id_, maxsplit=1)[0].lower()
