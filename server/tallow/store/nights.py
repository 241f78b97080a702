"""What nights store: their history, tasks and harvest checkpoint, and what a resume needs."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from tallow.store import journal
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import Run, State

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
    """Add the tasks to the archive, which keeps only the newest."""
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


def reply(store: Store, run_id: str, call_key: str) -> str | None:
    """Return the reply that this night has already paid for, if it has."""
    sql = "SELECT text FROM replies WHERE run_id = ? AND call_key = ?"
    text: str | None = store.value(sql, run_id, call_key)
    return text


def save_reply(
    store: Store, run_id: str, call_key: str, *, step: str, task_id: str, sample: int, text: str
) -> None:
    sql = "INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?, ?, ?)"
    store.change(sql, run_id, call_key, step, task_id, sample, text)


def forget_replies(store: Store, run_id: str) -> None:
    store.change("DELETE FROM replies WHERE run_id = ?", run_id)


def hold(store: Store, run_id: str, hold_id: str, tokens: int) -> None:
    store.insert("holds", {"id": hold_id, "run_id": run_id, "tokens": tokens})


def release(store: Store, hold_id: str) -> None:
    store.change("DELETE FROM holds WHERE id = ?", hold_id)


def held_tokens(store: Store, run_id: str) -> int:
    """Return the tokens reserved for calls. One never released may have been billed unseen."""
    return int(store.value("SELECT coalesce(sum(tokens), 0) FROM holds WHERE run_id = ?", run_id))


@dataclass(frozen=True)
class StoryFailure:
    story_id: int
    key: str
    text: str
    ts: float
    message: str
    output: str


def story_failures(
    store: Store, project_id: str | None, since: float, until: float
) -> list[StoryFailure]:
    """Return the failed attempts and reviews that a night can learn from, oldest first."""
    sql = """SELECT story_id, key, text, ts, message,
                    coalesce(json_extract(fields, '$.output'), '') AS output
             FROM journal
             JOIN progress ON progress.run_id = journal.run_id
             JOIN stories ON stories.id = story_id AND key = json_extract(fields, '$.story')
             WHERE journal.project_id = ? AND kind IN ('attempt-failed', 'review-failed')
               AND ts > ? AND ts <= ?
             ORDER BY journal.id"""
    return [StoryFailure(**row) for row in store.rows(sql, project_id, since, until)]


def was_cut_short(store: Store, run: Run) -> bool:
    """Return whether this is a finished night that skipped work for its budget."""
    if not (run.is_night and run.state is State.FINISHED):
        return False
    ends = [event for event in journal.of_run(store, run.id) if event.kind == EventKind.NIGHT_END]
    return bool(ends) and ends[-1].fields["budget_stopped"]
