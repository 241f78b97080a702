"""Tell which of a Markdown file's headings are stories, and which are only topics."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from tallow.backlog.keys import split_id
from tallow.backlog.markdown import Box, Section, boxes
from tallow.backlog.status_lines import StatusLine, status_line

ID = re.compile(
    r"(?<![\w.-])(?:(?i:(?:user\s)?story|us|task|bug|issue|feature)\s#?\d{1,9}"
    r"|(?:[A-Za-z]{1,12}-){1,2}[A-Z]?\d{1,9}|[A-Z]{1,12}\d{1,9})(?:[.-]\d{1,9}){0,3}[a-z]?(?!\w)"
)
# A label for acceptance criteria, in several languages.
_CRITERIA = re.compile(
    r"(?![^\w\[]*+\[.\])[\W_]*+(?:(?:accept|akzept)\w*?\s?[ck]riter|crit\w++\sd\w?.ac+e[pit]"
    r"|验收|受け入れ)\w*+[*_\s]*+(?:[:\uff1a(]|$)",
    re.IGNORECASE,
)
# "Email templates" is a topic like any other.
NO_WORK = re.compile(
    r".*\bdefinition\s+of\s+(?:done|ready)\b.*|[\W\d_]*+(?:(?:new|user|story|task|item|issue|bug"
    r"|entry|status|backlog)\s+){0,3}(?:template|legend)(?:\s+example)?[\W_]*+",
    re.IGNORECASE,
)
_LEAD = re.compile(r"(?:\[[ xX]\]|[\W_])*+")
_NUMBER = re.compile(r"\d{1,4}(?:\.\d{1,4}){0,3}[.):]?\s")
_TOPIC = re.compile(
    r"(?:epic|phase|sprint|milestone|release|week|stage|tier|priority|[mpqv])[\s-]?\d",
    re.IGNORECASE,
)
_STORY = re.compile(r"(?:us|(?:user[\s-])?story)[\s-]?#?\d", re.IGNORECASE)
_AS_A_USER = re.compile(r"[\W_]*+as\s+an?\b[*_]*+\s", re.IGNORECASE)
_PLAIN_BULLET = re.compile(r"\s*+(?:[-*+]|\d++[.)])\s++(?!\*\*)")
_MAX_TOPIC_CHARS = 200


@dataclass(frozen=True)
class Heading:
    section: Section
    above: tuple[str, ...]
    id: str | None
    title: str
    status: StatusLine | None
    boxes: tuple[Box, ...]
    is_numbered: bool
    has_criteria: bool

    @property
    def family(self) -> str | int:
        """Return what it shares with the stories that are written like it."""
        return prefix(self.id) if self.id else self.section.level

    @property
    def is_called_a_story(self) -> bool:
        return bool(_STORY.match(self.id or ""))


def story_headings(shown: list[str], found: list[Section]) -> list[Heading]:
    """Return the stories. Features are stories only where there is nothing smaller."""
    headings = [*_candidates(shown, found)]
    return _stories([each for each in headings if each.family != "feature"]) or _stories(headings)


def as_key(id_: str) -> str:
    return re.sub(r"\s#?", "-", id_)


def prefix(id_: str) -> str:
    return re.split(r"[\d-]", id_, maxsplit=1)[0].lower()


def _candidates(shown: list[str], found: list[Section]) -> Iterator[Heading]:
    """Yield the headings that may be stories, with what each says above the next one with an id."""
    labels = [_LEAD.sub("", section.heading, count=1) for section in found]
    ids = [ID.match(label) for label in labels]
    named = [section.start for section, id_ in zip(found, ids, strict=True) if id_]
    parents: list[Section] = []
    no_work_end = 0
    for index, (section, label, id_) in enumerate(zip(found, labels, ids, strict=True)):
        parents = [*(each for each in parents if each.level < section.level), section]
        if not id_ and NO_WORK.fullmatch(label):
            no_work_end = max(no_work_end, section.end)
        if section.start < no_work_end or _TOPIC.match(label) or (not id_ and section.level == 1):
            continue
        after = bisect_right(named, section.start)
        end = min([section.end, *named[after : after + 1]])
        body_end = found[index + 1].start if index + 1 < len(found) else end
        status = _own_status(shown, section.start + 1, end if id_ else body_end)
        lead = id_ or _NUMBER.match(label)
        if lead or status:
            own_boxes = tuple(boxes(shown, section.start, section.end))
            # A topic lists its tasks first, and may then say what they add up to.
            if own_boxes and not _STORY.match(label):
                end = min(end, own_boxes[0].line)
            title = label[lead.end() if lead else 0 :].replace("**", "")
            yield Heading(
                section,
                above=tuple(each.heading[:_MAX_TOPIC_CHARS] for each in parents[:-1]),
                id=as_key(id_[0]) if id_ else None,
                title=title.strip(" \N{NO-BREAK SPACE}:.]`~-\u2013\u2014"),
                status=status,
                boxes=own_boxes,
                is_numbered=bool(lead),
                has_criteria=any(map(_tells_of_a_story, shown[section.start + 1 : end])),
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


def _stories(headings: list[Heading]) -> list[Heading]:
    """Return the families in which more headings are plainly stories than lists of tasks."""
    plain = Counter(each.family for each in headings if _is_plainly_a_story(each))
    lists = Counter(each.family for each in headings if _is_a_list_of_tasks(each))
    # Any document numbers its sections, so most of those without an id must have a status.
    marked = Counter(each.family for each in headings if each.id or each.status)
    unmarked = Counter(each.family for each in headings) - marked
    stories: list[Heading] = []
    for heading in headings:
        family, least = heading.family, 1 if heading.id else 2
        if plain[family] < max(least, lists[family] + 1) or marked[family] <= unmarked[family]:
            continue
        if stories and heading.section.start < stories[-1].section.end:
            if stories[-1].is_called_a_story or (stories[-1].id and not heading.id):
                continue  # It is a part of that story.
            stories.pop()  # That one only groups stories.
        stories.append(heading)
    return stories


def _is_plainly_a_story(heading: Heading) -> bool:
    if not heading.status:
        return bool(heading.id) and heading.has_criteria and not _has_tasks_with_ids(heading)
    is_one_item = heading.is_numbered and not heading.boxes
    return heading.has_criteria or heading.is_called_a_story or is_one_item


def _is_a_list_of_tasks(heading: Heading) -> bool:
    if _is_plainly_a_story(heading):
        return False
    return _has_tasks_with_ids(heading) if heading.is_called_a_story else bool(heading.boxes)


def _has_tasks_with_ids(heading: Heading) -> bool:
    """Return whether most boxes are like "T004 Add the form". "AC-2" is only a criterion."""
    ids = (split_id(box.label)[0] for box in heading.boxes)
    return 2 * sum(prefix(id_) != "ac" for id_ in ids if id_) > len(heading.boxes)
