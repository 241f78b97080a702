"""Bounded questions about a project's recent past."""

from tallow.store import stories
from tallow.store.database import Store
from tallow.store.stories import Progress


def last_progress(
    store: Store, project_id: str | None, run_id: str | None, key: str | None
) -> Progress | None:
    """Of the story begun last, or last of those with this run or this key."""
    sql = """SELECT run_id, story_id FROM progress CROSS JOIN stories ON stories.id = story_id
             WHERE project_id = ? AND run_id = coalesce(?, run_id) AND key = coalesce(?, key)
             ORDER BY progress.rowid DESC LIMIT 1"""
    row = store.row(sql, project_id, run_id, key)
    return stories.progress_of(store, *row) if row else None
