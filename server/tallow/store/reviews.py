"""The requests that a harvest wrote to a file for review, and which of them were taken out."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from tallow.store.database import Store


def offer(store: Store, project_id: str, path: Path, task_ids: Iterable[str]) -> None:
    """Record the tasks of a new file, in place of those of any earlier file at that path."""
    with store.write():
        sql = "DELETE FROM offered_tasks WHERE project_id = ? AND path = ? AND NOT is_withheld"
        store.change(sql, project_id, str(path))
        for task_id in task_ids:
            sql = "INSERT OR IGNORE INTO offered_tasks VALUES (?, ?, ?, 0)"
            store.change(sql, project_id, str(path), task_id)


def offered(store: Store, project_id: str | None) -> dict[Path, set[str]]:
    """Return the ids of the tasks that each file was written with."""
    by_file: dict[Path, set[str]] = defaultdict(set)
    for row in store.rows("SELECT * FROM offered_tasks WHERE project_id = ?", project_id):
        by_file[Path(row["path"])].add(row["task_id"])
    return by_file


def set_withheld(store: Store, project_id: str, path: Path, task_ids: set[str]) -> None:
    """Mark these tasks of the file as taken out, and its others as kept."""
    with store.write():
        for task_id in offered(store, project_id)[path]:
            key = {"project_id": project_id, "path": str(path), "task_id": task_id}
            store.update("offered_tasks", key, is_withheld=task_id in task_ids)


def withheld(store: Store, project_id: str | None) -> set[str]:
    sql = "SELECT task_id FROM offered_tasks WHERE project_id = ? AND is_withheld"
    return {row["task_id"] for row in store.rows(sql, project_id)}
