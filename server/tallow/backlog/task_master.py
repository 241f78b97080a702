"""Task Master's tasks.json. A story is a task of the tag in use, with all of its subtasks."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tallow.backlog.formats import Format, Row, Tracker, max_bytes_of
from tallow.backlog.model import Status, Story, status_of, tool_word
from tallow.system import json_places
from tallow.system.errors import Problem, json_problem
from tallow.system.files import read_text, write_atomically
from tallow.system.text import listing, one_line, valid_unicode

Task = dict[str, Any]

_MASTER = "master"
_PRIORITIES = {"critical": 0, "high": 1, "medium": 2, "low": 3}
_CANCELLED = ("cancelled", "canceled")
_FIELDS = {"description": "", "details": "Details: ", "testStrategy": "Test strategy: "}
_SUBTASKS = "; subtasks: "
"""A task's written status goes on with its subtasks', so that all are taken back together."""


def read(
    path: Path, lines: list[str], others: Mapping[Path, str] | None = None
) -> tuple[list[Row], list[Problem]]:
    text = "\n".join(lines)
    try:
        document = json_places.load(text)
    except (ValueError, RecursionError) as error:
        return [], [json_problem(path, error)]
    tags = _tags(document)
    current, problems = _tag_in_use(path, [*tags], others or {})
    rows, line, counted = [], 1, 0
    for tag, tasks in tags.items():
        located = []
        for task, (start, _) in zip(tasks, _places(text, tag), strict=True):
            at = json_places.members(text, start)["id"][0] if _id(task) else start
            line, counted = line + text.count("\n", counted, at), at
            located.append((task, line))
        stories, mistakes = _stories(path, tag, located)
        is_listed = (tag or _MASTER) == current
        rows += [Row(story, None, is_listed) for story in stories]
        problems += mistakes if is_listed else []
    return rows, problems


def write(path: Path, story: Story, status: str, _note: str) -> None:
    """Finish a task and its open subtasks, or give them all back the statuses that they had."""
    text = read_text(path, max_bytes=max_bytes_of(path))
    word, _, of_subtasks = status.partition(_SUBTASKS)
    earlier = dict(each.partition(" ")[::2] for each in of_subtasks.split(", "))
    edits = []
    for tag, tasks in _tags(json_places.load(text)).items():
        for task, (start, _) in zip(tasks, _places(text, tag), strict=True):
            if _key(tag, _id(task)) != story.key:
                continue
            wanted = [(task, start, word)]
            for subtask, at in _located_subtasks(text, task, start):
                new = "done" if status == "done" else earlier.get(_id(subtask), _word(subtask))
                if _status(subtask) is not Status.SKIPPED:
                    wanted.append((subtask, at, new))
            edits += [
                json_places.setting(json_places.members(text, at), "status", new)
                for each, at, new in wanted
                if _word(each) != new and not (new == "done" and _status(each) is Status.DONE)
            ]
    write_atomically(path, json_places.edited(text, edits))


def claims(text: str) -> bool:
    """Tell Task Master's file from the many others of its name, even while it has a mistake."""
    has_its_fields = '"testStrategy"' in text or '"subtasks"' in text
    has_its_shape = all(f'"{name}"' in text for name in ("title", "status", "dependencies"))
    is_a_prd = re.search(r'"passes"\s*:', text)
    return bool(re.search(r'"tasks"\s*:', text) and not is_a_prd) and (
        has_its_fields or has_its_shape
    )


def _state_file(path: Path) -> Path:
    above = path.absolute().parent.parent
    return (above if above.name == ".taskmaster" else above / ".taskmaster") / "state.json"


def _owned(path: Path) -> list[Path]:
    """Return its state, and the files that it generates from the tasks, statuses and all."""
    generated = (f"task_[0-9]*.{suffix}" for suffix in ("txt", "md"))
    return [_state_file(path), *(file for name in generated for file in path.parent.glob(name))]


FORMAT = Format(
    read,
    done="done",
    example='{"tasks": [{"id": 1, "title": "…", "status": "pending"}]}.',
    claims=claims,
    write=write,
    tracker=Tracker(
        read,
        sources=lambda path: [_state_file(path)],
        owned=_owned,
    ),
)


def _tags(document: object) -> dict[str, list[Any]]:
    """Return each tag's tasks. Those of a file without tags are under an empty name."""
    top = document if isinstance(document, dict) else {}
    tagged = {
        tag: value["tasks"]
        for tag, value in top.items()
        if tag and isinstance(value, dict) and isinstance(value.get("tasks"), list)
    }
    return tagged or ({"": top["tasks"]} if isinstance(top.get("tasks"), list) else {})


def _places(text: str, tag: str) -> list[json_places.Span]:
    start = json_places.members(text)[tag][0] if tag else 0
    return json_places.elements(text, json_places.members(text, start)["tasks"][0])


def _tag_in_use(
    path: Path, tags: list[str], others: Mapping[Path, str]
) -> tuple[str | None, list[Problem]]:
    if not any(tags):
        return _MASTER, []
    try:
        state = json_places.load(others.get(state_file := _state_file(path), "{}"))
    except (ValueError, RecursionError) as error:
        return None, [json_problem(state_file, error)]
    tag = str((isinstance(state, dict) and state.get("currentTag")) or _MASTER)
    if tag in tags or tag == _MASTER:
        return tag if tag in tags else tags[0], []
    message = f"The tag in use is {one_line(tag, 80)}, and {path.name} has only {listing(tags)}."
    return None, [Problem(state_file, 1, message)]


def _stories(
    path: Path, tag: str, located: list[tuple[Any, int]]
) -> tuple[list[Story], list[Problem]]:
    tasks = {_id(task): task for task, _ in located if _id(task)}
    ranks = {id_: rank for rank, id_ in enumerate(sorted(tasks, key=lambda i: _order(tasks[i])))}
    stories, problems = [], []
    for task, line in located:
        if not (id_ := _id(task)):
            problems.append(Problem(path, line, 'This is not read as a task: it needs an "id".'))
            continue
        story = _story(tag, task, line)
        if story.status not in (Status.DONE, Status.SKIPPED):
            needs, unknown = _needs(task, tasks)
            held = _why_held(task, unknown)
            if held:
                problems.append(Problem(path, line, f"{story.key} is held. {held}", "warning"))
            story = replace(story, depends_on=tuple(_key(tag, each) for each in needs), held=held)
        stories.append(replace(story, priority=ranks[id_]))
    return stories, problems


def _story(tag: str, task: Task, line: int) -> Story:
    key, subtasks = _key(tag, _id(task)), _subtasks(task)
    title = one_line(str(task.get("title") or key))
    parts = [f"{key}: {title}", *_details(task)]
    for subtask in subtasks:
        after = ", ".join(_dependencies(subtask))
        state = _word(subtask) + (f", after {after}" if after else "")
        parts.append(f"Subtask {_id(task)}.{_id(subtask)} ({state}): {subtask.get('title') or ''}")
        parts += _details(subtask)
    if subtasks:
        parts.append("Do every subtask that is not done, cancelled or deferred.")
    status, of_parts = _status(task) or Status.TODO, {*map(_status, subtasks)}
    if status is Status.TODO and Status.IN_PROGRESS in of_parts:
        status = Status.IN_PROGRESS
    of_subtasks = ", ".join(f"{_id(each)} {_word(each)}" for each in subtasks)
    is_open = status not in (Status.DONE, Status.SKIPPED)
    return Story(
        key=key,
        line=line,
        status=status,
        written_status=_word(task) + (_SUBTASKS + of_subtasks if subtasks and is_open else ""),
        title=title,
        text=valid_unicode("\n\n".join(parts)),
        may_change_nothing=of_parts - {Status.SKIPPED} == {Status.DONE},
        has_marked_parts=bool(of_parts - {Status.TODO}),
    )


def _order(task: Task) -> tuple[int, int, int]:
    priority = _PRIORITIES.get(tool_word(str(task.get("priority"))), _PRIORITIES["medium"])
    return priority, len(_dependencies(task)), int(_id(task)) if _id(task).isdecimal() else 0


def _needs(task: Task, tasks: dict[str, Task]) -> tuple[list[str], list[str]]:
    """Return the ids of the tasks that it waits for, and the names that stand for nothing."""
    needs, unknown = [], []
    for name in _dependencies(task):
        parent, _, part = name.rpartition(".")
        subtask = next((s for s in _subtasks(tasks.get(parent, {})) if _id(s) == part), None)
        if name in tasks:
            needs.append(name)
        elif subtask is None:
            unknown.append(one_line(name, 40))
        elif _status(subtask) is not Status.DONE and parent != _id(task):
            needs.append(parent)
    return needs, unknown


def _why_held(task: Task, unknown: list[str]) -> str:
    if _status(task) is None:
        return f"Its status, {_word(task)!r}, is none of Task Master's."
    return f"It depends on {listing(unknown, 3)}, which is no task of this tag." if unknown else ""


def _key(tag: str, id_: str) -> str:
    """Return a task's key. Ids repeat across tags, and what a story has spent is kept by key."""
    return id_ if tag in ("", _MASTER) else f"{one_line(tag, 80)}/{id_}"


def _id(task: object) -> str:
    id_ = task.get("id") if isinstance(task, dict) else None
    return _name(id_) if type(id_) in (str, int, float) else ""


def _name(id_: object) -> str:
    return one_line(str(id_), 80).removesuffix(".0")


def _word(task: Task) -> str:
    return one_line(str(task.get("status") or "pending"), 40)


def _status(task: Task) -> Status | None:
    word = tool_word(_word(task))
    return Status.SKIPPED if word in _CANCELLED else status_of(word)


def _dependencies(task: Task) -> list[str]:
    names = task.get("dependencies") or []
    return [*map(_name, names if isinstance(names, list) else [names])]


def _subtasks(task: Task) -> list[Task]:
    subtasks = task.get("subtasks")
    return [*filter(_id, subtasks)] if isinstance(subtasks, list) else []


def _located_subtasks(text: str, task: Task, start: int) -> Iterator[tuple[Task, int]]:
    if _subtasks(task):
        spans = json_places.elements(text, json_places.members(text, start)["subtasks"][0])
        yield from ((s, at) for s, (at, _) in zip(task["subtasks"], spans, strict=True) if _id(s))


def _details(task: Task) -> list[str]:
    return [f"{label}{task[name]}" for name, label in _FIELDS.items() if task.get(name)]
