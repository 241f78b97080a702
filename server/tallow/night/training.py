"""Which tasks teach, which validate, and which are only scored."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tallow.night.task import Task


@dataclass(frozen=True)
class TaskSets:
    train: list[Task]
    val: list[Task]
    test: list[Task]

    @property
    def leaks(self) -> bool:
        """Whether a validation task also teaches, so that a gain on it proves nothing."""
        ids, requests = {task.id for task in self.val}, set(map(_request, self.val))
        return any(task.derived_from in ids or _request(task) in requests for task in self.train)


def task_sets(tasks: Sequence[Task]) -> TaskSets:
    """Where training or validation has no task, the other's stand in."""
    train, val, test = ([t for t in tasks if t.split == name] for name in ("train", "val", "test"))
    return TaskSets(train or val, val or train, test)


def recall(tonight: Sequence[Task], archive: Sequence[Task], count: int) -> list[Task]:
    """The archived training tasks whose words overlap most with any of tonight's."""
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


def _request(task: Task) -> str:
    return " ".join(f"{task.intent} {task.context} {task.system}".casefold().split())


def _words(task: Task) -> set[str]:
    return set(re.findall(r"[^\W_]{3,}", task.intent.casefold()))
