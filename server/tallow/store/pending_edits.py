"""The edits that nights have put on trial, of which a project has at most one pending."""

from dataclasses import asdict, dataclass
from typing import Literal

from tallow.store.database import Store

EditState = Literal["pending", "accepted", "not_shown", "discarded", "outdated"]
"""An outdated edit no longer fits its file, or is there already."""


@dataclass(frozen=True)
class StoredEdit:
    id: int
    project_id: str
    run_id: str
    """The night that made it."""
    summary: str
    """Its rules, one to a line, for a person to read."""
    changes: str
    """As JSON, each file with its edits."""
    taught_by: str
    """As JSON, the ids of the tasks that must never judge it."""
    source: str
    comparison_id: int
    state: EditState = "pending"
    ended_by: str | None = None
    """The night that staged or dropped it."""


def add(store: Store, edit: StoredEdit) -> StoredEdit:
    """Store the edit, and return it with its id."""
    with store.write():
        store.insert("pending_edits", {k: v for k, v in asdict(edit).items() if k != "id"})
        return of_project(store, edit.project_id)[-1]


def of_project(store: Store, project_id: str | None) -> list[StoredEdit]:
    """Return the project's edits, the oldest first."""
    sql = "SELECT * FROM pending_edits WHERE project_id = ? ORDER BY id"
    return [StoredEdit(**dict(row)) for row in store.rows(sql, project_id)]


def pending(store: Store, project_id: str | None) -> StoredEdit | None:
    sql = "SELECT * FROM pending_edits WHERE project_id = ? AND state = 'pending'"
    return StoredEdit(**dict(row)) if (row := store.row(sql, project_id)) else None


def ended_by(store: Store, run_id: str) -> StoredEdit | None:
    row = store.row("SELECT * FROM pending_edits WHERE ended_by = ?", run_id)
    return StoredEdit(**dict(row)) if row else None


def set_comparison(store: Store, edit_id: int, comparison_id: int) -> None:
    store.update("pending_edits", {"id": edit_id}, comparison_id=comparison_id)


def end(store: Store, edit_id: int, state: EditState, run_id: str | None = None) -> None:
    """End the edit's trials, unless they have ended: a person may discard it during a night."""
    store.update("pending_edits", {"id": edit_id, "state": "pending"}, state=state, ended_by=run_id)
