"""Stored sessions. Every request is charged to one, and each carries its totals."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tallow.budget.usage import COUNTERS, Usage
from tallow.store.database import Row, Store

OWN_UNDER = "(s.run_id IS NULL AND instr(s.folder || '/', ?) = 1)"
"""The condition for the user's own sessions under a folder, which `as_prefix` must spell."""


@dataclass(frozen=True)
class Session:
    id: str
    project_id: str
    run_id: str
    story_id: int | None
    stage: str
    agent: str
    agent_settings: str
    """The agent's settings as JSON, so that finding its logs never depends on today's settings."""
    folder: str
    """Relative to the run's folder."""
    started_at: float
    ended_at: float | None = None
    outcome: str | None = None
    reply: str = ""
    cause: str = ""
    incomplete: bool = False
    """Whether the agent was cut off, so that a request may have been billed and never logged."""
    usage: Usage = field(default_factory=Usage)
    estimated: bool = False


class OwnSession(NamedTuple):
    """A session that the user ran by hand."""

    id: str
    agent: str
    latest_at: float
    usage: Usage

    @property
    def agents_id(self) -> str:
        """The session's id as its agent knows it."""
        return self.id.removeprefix(f"{self.agent}:")


def add(store: Store, session: Session) -> None:
    owners = ("project_id", "run_id", "story_id")
    columns = ("id", *owners, "stage", "agent", "agent_settings", "folder", "started_at")
    store.insert("sessions", {column: getattr(session, column) for column in columns})


def reopen(store: Store, session_id: str) -> None:
    store.update("sessions", {"id": session_id}, ended_at=None, outcome=None)


def end(
    store: Store, session_id: str, outcome: str, *, reply: str, cause: str, incomplete: bool
) -> None:
    sql = """UPDATE sessions SET ended_at = ?, outcome = ?, reply = ?, cause = ?,
             incomplete = max(incomplete, ?) WHERE id = ?"""
    store.change(sql, time.time(), outcome, reply, cause, incomplete, session_id)


def get(store: Store, session_id: str) -> Session:
    return _select(store, "id = ?", session_id)[0]


def of_run(store: Store, run_id: str) -> list[Session]:
    return _select(store, "run_id = ?", run_id)


def of_story(store: Store, story_id: int) -> list[Session]:
    return _select(store, "story_id = ?", story_id)


def unended_story_sessions(store: Store, project_id: str) -> list[Session]:
    return _select(store, "story_id NOT NULL AND ended_at IS NULL AND project_id = ?", project_id)


def unended_in_any_project(store: Store) -> list[Session]:
    """Return the sessions of stories and of trials that no worker has seen to their end."""
    is_a_trial = "id IN (SELECT session_id FROM trials WHERE state = 'open')"
    return [
        *_select(store, "story_id > 0 AND ended_at IS NULL"),
        *_select(store, f"{is_a_trial} AND ended_at IS NULL"),
    ]


def own_ids_since(store: Store, since: float) -> list[str]:
    sql = "SELECT id FROM sessions WHERE run_id IS NULL AND ended_at >= ?"
    return [row["id"] for row in store.rows(sql, since)]


def live_at(store: Store, project_id: str | None, instant: float) -> list[Session]:
    """Return the story sessions that were running then, give or take a second for rounding."""
    is_live = "started_at <= ?2 + 1 AND coalesce(ended_at, ?2) >= ?2 - 1"
    return _select(
        store, f"project_id = ?1 AND story_id NOT NULL AND {is_live}", project_id, instant
    )


def own_since(store: Store, root: Path, since: float) -> list[OwnSession]:
    """Return the user's sessions under `root` with a request after `since`, the latest first."""
    sql = f"""SELECT id, agent, ended_at, input, output, cache_read, cache_write
              FROM sessions AS s INDEXED BY own_sessions
              WHERE ended_at >= ? AND {OWN_UNDER} ORDER BY ended_at DESC"""
    rows = store.rows(sql, since, as_prefix(root))
    found = [OwnSession._make((*row[:3], Usage(*row[3:]))) for row in rows]
    return [session for session in found if session.usage.raw]


def as_prefix(root: Path) -> str:
    return f"{str(root).rstrip('/')}/"


def total_usage(sessions: Iterable[Session]) -> Usage:
    return sum((session.usage for session in sessions), Usage())


def _select(store: Store, condition: str, *parameters: object) -> list[Session]:
    rows = store.rows(f"SELECT * FROM sessions WHERE {condition} ORDER BY rowid", *parameters)
    return [_session(row) for row in rows]


def _session(row: Row) -> Session:
    columns = dict(row)
    usage = Usage(*map(columns.pop, COUNTERS))
    columns.update(incomplete=bool(row["incomplete"]), estimated=bool(row["estimated"]))
    return Session(**columns, usage=usage)
