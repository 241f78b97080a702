"""Make a format of a checklist whose tool counts every box, those of a task's steps included."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from tallow.backlog import checklist
from tallow.backlog.files import read_backlog_text
from tallow.backlog.formats import Context, Format, Row, lines_of
from tallow.backlog.markdown import Box, boxes, visible
from tallow.backlog.model import Status, Story
from tallow.backlog.ticks import DONE, write_boxes, written
from tallow.system.errors import Problem

# Narrow on purpose: "Run the tests in CI" and "Run migrations and check them" ask for a change.
_ONLY_RUNS_CHECKS = re.compile(
    r"(?!.*\b(?:add|write|create|implement|document|update|each|every|CI)\b)(?:re-?)?run\s++"
    r"(?:(?:(?!(?:and|in|on|with)\s)[\w-]++\s){0,4}(?:tests|suites?|lint(?:er|ing)?)"
    r"|`(?=[^`]*(?:test|lint|validate|check))[^`]++`)"
    r"(?:\s*+(?:$|[.,:;(\u2013\u2014-])|\sfor\s|\s(?:and|to)\s(?:fix|resolve|verify|confirm|ensure))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Task:
    story: Story
    headings: tuple[str, ...]
    boxes: tuple[Box, ...]
    """Its own box, and then the others that are ticked with it."""
    details: tuple[str, ...]
    """The lines between its own and its first step."""


def task_list(
    example: str,
    context: Callable[[Path, Path, Story], Context],
    arrange: Callable[[list[Task]], Iterable[Task]] = list,
) -> Format:
    """Return the format. `arrange` applies the tool's own rules to a plain checklist's tasks."""

    def read(path: Path, lines: list[str]) -> tuple[list[Row], list[Problem]]:
        tasks, problems = _tasks(path, lines)
        tasks = [*arrange(tasks)]
        problems += checklist.story_problems(path, (task.story for task in tasks))
        return [Row(_story(task), None) for task in tasks], problems

    def write(path: Path, story: Story, status: str, _note: str) -> None:
        tasks = arrange(_tasks(path, lines_of(read_backlog_text(path)))[0])
        write_boxes(path, next(t.boxes for t in tasks if t.story.key == story.key), status)

    return replace(
        checklist.FORMAT, read=read, done=DONE, example=example, write=write, context=context
    )


def _tasks(path: Path, lines: list[str]) -> tuple[list[Task], list[Problem]]:
    entries, problems = checklist.read_entries(path, lines)
    tasks = []
    for row, item in entries:
        line, column = lines[item.start], item.column
        own = Box(item.start, column, row.story.written_status, line[column + 3 :])
        steps = boxes(visible(lines[item.start : item.end]), 1, item.end - item.start)
        moved = [replace(step, line=step.line + item.start) for step in steps]
        details = lines[item.start + 1 : moved[0].line if moved else item.end]
        tasks.append(Task(row.story, item.headings, (own, *moved), tuple(details)))
    return tasks, problems


def _story(task: Task) -> Story:
    story, own = task.story, task.boxes[0]
    if story.status is Status.SKIPPED:
        return story
    has_steps = any(box.line > own.line for box in task.boxes)
    if not has_steps and _ONLY_RUNS_CHECKS.match(story.title):
        story = replace(story, may_change_nothing=True)
    return replace(story, written_status=written(task.boxes))
