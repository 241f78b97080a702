"""What story runs leave that a harvest needs: their failures, and the sessions that they ran."""

from dataclasses import dataclass

from tallow.store.database import Store


@dataclass(frozen=True)
class StoryFailure:
    story_id: int
    key: str
    text: str
    ts: float
    message: str
    output: str


@dataclass(frozen=True)
class StorySession:
    id: str
    run_id: str
    folder: str


def failures(
    store: Store, project_id: str | None, since: float, until: float
) -> list[StoryFailure]:
    """Of attempts and reviews, oldest first."""
    sql = """SELECT story_id, key, text, ts, message,
                    coalesce(json_extract(fields, '$.output'), '') AS output
             FROM journal
             JOIN progress ON progress.run_id = journal.run_id
             JOIN stories ON stories.id = story_id AND key = json_extract(fields, '$.story')
             WHERE journal.project_id = ? AND kind IN ('attempt-failed', 'review-failed')
               AND ts > ? AND ts <= ?
             ORDER BY journal.id"""
    return [StoryFailure(**row) for row in store.rows(sql, project_id, since, until)]


def sessions_live_at(store: Store, project_id: str | None, instant: float) -> list[StorySession]:
    """With a second to spare, since agents round their times."""
    sql = """SELECT id, run_id, folder FROM sessions
             WHERE project_id = ?1 AND story_id NOT NULL
               AND started_at <= ?2 + 1 AND coalesce(ended_at, ?2) >= ?2 - 1"""
    return [StorySession(**row) for row in store.rows(sql, project_id, instant)]
