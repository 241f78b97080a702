"""All spend, Tallow's and the user's own, summed for reports."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tallow.budget.usage import DEMO_MODEL, Usage
from tallow.store.database import Store

_IN_FOLDER = "(s.run_id IS NULL AND instr(s.folder || '/', ?) = 1)"
_TALLIES = """
SELECT date(quarter_hour * 900, 'unixepoch', 'localtime') AS day, model, s.id, agent,
    coalesce(runs.root, folder), coalesce(stories.key, ''), coalesce(stories.backlog, ''),
    s.run_id IS NULL, estimated, sum(requests),
    sum(t.input), sum(t.output), sum(t.cache_read), sum(t.cache_write)
FROM sessions AS s
CROSS JOIN tallies AS t ON t.session_id = s.id
LEFT JOIN runs ON runs.id = s.run_id
LEFT JOIN stories ON stories.id = s.story_id
WHERE {chosen} AND requests AND day >= ?
GROUP BY s.id, day, model
"""


@dataclass(frozen=True)
class Scope:
    """A project: the runs that have its id, and the user's sessions under its main work tree."""

    project_id: str | None
    root: Path


class Tally(NamedTuple):
    """One session's use of one model on one local day."""

    day: str
    model: str
    session_id: str
    agent: str
    folder: str
    story: str
    backlog: str
    is_own: bool
    estimated: bool
    requests: int
    usage: Usage


class OwnSession(NamedTuple):
    id: str
    agent: str
    latest_at: float
    usage: Usage

    @property
    def agents_id(self) -> str:
        """As the agent knows it."""
        return self.id.removeprefix(f"{self.agent}:")


def tallies(store: Store, scope: Scope | None, since_day: str) -> list[Tally]:
    if scope:
        sql = _TALLIES.format(chosen=f"(s.project_id = ? OR {_IN_FOLDER})")
        rows = store.rows(sql, scope.project_id, _prefix(scope.root), since_day)
    else:
        rows = store.rows(_TALLIES.format(chosen="model != ?"), DEMO_MODEL, since_day)
    return [Tally._make((*row[:-4], Usage(*row[-4:]))) for row in rows]


def own_sessions_since(store: Store, root: Path, since: float) -> list[OwnSession]:
    """The latest first."""
    sql = f"""SELECT id, agent, ended_at, input, output, cache_read, cache_write
              FROM sessions AS s INDEXED BY own_sessions
              WHERE ended_at >= ? AND {_IN_FOLDER} ORDER BY ended_at DESC"""
    rows = store.rows(sql, since, _prefix(root))
    found = [OwnSession._make((*row[:3], Usage(*row[3:]))) for row in rows]
    return [session for session in found if session.usage.raw]


def _prefix(root: Path) -> str:
    return f"{str(root).rstrip('/')}/"
