"""One task, as a tasks file holds it."""

from collections.abc import Mapping
from typing import Any, Literal

from tallow.night.checks import check_from_json
from tallow.night.task import Check, Split, Task
from tallow.system.text import valid_unicode

_SPLITS: dict[str, Split] = {
    "": "train",
    "train": "train",
    "replay": "train",
    "val": "val",
    "holdout": "val",
    "test": "test",
}


def task_from_json(fields: object) -> Task:
    """Raises ValueError for a task that cannot be used."""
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


def _grading(
    fields: Mapping[str, Any],
) -> tuple[Literal["exact", "rubric", "rule"], str, tuple[Check, ...]]:
    kind, reference = _choice(fields, "reference_kind"), _text(fields, "reference")
    if kind == "rule" and (judge := fields.get("judge")):
        checks = judge.get("checks") if isinstance(judge, dict) else None
        if not isinstance(checks, list) or not checks:
            raise ValueError('"judge" must be an object with a list of one or more "checks"')
        return "rule", reference, tuple(map(check_from_json, checks))
    if not reference.strip():
        return "rubric", _text(fields, "intent"), ()
    return "exact" if kind == "exact" else "rubric", reference, ()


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
