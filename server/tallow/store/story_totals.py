"""What each story of a backlog has spent, in one query that never reads the ledger."""

from typing import NamedTuple

from tallow.budget.usage import Usage
from tallow.store.database import Store


class StoryTotal(NamedTuple):
    story_id: int
    raised_cap: int | None
    usage: Usage
    estimated: bool


def by_key(store: Store, project_id: str | None, backlog: str) -> dict[str, StoryTotal]:
    """Of the stories that have had a session."""
    sql = """SELECT key, stories.id, raised_cap, max(estimated),
                    sum(input), sum(output), sum(cache_read), sum(cache_write)
             FROM stories CROSS JOIN sessions ON story_id = stories.id
             WHERE stories.project_id = ? AND backlog = ? GROUP BY key"""
    return {
        key: StoryTotal(story_id, raised_cap, Usage(*counters), bool(estimated))
        for key, story_id, raised_cap, estimated, *counters in store.rows(sql, project_id, backlog)
    }
