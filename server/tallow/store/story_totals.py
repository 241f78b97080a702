"""What each story has spent, summed without reading the ledger or building each session."""

from typing import NamedTuple

from tallow.budget.usage import Usage
from tallow.store.database import Store


class StoryTotal(NamedTuple):
    key: str
    story_id: int
    raised_cap: int | None
    estimated: int
    input: int
    output: int
    cache_read: int
    cache_write: int

    @property
    def usage(self) -> Usage:
        return Usage(self.input, self.output, self.cache_read, self.cache_write)


def by_key(store: Store, project_id: str | None, backlog: str) -> dict[str, StoryTotal]:
    """Of the stories that have had a session."""
    sql = """SELECT key, stories.id, raised_cap, max(estimated),
                    sum(input), sum(output), sum(cache_read), sum(cache_write)
             FROM stories CROSS JOIN sessions ON story_id = stories.id
             WHERE stories.project_id = ? AND backlog = ? GROUP BY key"""
    return {row[0]: StoryTotal._make(row) for row in store.rows(sql, project_id, backlog)}
