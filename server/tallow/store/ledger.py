"""The ledger has one row for each model request, of Tallow's runs or of the user's own sessions.

An own session has no run. Its `folder` is its repository, and `ended_at` its latest request.
"""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tallow.budget.usage import Request, Usage
from tallow.store import spend
from tallow.store.database import Store

_KEEP_HIGHEST = """
ON CONFLICT DO UPDATE SET
    input = max(input, excluded.input),
    output = max(output, excluded.output),
    cache_read = max(cache_read, excluded.cache_read),
    cache_write = max(cache_write, excluded.cache_write)
"""
_RECORD = f"""
INSERT INTO ledger
    (source, request_id, session_id, ts, model, input, output, cache_read, cache_write, estimated)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
{_KEEP_HIGHEST}
"""
_RECLAIM = """
DELETE FROM ledger WHERE source = ? AND request_id = ? AND own
RETURNING input, output, cache_read, cache_write
"""
_OWN_SESSIONS = """
INSERT INTO sessions (id, agent, folder, started_at, ended_at, stage, agent_settings) VALUES {}
ON CONFLICT DO UPDATE SET
    folder = iif(folder = '', excluded.folder, folder),
    started_at = min(started_at, excluded.started_at),
    ended_at = max(ended_at, excluded.ended_at)
"""
# A request that a run has counted is the run's, and is left exactly as it is.
_OWN_REQUESTS = f"""
INSERT INTO ledger (
    source, request_id, session_id, ts, model, input, output, cache_read, cache_write,
    estimated, own
) SELECT *, FALSE, TRUE FROM (VALUES {{}}) WHERE TRUE
{_KEEP_HIGHEST}
WHERE own AND (
    output < excluded.output OR input < excluded.input
    OR cache_read < excluded.cache_read OR cache_write < excluded.cache_write
)
"""


def record(store: Store, session_id: str, request: Request) -> None:
    """Charge the request to the session. If it was seen before, keep each counter's maximum.

    It stays with its first session, unless the indexer had taken it for the user's own.
    """
    with store.write():
        if indexed := store.rows(_RECLAIM, request.source, request.id):
            _upsert(store, session_id, replace(request, usage=Usage(*indexed[0])))
        _upsert(store, session_id, request)


def _upsert(store: Store, session_id: str, request: Request) -> None:
    ts, usage = _charged_at(store, request.timestamp), request.usage
    identity = request.source, request.id, session_id, ts, request.model
    counters = usage.input, usage.output, usage.cache_read, usage.cache_write
    store.rows(_RECORD, *identity, *counters, request.estimated)


def _charged_at(store: Store, timestamp: float | None) -> float:
    """Return the request's time, moved into today if a wrong clock would put it in another day."""
    now = time.time()
    moment = min(timestamp or now, now)
    if time.localtime(moment)[:3] != time.localtime(now)[:3]:
        return moment
    return max(moment, time.mktime(spend.today(store).timetuple()))


def recorded(store: Store, request: Request) -> Usage:
    """Return how much of this request is already charged to a run."""
    sql = """SELECT input, output, cache_read, cache_write FROM ledger
             WHERE request_id = ? AND source = ? AND NOT own"""
    return Usage(*store.row(sql, request.id, request.source) or ())


class Bookmark(NamedTuple):
    """How far the indexer has read one of the user's own logs."""

    stamp: str = ""
    """The file's stamp when it was read to its end. It is not opened again until that changes."""
    position: int = 0
    checksum: int = 0
    skipped: int = 0
    torn: bool = False
    session_id: str = ""
    folder: str = ""


@dataclass
class Batch:
    """What the indexer writes in one short transaction."""

    sessions: list[Sequence[object]] = field(default_factory=list)
    requests: list[Sequence[object]] = field(default_factory=list)
    bookmarks: dict[str, Bookmark] = field(default_factory=dict)

    def add(self, session_id: str, folder: str, requests: list[Request], written_at: float) -> None:
        """Add the requests. `written_at` dates any that has no time, or an impossible one."""
        agent, times = requests[0].source, []
        key = f"{agent}:{session_id}"
        for each in requests:
            ts, used = each.timestamp, each.usage
            times.append(ts := ts if ts and 0 < ts < written_at + 86_400 else written_at)
            counters = used.input, used.output, used.cache_read, used.cache_write
            self.requests.append((agent, each.id, key, ts, each.model, *counters))
        self.sessions.append((key, agent, folder, min(times), max(times), "own", "{}"))

    @property
    def size(self) -> int:
        return len(self.requests) + len(self.bookmarks)


def write_batch(store: Store, batch: Batch) -> None:
    marks = [(os.fsencode(path), *mark) for path, mark in batch.bookmarks.items()]
    with store.write():
        store.insert_many(_OWN_SESSIONS, batch.sessions)
        store.insert_many(_OWN_REQUESTS, batch.requests)
        store.insert_many("INSERT OR REPLACE INTO bookmarks VALUES {}", marks)


def bookmark(store: Store, path: str) -> Bookmark:
    row = store.row("SELECT * FROM bookmarks WHERE path = ?", os.fsencode(path))
    return Bookmark(*row[1:]) if row else Bookmark()


def skipped_lines(store: Store) -> dict[str, int]:
    """Return how many lines of each log could not be read, the worst log first."""
    sql = "SELECT path, skipped + torn AS lines FROM bookmarks WHERE lines ORDER BY lines DESC"
    return {os.fsdecode(path): lines for path, lines in store.rows(sql)}
