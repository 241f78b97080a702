"""Staged proposals, and the journal of their adoptions."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tallow.store.database import Row, Store
from tallow.store.runs import Run

AdoptionState = Literal["writing", "adopted", "undoing", "undone"]


@dataclass(frozen=True)
class AdoptedFile:
    path: Path
    """Relative to the project's root, when inside it."""
    created: bool
    before: str
    after: str


@dataclass(frozen=True)
class AdoptionRecord:
    id: int
    root: Path
    state: AdoptionState
    files: list[AdoptedFile]


def add(
    store: Store, run: Run, *, kind: str, name: str, path: Path, edits_json: str, confirmed: bool
) -> None:
    """Stage a proposal, unless the run did before: a resumed night must not revive one."""
    store.change(
        "INSERT INTO proposals (run_id, project_id, kind, name, path, edits, confirmed, state) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, 'pending') ON CONFLICT DO NOTHING",
        *(run.id, run.project_id, kind, name, str(path), edits_json, confirmed),
    )


def drop_pending(store: Store, run_id: str) -> None:
    store.change("DELETE FROM proposals WHERE run_id = ? AND state = 'pending'", run_id)


def pending(store: Store, project_id: str) -> list[Row]:
    """Return the pending proposals: the newest run's first, and then in the order staged."""
    return store.rows(
        "SELECT proposals.* FROM proposals JOIN runs ON runs.id = run_id "
        "WHERE proposals.project_id = ? AND proposals.state = 'pending' "
        "ORDER BY runs.rowid DESC, proposals.id",
        project_id,
    )


def discard(store: Store, proposal_id: int) -> None:
    store.update("proposals", {"id": proposal_id, "state": "pending"}, state="discarded")


def begin_adoption(store: Store, project_id: str, root: Path, files: Sequence[AdoptedFile]) -> int:
    with store.write():
        adoption = {"project_id": project_id, "root": str(root), "ts": time.time()}
        store.insert("adoptions", {**adoption, "state": "writing"})
        adoption_id = int(store.value("SELECT last_insert_rowid()"))
        for file in files:
            texts = {"created": file.created, "before": file.before, "after": file.after}
            store.insert(
                "adopted_files", {"adoption_id": adoption_id, "path": str(file.path), **texts}
            )
    return adoption_id


def finish_adoption(store: Store, adoption_id: int, proposal_ids: Sequence[int]) -> None:
    with store.write():
        store.update("adoptions", {"id": adoption_id}, state="adopted")
        for proposal_id in proposal_ids:
            store.update("proposals", {"id": proposal_id}, state="adopted", adoption_id=adoption_id)


def begin_undo(store: Store, adoption_id: int) -> None:
    store.update("adoptions", {"id": adoption_id}, state="undoing")


def finish_undo(store: Store, adoption_id: int) -> None:
    with store.write():
        store.update("adoptions", {"id": adoption_id}, state="undone")
        store.update("proposals", {"adoption_id": adoption_id}, state="pending", adoption_id=None)


def adoption_of(store: Store, run_id: str, name: str) -> int | None:
    """Return the id of the adoption that took a proposal, while it stands."""
    row = store.row("SELECT adoption_id FROM proposals WHERE run_id = ? AND name = ?", run_id, name)
    return row[0] if row else None


def latest_adoption(
    store: Store, project_id: str, adoption_id: int | None = None
) -> AdoptionRecord | None:
    """Return an adoption that has not been undone: by default one cut short, or else the newest."""
    sql = """SELECT * FROM adoptions
             WHERE project_id = ? AND state != 'undone' AND id = coalesce(?, id)
             ORDER BY state = 'adopted', id DESC LIMIT 1"""
    row = store.row(sql, project_id, adoption_id)
    if row is None:
        return None
    sql = "SELECT * FROM adopted_files WHERE adoption_id = ? ORDER BY rowid"
    files = [
        AdoptedFile(Path(file["path"]), bool(file["created"]), file["before"], file["after"])
        for file in store.rows(sql, row["id"])
    ]
    return AdoptionRecord(row["id"], Path(row["root"]), row["state"], files)
