"""Stored comparisons of two set-ups, and their trials. A trial's id is its session's."""

import time
from dataclasses import dataclass
from typing import Literal

from tallow.store.database import Row, Store

STAGE = "trial"
"""The stage of a trial's session."""
ArmName = Literal["old", "new"]
TrialState = Literal["open", "passed", "failed", "void"]


@dataclass(frozen=True)
class Trial:
    session_id: str
    comparison_id: int
    task: int
    """The task's place in the comparison's order, from 0."""
    pair: int
    arm: ArmName
    state: TrialState = "open"
    """An open trial is at work, or waits for its score. A void one is no evidence."""
    reason: str = ""
    """Why it failed, or is void."""
    tokens: int | None = None
    """Its weighted tokens, or None if its agent did not report them."""
    usd: float | None = None
    opened_skill: bool | None = None
    """Whether its agent opened a skill that the arms differ in. None if that is unknown."""
    run_id: str = ""
    closing_words: str = ""

    @property
    def is_scored(self) -> bool:
        return self.state in ("passed", "failed")


def add_comparison(store: Store, project_id: str, digest: str, frozen_json: str) -> None:
    """Store a comparison, unless the project has one with this digest."""
    sql = """INSERT INTO comparisons (project_id, digest, frozen, created_at) VALUES (?, ?, ?, ?)
             ON CONFLICT DO NOTHING"""
    store.change(sql, project_id, digest, frozen_json, time.time())


def comparison_id(store: Store, project_id: str | None, digest: str) -> int | None:
    sql = "SELECT id FROM comparisons WHERE project_id = ? AND digest = ?"
    found: int | None = store.value(sql, project_id, digest)
    return found


def comparison(store: Store, comparison_id: int) -> Row:
    return store.rows("SELECT * FROM comparisons WHERE id = ?", comparison_id)[0]


def add(store: Store, trial: Trial) -> None:
    columns = ("session_id", "comparison_id", "task", "pair", "arm", "state")
    store.insert("trials", {column: getattr(trial, column) for column in columns})


def save(store: Store, trial: Trial) -> None:
    columns = ("state", "reason", "tokens", "usd", "opened_skill")
    values = {column: getattr(trial, column) for column in columns}
    store.update("trials", {"session_id": trial.session_id}, **values)


def of_comparison(store: Store, comparison_id: int) -> list[Trial]:
    """Return the comparison's trials, void ones included, in the order that they began."""
    return _select(store, "comparison_id = ? ORDER BY trials.rowid", comparison_id)


def open_ids(store: Store) -> list[str]:
    return [row[0] for row in store.rows("SELECT session_id FROM trials WHERE state = 'open'")]


def count_scored(store: Store, comparison_id: int) -> int:
    sql = "SELECT count(*) FROM trials WHERE comparison_id = ? AND state IN ('passed', 'failed')"
    return int(store.value(sql, comparison_id))


def latest_by_agent(
    store: Store, project_id: str | None, agent_json: str, most: int
) -> list[Trial]:
    """Return the project's latest trials by an agent with these settings, if tokens are known."""
    where = """project_id = ? AND agent_settings = ? AND tokens NOT NULL AND state != 'void'
               ORDER BY trials.rowid DESC LIMIT ?"""
    return _select(store, where, project_id, agent_json, most)


def latest_failures(store: Store, project_id: str, agent_json: str, most: int = 200) -> list[Trial]:
    """Return the project's latest failed trials by an agent with these settings."""
    where = """project_id = ? AND agent_settings = ? AND state = 'failed'
               ORDER BY trials.rowid DESC LIMIT ?"""
    return _select(store, where, project_id, agent_json, most)


def _select(store: Store, where: str, *parameters: object) -> list[Trial]:
    sql = f"""SELECT trials.*, run_id, reply AS closing_words
              FROM trials CROSS JOIN sessions ON sessions.id = session_id WHERE {where}"""
    return [*map(_trial, store.rows(sql, *parameters))]


def _trial(row: Row) -> Trial:
    columns = dict(row)
    if row["opened_skill"] is not None:
        columns["opened_skill"] = bool(row["opened_skill"])
    return Trial(**columns)
