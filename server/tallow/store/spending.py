"""Questions about when, and on which models, Tallow's own runs spent."""

from tallow.budget.usage import ModelUsage, Usage
from tallow.store.database import Store

_SINCE = """FROM ledger AS l CROSS JOIN sessions AS s ON s.id = l.session_id
            WHERE NOT l.own AND l.ts >= ?"""


def of_session(store: Store, session_id: str) -> list[ModelUsage]:
    sql = """SELECT model, input, output, cache_read, cache_write, requests FROM tallies
             WHERE session_id = ?"""
    rows = store.rows(sql, session_id)
    return [ModelUsage(model, Usage(*counters), count) for model, *counters, count in rows]


def recent_requests(store: Store, story_id: int, since: float) -> list[tuple[float, Usage]]:
    sql = f"""SELECT l.ts, l.input, l.output, l.cache_read, l.cache_write
              {_SINCE} AND s.story_id = ? ORDER BY l.ts"""
    return [(ts, Usage(*counters)) for ts, *counters in store.rows(sql, since, story_id)]


def settled_stories(store: Store, project_id: str | None, most: int) -> list[Usage]:
    """What each of the latest stories to be done or deferred cost, over all its runs."""
    sql = """SELECT sum(input), sum(output), sum(cache_read), sum(cache_write) FROM sessions
             WHERE stage != 'triage' AND story_id IN (
                 SELECT story_id FROM progress CROSS JOIN stories ON stories.id = story_id
                 WHERE project_id = ? AND phase IN ('done', 'deferred')
                 ORDER BY progress.rowid DESC LIMIT ?)
             GROUP BY story_id"""
    return [Usage(*row) for row in store.rows(sql, project_id, most)]
