"""Tasks files, in SkillOpt-Sleep's format."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tallow.night.checks import doubts
from tallow.night.task import Task
from tallow.night.task_json import task_from_json, task_to_json
from tallow.system.errors import InputError, Problem
from tallow.system.files import BOM, read_text
from tallow.system.text import one_line

FORMAT = "skillopt_sleep.tasks.v1"
DEFAULT_NAME = "tasks.json"
MAX_BYTES = 10_000_000
MAX_PROBLEMS = 20

_PUNCTUATION = re.compile(r"[\s,:]*")


@dataclass(frozen=True)
class TasksFile:
    tasks: list[Task]
    target_skill_path: str
    warnings: list[Problem]


def read_tasks(path: Path, *, needs_review: bool) -> TasksFile:
    text = re.sub(r"\r\n?", "\n", read_text(path, max_bytes=MAX_BYTES).removeprefix(BOM))
    document = _parse(path, text)
    start = len(text) - len(text.lstrip())
    if isinstance(document, dict):
        members = list(_children(text, start))
        offsets = {key: at for (key, _), (_, at) in zip(members[::2], members[1::2], strict=True)}
    else:
        document, offsets = {"tasks": document}, {"tasks": start}

    def refusal(member: str, message: str) -> InputError:
        line = text.count("\n", 0, offsets.get(member, start)) + 1
        return InputError([Problem(path, line, message)])

    if not isinstance(document.get("tasks"), list) or not document["tasks"]:
        raise refusal("tasks", 'There are no tasks: "tasks" must be a list of one or more.')
    target_skill_path = document.get("target_skill_path") or ""
    if not isinstance(target_skill_path, str):
        raise refusal("target_skill_path", '"target_skill_path" must be text.')
    tasks, warnings = _tasks(path, text, offsets["tasks"])
    if needs_review and document.get("reviewed") is not True:
        raise refusal(
            "reviewed",
            "The file is not marked reviewed. Its tasks are sent to a model: read them, remove "
            'what is private, then save it as {"reviewed": true, "tasks": [...]}.',
        )
    return TasksFile(tasks, target_skill_path.strip(), warnings)


def why_not_for_nights(path: Path) -> str | None:
    """Many tools have a tasks.json. One of ours with a mistake in it is still meant for nights."""
    with path.open("rb") as file:
        text = file.read(MAX_BYTES + 1).decode("utf-8-sig", errors="replace")
    if FORMAT not in text and not re.search(r'"intent"\s*:', text):
        return "is another tool's file"
    with suppress(ValueError, RecursionError):
        if isinstance(document := json.loads(text), dict) and document.get("reviewed") is False:
            return "is not marked reviewed"
    return None


def tasks_file_text(tasks: Sequence[Task], *, project: str, reviewed: bool) -> str:
    document = {
        "format": FORMAT,
        "project": project,
        "reviewed": reviewed,
        "tasks": [{"id": task.id, "project": project, **task_to_json(task)} for task in tasks],
    }
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _parse(path: Path, text: str) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        ids = re.findall(r'"id"\s*:\s*"([^"\n]*)"', text[: error.pos])
        near = f', in or after task "{one_line(ids[-1], 80)}"' if ids else ""
        message = f"This is not valid JSON at column {error.colno}{near}: {error.msg}."
        raise InputError([Problem(path, error.lineno, message)]) from error
    except (RecursionError, ValueError) as error:
        message = "The JSON is nested too deeply, or holds a number that is too long."
        raise InputError([Problem(path, 1, message)]) from error


def _tasks(path: Path, text: str, start: int) -> tuple[list[Task], list[Problem]]:
    tasks: list[Task] = []
    errors: list[Problem] = []
    warnings: list[Problem] = []
    first_lines: dict[str, int] = {}
    line, counted = 1, 0
    for number, (fields, offset) in enumerate(_children(text, start), 1):
        line, counted = line + text.count("\n", counted, offset), offset
        task_id = fields.get("id") if isinstance(fields, dict) else None
        name = f'Task "{one_line(str(task_id), 80)}"' if task_id else f"Task number {number}"
        try:
            task = task_from_json(fields)
            if task.id in first_lines:
                raise ValueError(f"the task on line {first_lines[task.id]} has the same id")
        except ValueError as error:
            errors.append(Problem(path, line, f"{name}: {error}."))
            if len(errors) == MAX_PROBLEMS:
                break
            continue
        first_lines[task.id] = line
        tasks.append(task)
        warnings += [Problem(path, line, f"{name}: {it}.", "warning") for it in doubts(task.checks)]
    if errors:
        raise InputError(errors)
    return tasks, warnings


def _children(text: str, opening: int) -> Iterator[tuple[object, int]]:
    """A valid array's items, or an object's keys and values by turns, each with its offset."""
    decoder, end = json.JSONDecoder(), opening + 1
    while (gap := _PUNCTUATION.match(text, end)) and text[gap.end()] not in "]}":
        value, end = decoder.raw_decode(text, gap.end())
        yield value, gap.end()
