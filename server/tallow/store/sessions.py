"""Sessions: the unit that requests are charged to."""

import time
from dataclasses import dataclass, field

from tallow.budget.usage import Usage
from tallow.store.database import Row, Store


@dataclass(frozen=True)
class Session:
    id: str
    project_id: str
    run_id: str
    story_id: int | None
    stage: str
    agent: str
    agent_settings: str
    """As JSON, since finding a dead session's logs must not depend on today's settings."""
    folder: str
    """Relative to the run's folder."""
    started_at: float
    ended_at: float | None = None
    outcome: str | None = None
    reply: str = ""
    cause: str = ""
    incomplete: bool = False
    """The agent was cut off, so a request in flight may have been billed and never logged."""
    usage: Usage = field(default_factory=Usage)
    estimated: bool = False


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


def spent_in_run(store: Store, run_id: str) -> tuple[Usage, bool]:
    """The usage, and whether any of it is estimated."""
    sql = """SELECT total(input), total(output), total(cache_read), total(cache_write),
                    total(estimated) FROM sessions WHERE run_id = ?"""
    *counters, estimated = map(int, store.rows(sql, run_id)[0])
    return Usage(*counters), bool(estimated)


def total_usage(sessions: list[Session]) -> Usage:
    return sum((session.usage for session in sessions), Usage())


def _select(store: Store, condition: str, *parameters: object) -> list[Session]:
    rows = store.rows(f"SELECT * FROM sessions WHERE {condition} ORDER BY rowid", *parameters)
    return [_session(row) for row in rows]


def _session(row: Row) -> Session:
    return Session(
        id=row["id"],
        project_id=row["project_id"],
        run_id=row["run_id"],
        story_id=row["story_id"],
        stage=row["stage"],
        agent=row["agent"],
        agent_settings=row["agent_settings"],
        folder=row["folder"],
        started_at=row["started_at"],
        ended_at=row["ended_at"],
        outcome=row["outcome"],
        reply=row["reply"],
        cause=row["cause"],
        incomplete=bool(row["incomplete"]),
        usage=Usage(row["input"], row["output"], row["cache_read"], row["cache_write"]),
        estimated=bool(row["estimated"]),
    )
