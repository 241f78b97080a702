"""Backlog.md: one file a task. The backlog is known by its config file, which lists statuses."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from tallow.backlog.formats import (
    MAX_BACKLOG_BYTES,
    MAX_TRACKER_BYTES,
    Format,
    Row,
    Tracker,
    lines_of,
)
from tallow.backlog.front_matter import front_matter, with_status
from tallow.backlog.lenient_yaml import compose, items, member, text_of
from tallow.backlog.model import Status, Story, spelled_plainly, status_of
from tallow.system.errors import InputError, Problem
from tallow.system.files import read_text, write_atomically
from tallow.system.text import listing, one_line

_TASKS, _COMPLETED = "tasks", "completed"
_ROOT_CONFIG = "backlog.config.yml"
_DONE = "(the last status)"
_FIELD = re.compile(r"""["']?(\w+)["']?\s*:(.*)""")
_PLAIN_VALUE = re.compile(r"\w[^#]*")
_NUMBERED_ID = re.compile(r"(?:([a-z]+)-)?(\d{1,9}(?:\.\d{1,9})*)")
_GIVEN_UP = re.compile(r"cancell?ed|won.?t-?(?:do|fix)|rejected|abandoned|archived|on-hold")
_READY = ("open", "ready", "new")


@dataclass(frozen=True)
class _Field:
    line: int
    values: tuple[str, ...]


@dataclass(frozen=True)
class _Config:
    to_do: str
    done: str
    priorities: tuple[str, ...]
    prefix: str


@dataclass(frozen=True)
class _Task:
    story: Story
    fields: Mapping[str, _Field]
    is_completed: bool


def read(
    path: Path, lines: list[str], others: Mapping[Path, str] | None = None
) -> tuple[list[Row], list[Problem]]:
    config, tasks, problems = _config(lines), [], []
    for file, text in (others or {}).items():
        if file.parent.name not in (_TASKS, _COMPLETED) or file.parent.parent.name == "archive":
            continue
        fields = _fields(tuple(front_matter(text.lstrip("\r\n")).lines))
        if _one(fields, "id"):
            tasks.append(_task(file, text, fields, config))
        elif re.match(r"[A-Za-z]+-\d", file.name) and file.parent.name == _TASKS:
            message = 'This is not read as a task: it needs front matter with an "id".'
            problems.append(Problem(file, 1, message))
    tasks.sort(key=lambda task: _order(task, config))
    by_id, subtasks = defaultdict(list), defaultdict(list)
    for task in tasks:
        by_id[_canonical(task.story.key, config)].append(task)
        subtasks[_canonical(_one(task.fields, "parent_task_id"), config)].append(task)
    rows = []
    for rank, task in enumerate(tasks):
        story = replace(task.story, priority=rank)
        if story.status not in (Status.DONE, Status.SKIPPED):
            needs, unknown = _needs(task, by_id, subtasks, config)
            parts = {part.story.status for part in subtasks[_canonical(story.key, config)]}
            story = replace(
                story,
                depends_on=needs,
                held=story.held or _why_held(unknown),
                may_change_nothing=parts - {Status.SKIPPED} == {Status.DONE},
            )
            if unknown:
                line, message = task.fields["dependencies"].line, _why_held(unknown)
                problems.append(Problem(story.path or path, line, message, "warning"))
        rows.append(Row(story, None, is_listed=not task.is_completed))
    return rows, problems


def write(path: Path, story: Story, status: str, _note: str) -> None:
    config, file = _config(_config_lines(path)), story.path or path
    word = config.done if status == _DONE else status or config.to_do
    text = read_text(file, max_bytes=MAX_TRACKER_BYTES)
    body = text.lstrip("\r\n")
    write_atomically(file, text.removesuffix(body) + with_status(body, word))


def _sources(path: Path) -> list[Path]:
    found = []
    for folder in (_folder(path) / name for name in (_TASKS, _COMPLETED)):
        names = sorted(os.listdir(folder)) if folder.is_dir() else []  # noqa: PTH208
        found += [folder, *(folder / name for name in names if name.lower().endswith(".md"))]
    return found


def _owned(path: Path) -> list[Path]:
    return [_folder(path) / name for name in (_TASKS, _COMPLETED, "drafts", "archive")]


FORMAT = Format(
    read,
    done=_DONE,
    example='files in its tasks folder, as `backlog task create "…"` does.',
    write=write,
    tracker=Tracker(read, _sources, _owned),
)


def _folder(path: Path) -> Path:
    """Return the folder that has the tasks folder. A config file in the root may name any."""
    if path.name.lower() != _ROOT_CONFIG:
        return path.parent
    fields = _fields(tuple(_config_lines(path)))
    named = Path(_one(fields, "backlog_directory").replace("\\", "/"))
    if named.parts and not named.is_absolute() and ".." not in named.parts:
        return path.parent / named
    usual = [path.parent / name for name in ("backlog", ".backlog")]
    return next(filter(Path.is_dir, usual), usual[0])


def _config_lines(path: Path) -> list[str]:
    with suppress(InputError):
        return lines_of(read_text(path, max_bytes=MAX_BACKLOG_BYTES))
    return []


def _config(lines: list[str]) -> _Config:
    fields = _fields(tuple(lines))
    # A board may end with a column such as Cancelled, which no finished task belongs in.
    statuses = [word for word in _all(fields, "statuses") if not _is_set_aside(word)]
    statuses = statuses or ["To Do", "Done"]
    return _Config(
        to_do=_one(fields, "default_status") or statuses[0],
        done=statuses[-1],
        priorities=tuple(map(str.lower, _all(fields, "priorities"))) or ("high", "medium", "low"),
        prefix=_one(fields, "task_prefix").lower() or "task",
    )


def _task(file: Path, text: str, fields: Mapping[str, _Field], config: _Config) -> _Task:
    key, word = one_line(_one(fields, "id"), 80), _one(fields, "status")
    is_completed = file.parent.name == _COMPLETED
    status = Status.DONE if is_completed else _status(word, config)
    blank_lines = len(lines_of(text)) - len(lines_of(text.lstrip("\r\n")))
    story = Story(
        key=key,
        line=fields["id"].line + blank_lines,
        status=status or Status.TODO,
        written_status=word,
        title=one_line(_one(fields, "title")) or key,
        text="\n".join(lines_of(text)).strip(),
        epic=one_line(_one(fields, "milestone"), 80) or None,
        held="" if status else f"Its status is {one_line(word, 40)!r}, not {config.to_do!r}.",
        path=file,
    )
    return _Task(story, fields, is_completed)


def _status(word: str, config: _Config) -> Status | None:
    """Return None for a column whose meaning only the project knows."""
    plain = spelled_plainly(word)
    if plain == spelled_plainly(config.done):
        return Status.DONE
    if plain in ("", spelled_plainly(config.to_do), "to-do", "todo", *_READY):
        return Status.TODO
    if _is_set_aside(word):
        return Status.SKIPPED
    # Where a later column ends the board, Done is finished work that waits for that.
    known = {Status.IN_PROGRESS: Status.IN_PROGRESS, Status.DONE: Status.REVIEW}
    found = status_of(word)
    return found if found is Status.REVIEW else known.get(found or Status.TODO)


def _is_set_aside(word: str) -> bool:
    plain = spelled_plainly(word)
    return plain in ("blocked", "deferred", "skipped") or bool(_GIVEN_UP.fullmatch(plain))


def _order(task: _Task, config: _Config) -> tuple[object, ...]:
    ordinal, priority = _one(task.fields, "ordinal"), _one(task.fields, "priority").lower()
    place = float(ordinal) if re.fullmatch(r"-?\d+(\.\d+)?", ordinal) else float("inf")
    numbers = [int(part) for part in re.findall(r"\d{1,9}", task.story.key)]
    return place, (*config.priorities, priority).index(priority), numbers, task.story.key.lower()


def _needs(
    task: _Task,
    by_id: Mapping[str, list[_Task]],
    subtasks: Mapping[str, list[_Task]],
    config: _Config,
) -> tuple[tuple[str, ...], list[str]]:
    """Return the keys that it waits for, and the names that stand for no task or for several.

    A parent waits for its subtasks, or an agent would do their work before they are paid for too.
    """
    own = _canonical(task.story.key, config)
    named = {n: by_id.get(_canonical(n, config), []) for n in _all(task.fields, "dependencies")}
    before = [found[0] for found in named.values() if len(found) == 1]
    parts = subtasks.get(own, [])
    needed_by_parts = {_canonical(n, config) for p in parts for n in _all(p.fields, "dependencies")}
    if own not in needed_by_parts:
        before += [p for p in parts if p.story.status is not Status.SKIPPED and p is not task]
    keys = tuple(each.story.key for each in before if not each.is_completed)
    return keys, [one_line(name, 40) for name, found in named.items() if len(found) != 1]


def _why_held(unknown: list[str]) -> str:
    return f"It waits for {listing(unknown, 3)}, which is not one task here." if unknown else ""


def _canonical(id_: str, config: _Config) -> str:
    """Return one spelling for TASK-07, task-7 and 7."""
    if not (match := _NUMBERED_ID.fullmatch(id_.lower())):
        return id_.lower()
    return f"{match[1] or config.prefix}-{'.'.join(str(int(n)) for n in match[2].split('.'))}"


def _one(fields: Mapping[str, _Field], name: str) -> str:
    return next(iter(_all(fields, name)), "")


def _all(fields: Mapping[str, _Field], name: str) -> tuple[str, ...]:
    return fields[name].values if name in fields else ()


@lru_cache(maxsize=4096)  # A keystroke in one task's file must not parse all the others again.
def _fields(lines: tuple[str, ...]) -> dict[str, _Field]:
    """Return the fields, each read by itself, since `assignee: @name` is usual and is not YAML."""
    entries: list[tuple[int, str, list[str]]] = []
    for index, line in enumerate(lines):
        if match := _FIELD.match(line):
            entries.append((index + 2, match[1].lower(), [match[2].strip()]))
        elif entries and line.strip():
            entries[-1][2].append(line.expandtabs(2))
    return {name: _Field(line, _values(*written)) for line, name, written in entries}


@lru_cache(maxsize=4096)
def _values(first: str, *rest: str) -> tuple[str, ...]:
    """Return a field's value, or its list. Most are plain, and the YAML parser is slow."""
    listed = [line.strip().removeprefix("- ") for line in rest if line.lstrip().startswith("- ")]
    if not first and len(listed) == len(rest) and all(map(_PLAIN_VALUE.fullmatch, listed)):
        values = listed
    elif not rest and (_PLAIN_VALUE.fullmatch(first) or re.fullmatch(r"'[^']*'", first)):
        values = [first.strip("'") if first.startswith("'") else first]
    else:
        node = member(next(iter(compose([f"a: {first}", *rest])[0]), None), "a")
        values = [text_of(each) for each in items(node) or [node]] if node else [first, *listed]
    return tuple(each.strip() for each in values if each.strip() not in ("", "null", "~"))
