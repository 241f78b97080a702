"""Which tasks train, validate and test. A task's split follows from the seed and its id."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from tallow.night.task import Split, Task


def assign_splits(
    tasks: Sequence[Task], *, seed: int, val_fraction: float, test_fraction: float
) -> list[Task]:
    """Split two or more tasks, unless their author already held some out."""
    if len(tasks) < 2 or any(task.split != "train" for task in tasks):
        return list(tasks)
    val_end = round(100 * val_fraction)
    test_end = val_end + round(100 * test_fraction)

    def split_of(task: Task) -> Split:
        bucket = _hash(task, seed) % 100
        if task.origin == "dream" or bucket >= test_end:
            return "train"
        return "val" if bucket < val_end else "test"

    return fill_empty_splits([replace(task, split=split_of(task)) for task in tasks], seed)


def fill_empty_splits(tasks: Sequence[Task], seed: int) -> list[Task]:
    """Give an empty `val` or `train` a real task that the other can spare. `test` is left alone."""
    filled = list(tasks)
    moves: tuple[tuple[Split, Split], ...] = (("train", "val"), ("val", "train"))
    for donor, needy in moves:
        real = [task for task in filled if task.origin == "real"]
        offered = [task for task in real if task.split == donor]
        if len(offered) >= 2 and not any(task.split == needy for task in real):
            moved = min(offered, key=lambda task: _hash(task, seed))
            filled[filled.index(moved)] = replace(moved, split=needy)
    return filled


def _hash(task: Task, seed: int) -> int:
    return int(hashlib.sha256(f"{seed}{task.id}".encode()).hexdigest(), 16)
