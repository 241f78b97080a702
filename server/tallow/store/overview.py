"""Queries for a project's latest runs and stories, each with a bounded result."""

import json

from tallow.store import stories
from tallow.store.database import Store
from tallow.store.runs import RunKind
from tallow.store.stories import Progress


def recent_runs(store: Store, project_id: str | None, lane: RunKind, *, most: int) -> list[str]:
    """Return the ids of the latest runs of a lane, the newest first."""
    kinds = json.dumps([kind for kind in RunKind if kind.lane is lane])
    sql = """SELECT id FROM runs WHERE project_id = ? AND kind IN (SELECT value FROM json_each(?))
             ORDER BY rowid DESC LIMIT ?"""
    return [row["id"] for row in store.rows(sql, project_id, kinds, most)]


def phase_counts(store: Store, run_id: str) -> dict[str, int]:
    sql = "SELECT phase, count(*) FROM progress WHERE run_id = ? GROUP BY phase"
    return {row[0]: row[1] for row in store.rows(sql, run_id)}


def recent_progress(store: Store, run_id: str, most: int) -> list[Progress]:
    """Return the run's unfinished stories first, and then its newest."""
    sql = """SELECT story_id FROM progress WHERE run_id = ?
             ORDER BY phase IN ('done', 'deferred'), rowid DESC LIMIT ?"""
    return [stories.progress_of(store, run_id, row[0]) for row in store.rows(sql, run_id, most)]


def last_progress(
    store: Store, project_id: str | None, run_id: str | None, key: str | None
) -> Progress | None:
    """Return the story begun last, among those of this run or with this key if one is given."""
    sql = """SELECT run_id, story_id FROM progress CROSS JOIN stories ON stories.id = story_id
             WHERE project_id = ? AND run_id = coalesce(?, run_id) AND key = coalesce(?, key)
             ORDER BY progress.rowid DESC LIMIT 1"""
    row = store.row(sql, project_id, run_id, key)
    return stories.progress_of(store, *row) if row else None
