"""Tasks and their scores, and which tasks are for training, validation and the held-out test."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from tallow.config.night import Night
from tallow.models.contract import REFUSAL

Grading = Literal["exact", "rubric", "rule"]
Split = Literal["train", "val", "test"]


@dataclass(frozen=True)
class Check:
    op: str
    arg: str | int | None = None


@dataclass(frozen=True)
class Task:
    id: str
    intent: str
    grading: Grading
    reference: str = ""
    """This is the right answer for "exact", and the rubric for "rubric"."""
    checks: tuple[Check, ...] = ()
    context: str = ""
    system: str = ""
    split: Split = "train"
    origin: Literal["real", "dream"] = "real"
    derived_from: str = ""
    skill_hint: str = ""
    tags: tuple[str, ...] = ()
    source_sessions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Score:
    """`hard` is 1 for a pass and 0 for a failure. `soft` gives partial credit, from 0 to 1."""

    hard: float
    soft: float
    why: str = ""
    """This tells the model that writes edits what was wrong."""


@dataclass(frozen=True)
class Result:
    task: Task
    answer: str
    score: Score | None
    """This is None if the answer could not be graded. It is then left out, and is no failure."""

    @property
    def failed(self) -> bool:
        return self.score is not None and self.score.hard < 1

    @property
    def refused(self) -> bool:
        return self.answer == REFUSAL

    @property
    def has_lesson(self) -> bool:
        """Return whether to learn from this. A refused task would get the optimizer refused too."""
        return self.failed and not self.refused


@dataclass(frozen=True)
class TaskSets:
    train: list[Task]
    val: list[Task]
    test: list[Task]

    @property
    def leaks(self) -> bool:
        """Return whether a validation task is also trained on, so that a gain proves nothing."""
        ids, requests = {task.id for task in self.val}, set(map(_request, self.val))
        return any(task.derived_from in ids or _request(task) in requests for task in self.train)


def task_sets(tasks: Sequence[Task]) -> TaskSets:
    """Group the tasks by split. If training or validation has none, it uses the other's."""
    train, val, test = ([t for t in tasks if t.split == name] for name in ("train", "val", "test"))
    return TaskSets(train or val, val or train, test)


def assign_splits(tasks: Sequence[Task], settings: Night) -> list[Task]:
    """Give each task a split that follows from the seed and its id.

    A single task is left as it is, and so are tasks whose author already held some out.
    """
    if len(tasks) < 2 or any(task.split != "train" for task in tasks):
        return list(tasks)
    seed, val_end = settings.seed, round(100 * settings.val_fraction)
    test_end = val_end + round(100 * settings.test_fraction)

    def split_of(task: Task) -> Split:
        bucket = _hash(task, seed) % 100
        if task.origin == "dream" or bucket >= test_end:
            return "train"
        return "val" if bucket < val_end else "test"

    return fill_empty_splits([replace(task, split=split_of(task)) for task in tasks], seed)


def fill_empty_splits(tasks: Sequence[Task], seed: int) -> list[Task]:
    """Give an empty `val` or `train` a real task that the other can spare. Leave `test` alone."""
    filled = list(tasks)
    moves: tuple[tuple[Split, Split], ...] = (("train", "val"), ("val", "train"))
    for donor, needy in moves:
        real = [task for task in filled if task.origin == "real"]
        offered = [task for task in real if task.split == donor]
        if len(offered) >= 2 and not any(task.split == needy for task in real):
            moved = min(offered, key=lambda task: _hash(task, seed))
            filled[filled.index(moved)] = replace(moved, split=needy)
    return filled


def tasks_by_skill(tasks: Sequence[Task]) -> dict[str, list[Task]]:
    """Return the training and validation tasks of each skill that a task names, in name order."""
    hinted = [task for task in tasks if task.skill_hint and task.split != "test"]
    names = sorted({task.skill_hint for task in hinted})
    return {name: [task for task in hinted if task.skill_hint == name] for name in names}


def recall(tonight: Sequence[Task], archive: Sequence[Task], count: int) -> list[Task]:
    """Return the archived training tasks whose words overlap most with any of tonight's."""
    ids, requests = {task.id for task in tonight}, set(map(_request, tonight))
    vocabularies = [_words(task) for task in tonight]

    def nearness(task: Task) -> float:
        words = _words(task)
        return max((len(words & v) / len(words | v) for v in vocabularies if words & v), default=0)

    ranked = sorted(
        (-nearness(task), task.id, task)
        for task in (archive if count else ())
        if task.split == "train" and _request(task) not in requests and task.derived_from not in ids
    )
    return [
        replace(task, id=f"recall:{task.id}") for distance, _, task in ranked[:count] if distance
    ]


def _hash(task: Task, seed: int) -> int:
    return int(hashlib.sha256(f"{seed}{task.id}".encode()).hexdigest(), 16)


def _request(task: Task) -> str:
    return " ".join(f"{task.intent} {task.context} {task.system}".casefold().split())


def _words(task: Task) -> set[str]:
    return set(re.findall(r"[^\W_]{3,}", task.intent.casefold()))
