"""Read a Kiro spec's tasks.md: numbered tasks, some of them groups, and some optional.

A group whose sub-tasks are indented is one story. Sub-tasks at the group's own indent are one each.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from tallow.backlog.formats import Context
from tallow.backlog.front_matter import MAX_SPEC_BYTES, front_matter
from tallow.backlog.markdown import Box
from tallow.backlog.model import Status, Story
from tallow.backlog.task_lists import Task, task_list
from tallow.system.errors import InputError
from tallow.system.files import read_text
from tallow.system.text import shortened

_NUMBER = re.compile(r"(?:\\?\*(?!\*))?[\s*]*+(\d++)(\.\d++)*+\.?\**+\s*+")
_STAR = re.compile(r"\\?\*(?!\*)")
_REFERENCE = re.compile(r"\W*+(?:_|requirements?\b|validates\b)", re.IGNORECASE)
_ON_REQUEST = re.compile(r"""\s*inclusion\s*:\s*["']?(?!always)\w""", re.IGNORECASE)
_CHECKPOINT = re.compile(
    r"(?:(?:final\s)?checkpoint(?:\sfinal)?|(?:最终)?检查点|(?:最終)?チェックポイント)"
    r"\s*+\d*+(?:\s*+$|\s*+[:\uff1a\u2013\u2014]|\s*+-\s)",
    re.IGNORECASE,
)
_STATUSES = {"[-]": Status.IN_PROGRESS, "[~]": Status.TODO}  # The second is "queued".
_SPEC_FILES = ("requirements.md", "bugfix.md", "design.md")
_MAX_NAME_CHARS = 500
_ONLY_REQUIRED = (
    "Leave out the sub-tasks that are ticked, and those with a star, which are optional."
)


def _arrange(tasks: list[Task]) -> Iterator[Task]:
    for _, family in groupby(map(_as_kiro_means_it, tasks), key=_group_number):
        group, *members = family
        is_group = _group_number(group) and not _is_sub_task(group.boxes[0])
        if is_group and members and all(_is_sub_task(each.boxes[0]) for each in members):
            yield from _flat_group(group, members)
        else:
            yield from (group, *members)


def _context(_root: Path, path: Path, _story: Story) -> Context:
    steering = sorted((path.parents[2] / "steering").glob("*.md"))
    return Context((*map(path.with_name, _SPEC_FILES), *filter(_is_always_included, steering)))


FORMAT = task_list('numbered tasks: "- [ ] 1. Add a login page".', _context, _arrange)


def _as_kiro_means_it(task: Task) -> Task:
    story, (own, *steps) = task.story, task.boxes
    required = [*_required(steps)]
    status = _STATUSES.get(own.written, story.status)
    if status is Status.IN_PROGRESS and any(step.is_ticked for step in required):
        status = Status.TODO  # The group is only begun. A sub-task under way has its own mark.
    is_all_optional = steps and not required and not _has_own_text(task)
    if (_is_optional(own) or is_all_optional) and status is not Status.DONE:
        story, status = replace(story, written_status="optional"), Status.SKIPPED
    elif status is Status.TODO and any(step.written == "[-]" for step in required):
        status = Status.IN_PROGRESS
    elif required and all(step.is_ticked for step in required) and not _has_own_text(task):
        status = Status.DONE  # Kiro often leaves such a group's box as it was.
    label = own.label.strip()
    number = _NUMBER.match(label)
    title = label[number.end() :].replace("**", "") if number else story.title
    is_partial = len(required) < len(steps) or any(step.is_ticked for step in steps)
    story = replace(
        story,
        status=status,
        title=title or story.key,
        text=f"{story.text}\n\n{_ONLY_REQUIRED}" if is_partial else story.text,
        epic=story.epic or _group_number(task),
        may_change_nothing=not required and bool(_CHECKPOINT.match(title)),
    )
    return replace(task, story=story, boxes=(own, *required))


def _required(steps: list[Box]) -> Iterator[Box]:
    """Yield the steps that have no star, and are not indented under one that has."""
    starred = None
    for step in steps:
        if starred is None or step.column <= starred.column:
            starred = step if _is_optional(step) else None
        if starred is None:
            yield step


def _flat_group(group: Task, members: list[Task]) -> Iterator[Task]:
    is_optional = _is_optional(group.boxes[0])
    required = [each for each in members if not _is_optional(each.boxes[0])]
    if is_work := _has_own_text(group):
        # Its text may be work of its own, or only a summary of its sub-tasks.
        titles = "".join(f"\n- {each.story.title}" for each in members)
        text = (
            f"{group.story.text}\n\nLeave out what these sub-tasks cover. Each comes later:{titles}"
        )
        yield replace(
            group, story=replace(group.story, text=text, may_change_nothing=bool(required))
        )
    left = {each.story.key for each in required if each.story.status is not Status.DONE}
    name = shortened(group.boxes[0].label.strip(), _MAX_NAME_CHARS)
    for member in members:
        text = f"Part of task {name}\n\n{member.story.text}"
        story = replace(member.story, text=text)
        if is_optional and story.status is not Status.DONE:
            story = replace(story, status=Status.SKIPPED, written_status="optional")
        is_last = not is_work and left <= {story.key}
        yield replace(member, story=story, boxes=member.boxes + group.boxes[:is_last])


def _group_number(task: Task) -> str | None:
    number = _NUMBER.match(task.boxes[0].label)
    return number[1] if number else None


def _is_sub_task(box: Box) -> bool:
    number = _NUMBER.match(box.label)
    return bool(number and number[2])


def _is_optional(box: Box) -> bool:
    return bool(_STAR.match(box.label))


def _has_own_text(task: Task) -> bool:
    return any(line.strip() and not _REFERENCE.match(line) for line in task.details)


def _is_always_included(steering: Path) -> bool:
    try:
        settings = front_matter(read_text(steering, max_bytes=MAX_SPEC_BYTES)).lines
    except InputError:
        return False
    return not any(map(_ON_REQUEST.match, settings))
