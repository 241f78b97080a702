"""Bounded questions about a project's recent past."""

import time

from tallow.budget.usage import ModelUsage, Usage
from tallow.store import stories
from tallow.store.database import Store
from tallow.store.runs import Run, RunKind
from tallow.store.stories import Progress

# An agent's log may round a request's time down, or be read after the run has ended.
_SLACK_SECONDS = 60


def recent_runs(store: Store, project_id: str | None, *, nights: bool, most: int) -> list[str]:
    """Newest first."""
    sql = "SELECT id FROM runs WHERE project_id = ? AND (kind = ?) = ? ORDER BY rowid DESC LIMIT ?"
    return [row["id"] for row in store.rows(sql, project_id, RunKind.NIGHT, nights, most)]


def phase_counts(store: Store, run_id: str) -> dict[str, int]:
    sql = "SELECT phase, count(*) FROM progress WHERE run_id = ? GROUP BY phase"
    return {row[0]: row[1] for row in store.rows(sql, run_id)}


def recent_progress(store: Store, run_id: str, most: int) -> list[Progress]:
    """Stories in hand first, then the newest."""
    sql = """SELECT story_id FROM progress WHERE run_id = ?
             ORDER BY phase IN ('done', 'deferred'), rowid DESC LIMIT ?"""
    return [stories.progress_of(store, run_id, row[0]) for row in store.rows(sql, run_id, most)]


def last_progress(
    store: Store, project_id: str | None, run_id: str | None, key: str | None
) -> Progress | None:
    """Of the story begun last, or last of those with this run or this key."""
    sql = """SELECT run_id, story_id FROM progress CROSS JOIN stories ON stories.id = story_id
             WHERE project_id = ? AND run_id = coalesce(?, run_id) AND key = coalesce(?, key)
             ORDER BY progress.rowid DESC LIMIT 1"""
    row = store.row(sql, project_id, run_id, key)
    return stories.progress_of(store, *row) if row else None


def spend_over_time(store: Store, run: Run, most: int) -> list[tuple[float, Usage]]:
    """The run's requests, summed in at most `most` spans of time, each with its last moment."""
    sql = """SELECT (max(quarter_hour) + 1) * 900 FROM sessions AS s
             CROSS JOIN tallies ON session_id = s.id WHERE run_id = ?"""
    until = min(store.value(sql, run.id) or 0, run.ended_at or time.time())
    span_seconds = max(until - run.started_at, 1) / most
    sql = """SELECT max(l.ts), sum(l.input), sum(l.output), sum(l.cache_read), sum(l.cache_write),
                    max(0, min(?, CAST((l.ts - ?) / ? AS INTEGER))) AS span
             FROM ledger AS l CROSS JOIN sessions AS s ON s.id = l.session_id
             WHERE NOT l.own AND l.ts BETWEEN ? AND ? AND s.run_id = ?
             GROUP BY span ORDER BY span"""
    window = run.started_at - _SLACK_SECONDS, until + _SLACK_SECONDS
    rows = store.rows(sql, most - 1, run.started_at, span_seconds, *window, run.id)
    return [(row[0], Usage(*row[1:5])) for row in rows]


def spend_by_stage(store: Store, run_id: str) -> list[tuple[str, str, ModelUsage]]:
    """The story's key, which is empty in a night, the stage, and what one model was asked."""
    sql = """SELECT coalesce(key, ''), stage, model, sum(requests),
                    sum(t.input), sum(t.output), sum(t.cache_read), sum(t.cache_write)
             FROM sessions AS s CROSS JOIN tallies AS t ON t.session_id = s.id
             LEFT JOIN stories ON stories.id = story_id
             WHERE run_id = ? GROUP BY s.id, model ORDER BY s.rowid"""
    rows = store.rows(sql, run_id)
    return [
        (key, stage, ModelUsage(model, Usage(*used), n)) for key, stage, model, n, *used in rows
    ]
