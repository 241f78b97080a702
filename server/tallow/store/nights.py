"""What nights leave to later nights: their history, their tasks and the harvest checkpoint."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from tallow.store.database import Store

ARCHIVED_TASKS = 300


@dataclass(frozen=True)
class PastNight:
    run_id: str
    project_id: str
    number: int
    gate_action: str
    baseline_score: float | None
    candidate_score: float | None


def record(store: Store, night: PastNight) -> None:
    with store.write():
        store.change("DELETE FROM nights WHERE run_id = ?", night.run_id)
        store.insert("nights", asdict(night))


def history(store: Store, project_id: str | None) -> list[PastNight]:
    sql = "SELECT * FROM nights WHERE project_id = ? ORDER BY number"
    return [PastNight(**row) for row in store.rows(sql, project_id)]


def number_for(store: Store, project_id: str, run_id: str) -> int:
    past = history(store, project_id)
    return next((night.number for night in past if night.run_id == run_id), len(past) + 1)


def archive(store: Store, project_id: str, tasks: Sequence[dict[str, Any]]) -> None:
    """Keeps the newest."""
    with store.write():
        for task in tasks:
            sql = "INSERT OR REPLACE INTO task_archive VALUES (?, ?, ?)"
            store.change(sql, project_id, task["id"], json.dumps(task))
        sql = """DELETE FROM task_archive WHERE rowid IN (SELECT rowid FROM task_archive
                 WHERE project_id = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)"""
        store.change(sql, project_id, ARCHIVED_TASKS)


def archived(store: Store, project_id: str | None) -> list[dict[str, Any]]:
    sql = "SELECT task FROM task_archive WHERE project_id = ? ORDER BY rowid"
    return [json.loads(row["task"]) for row in store.rows(sql, project_id)]


def harvested_until(store: Store, project_id: str | None) -> float | None:
    until: float | None = store.value("SELECT until FROM harvests WHERE project_id = ?", project_id)
    return until


def advance_harvest(store: Store, project_id: str, until: float) -> None:
    sql = """INSERT INTO harvests VALUES (?, ?)
             ON CONFLICT DO UPDATE SET until = max(until, excluded.until)"""
    store.change(sql, project_id, until)
