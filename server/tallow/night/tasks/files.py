"""Read and write tasks files, which are in SkillOpt-Sleep's format or have a task on each line."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tallow.night.tasks.judges import check_from_json, check_warnings
from tallow.night.tasks.task import Check, Grading, Split, Task
from tallow.system import json_places
from tallow.system.errors import InputError, Problem
from tallow.system.files import BOM, line_ending, read_text, write_atomically
from tallow.system.text import one_line, valid_unicode

FORMAT = "skillopt_sleep.tasks.v1"
DEFAULT_NAME = "tasks.json"
MAX_BYTES = 10_000_000
MAX_PROBLEMS = 20

_KINDS = ("", "none", "answer", "exact", "rubric", "rule")
_SPLITS: dict[str, Split] = {
    "": "train",
    "train": "train",
    "replay": "train",
    "val": "val",
    "holdout": "val",
    "test": "test",
}


@dataclass(frozen=True)
class TasksFile:
    tasks: list[Task]
    target_skill_path: str
    warnings: list[Problem]
    is_reviewed: bool


class _Parsed(NamedTuple):
    """A file's own members and its tasks' fields, with where each stands in the text."""

    members: Mapping[str, object]
    offsets: Mapping[str, int]
    items: list[tuple[object, int]]


class UnreviewedError(InputError):
    """The file's tasks would be sent to a model, and nobody has said that they may be."""


def mark_reviewed(path: Path) -> None:
    """Set "reviewed" in a valid tasks file, and change no other byte."""
    if read_tasks(path, needs_review=False).is_reviewed:
        return
    saved = read_text(path, max_bytes=MAX_BYTES)
    text, newline = saved.removeprefix(BOM), line_ending(saved)
    start = len(text) - len(text.lstrip())
    first = json.JSONDecoder().raw_decode(text, start)[0]
    if _is_json_lines(re.sub(r"\r\n?", "\n", text)) and first.keys() & {"id", "intent"}:
        text = '{"reviewed": true}' + newline + text
    elif text[start] == "[":
        end = len(text.rstrip())
        text = f'{text[:start]}{{"reviewed": true, "tasks": {text[start:end]}}}{text[end:]}'
    elif "reviewed" in first:
        text = json_places.edited(text, [(json_places.members(text, start)["reviewed"], "true")])
    else:
        text = f'{text[: start + 1]}"reviewed": true{", " * bool(first)}{text[start + 1 :]}'
    write_atomically(path, BOM * saved.startswith(BOM) + text)


def read_tasks(path: Path, *, needs_review: bool) -> TasksFile:
    text = re.sub(r"\r\n?", "\n", read_text(path, max_bytes=MAX_BYTES).removeprefix(BOM))
    document, offsets, items = (_read_lines if _is_json_lines(text) else _read_json)(path, text)

    def refusal(member: str, message: str, kind: type[InputError] = InputError) -> InputError:
        line = text.count("\n", 0, offsets.get(member, 0)) + 1
        return kind([Problem(path, line, message)])

    if not items:
        raise refusal("tasks", 'There are no tasks: "tasks" must be a list of one or more.')
    target_skill_path = document.get("target_skill_path") or ""
    if not isinstance(target_skill_path, str):
        raise refusal("target_skill_path", '"target_skill_path" must be text.')
    tasks, warnings = _tasks(path, text, items)
    is_reviewed = document.get("reviewed") is True
    if needs_review and not is_reviewed:
        how = 'save it as {"reviewed": true, "tasks": [...]}'
        if _is_json_lines(text):
            how = 'make {"reviewed": true} its first line'
        raise refusal(
            "reviewed",
            "The file is not marked reviewed. Its tasks are sent to a model: read them, remove "
            f"what is private, then {how}. "
            "No night sends anything until then, or until the file is deleted.",
            UnreviewedError,
        )
    return TasksFile(tasks, target_skill_path.strip(), warnings, is_reviewed)


def is_another_tools(path: Path) -> bool:
    """Return whether this tasks.json is not for nights, since many tools use that name.

    A file of ours with a mistake in it is still meant for nights.
    """
    with path.open("rb") as file:
        # Without its zero bytes, UTF-16 shows these words too.
        content = file.read(MAX_BYTES + 1).replace(b"\0", b"")
    return FORMAT.encode() not in content and not re.search(rb'"intent"\s*:', content)


def tasks_file_text(tasks: Sequence[Task], *, project: str, reviewed: bool) -> str:
    document = {
        "format": FORMAT,
        "project": project,
        "reviewed": reviewed,
        "tasks": [{"id": task.id, "project": project, **task_to_json(task)} for task in tasks],
    }
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def task_from_json(fields: object) -> Task:
    """Return the task that these fields describe, or raise ValueError if it cannot be used."""
    if not isinstance(fields, dict):
        raise ValueError('a task must be an object with "id" and "intent"')
    for name in ("id", "intent"):
        if not _text(fields, name).strip():
            raise ValueError(f'"{name}" is missing or blank')
    split = _SPLITS.get(_choice(fields, "split"))
    if split is None:
        raise ValueError('"split" must be "train", "val" or "test"')
    is_dream = _choice(fields, "origin") == "dream"
    grading, reference, checks = _grading(fields)
    return Task(
        id=_text(fields, "id"),
        intent=_text(fields, "intent"),
        grading=grading,
        reference=reference,
        checks=checks,
        context=_text(fields, "context_excerpt"),
        system=_text(fields, "system"),
        split="train" if is_dream else split,
        origin="dream" if is_dream else "real",
        derived_from=_text(fields, "derived_from"),
        skill_hint=_text(fields, "skill_hint").strip(),
        tags=_texts(fields, "tags"),
        source_sessions=_texts(fields, "source_sessions"),
    )


def task_to_json(task: Task) -> dict[str, Any]:
    checks = [{"op": check.op, "arg": check.arg} for check in task.checks]
    return {
        "id": task.id,
        "intent": task.intent,
        "context_excerpt": task.context,
        "system": task.system,
        "reference_kind": task.grading,
        "reference": task.reference,
        "judge": {"kind": "rule", "checks": checks} if checks else {},
        "tags": list(task.tags),
        "source_sessions": list(task.source_sessions),
        "split": task.split,
        "origin": task.origin,
        "derived_from": task.derived_from,
        "skill_hint": task.skill_hint,
    }


def _is_json_lines(text: str) -> bool:
    """Return whether the first line is a whole object by itself, and not a whole tasks file."""
    try:
        first = json.loads(text.lstrip().partition("\n")[0])
    except (RecursionError, ValueError):
        return False
    return isinstance(first, dict) and "tasks" not in first


def _read_json(path: Path, text: str) -> _Parsed:
    document, start = _parse(path, text), len(text) - len(text.lstrip())
    if isinstance(document, dict):
        offsets = {key: at for key, (at, _) in json_places.members(text, start).items()}
    else:
        document, offsets = {"tasks": document}, {"tasks": start}
    if not isinstance(tasks := document.get("tasks"), list):
        return _Parsed(document, offsets, [])
    starts = (at for at, _ in json_places.elements(text, offsets["tasks"]))
    return _Parsed(document, offsets, [*zip(tasks, starts, strict=True)])


def _read_lines(path: Path, text: str) -> _Parsed:
    """Read a task from each line. A first line that is no task has the file's own members."""
    lines = (line for line in re.finditer(r".+", text) if line[0].strip())
    items = [(_parse(path, text, *line.span()), line.start()) for line in lines]
    first, start = items[0]
    if isinstance(first, dict) and not first.keys() & {"id", "intent"}:
        return _Parsed(first, dict.fromkeys(first, start), items[1:])
    return _Parsed({}, {}, items)


def _parse(path: Path, text: str, start: int = 0, end: int | None = None) -> object:
    lines_before = partial(text.count, "\n", 0, start)
    try:
        return json.loads(text[start:end])
    except json.JSONDecodeError as error:
        ids = re.findall(r'"id"\s*:\s*"([^"\n]*)"', text[: start + error.pos])
        near = f', in or after task "{one_line(ids[-1], 80)}"' if ids else ""
        message = f"This is not valid JSON at column {error.colno}{near}: {error.msg}."
        raise InputError([Problem(path, lines_before() + error.lineno, message)]) from error
    except (RecursionError, ValueError) as error:
        message = "The JSON is nested too deeply, or holds a number that is too long."
        raise InputError([Problem(path, lines_before() + 1, message)]) from error


def _tasks(
    path: Path, text: str, items: Sequence[tuple[object, int]]
) -> tuple[list[Task], list[Problem]]:
    tasks: list[Task] = []
    errors: list[Problem] = []
    warnings: list[Problem] = []
    first_lines: dict[str, int] = {}
    line, counted = 1, 0
    for number, (fields, offset) in enumerate(items, 1):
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
        for warning in (*_kind_warnings(fields), *check_warnings(task.checks)):
            warnings.append(Problem(path, line, f"{name}: {warning}.", "warning"))
    if errors:
        raise InputError(errors)
    return tasks, warnings


def _grading(fields: Mapping[str, Any]) -> tuple[Grading, str, tuple[Check, ...]]:
    kind, reference = _choice(fields, "reference_kind"), _text(fields, "reference")
    judge = fields.get("judge")
    checks = judge.get("checks") if isinstance(judge, dict) else None
    if (kind == "rule" and judge) or (not kind and checks):
        if not isinstance(checks, list) or not checks:
            raise ValueError('"judge" must be an object with a list of one or more "checks"')
        return "rule", reference, tuple(map(check_from_json, checks))
    if not reference.strip():
        return "rubric", _text(fields, "intent"), ()
    return "exact" if kind == "exact" else "rubric", reference, ()


def _kind_warnings(fields: object) -> Iterator[str]:
    if isinstance(fields, dict) and (kind := _choice(fields, "reference_kind")) not in _KINDS:
        yield f'the reference_kind "{one_line(kind, 40)}" is unknown, so a model grades the answer'


def _choice(fields: Mapping[str, Any], name: str) -> str:
    return _text(fields, name).strip().lower()


def _text(fields: Mapping[str, Any], name: str) -> str:
    value = fields.get(name)
    return "" if value is None else _as_text(value, f'"{name}" must be text')


def _texts(fields: Mapping[str, Any], name: str) -> tuple[str, ...]:
    values, complaint = fields.get(name) or [], f'"{name}" must be a list of texts'
    if not isinstance(values, list):
        raise ValueError(complaint)
    return tuple(_as_text(value, complaint) for value in values)


def _as_text(value: object, complaint: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(complaint)
    return valid_unicode(str(value))
