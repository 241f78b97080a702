"""One row a model request."""

import time
from dataclasses import replace

from tallow.budget.usage import Request, Usage
from tallow.store import totals
from tallow.store.database import Store

_RECORD = """
INSERT INTO ledger
    (source, request_id, session_id, ts, model, input, output, cache_read, cache_write, estimated)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET
    input = max(input, excluded.input),
    output = max(output, excluded.output),
    cache_read = max(cache_read, excluded.cache_read),
    cache_write = max(cache_write, excluded.cache_write)
"""
_RECLAIM = """
DELETE FROM ledger WHERE source = ? AND request_id = ? AND own
RETURNING input, output, cache_read, cache_write
"""


def record(store: Store, session_id: str, request: Request) -> None:
    """A request seen before stays with its first session, and keeps each counter's maximum.

    One that the indexer read first, and took for the user's own, comes to this session.
    """
    with store.write():
        if indexed := store.rows(_RECLAIM, request.source, request.id):
            _upsert(store, session_id, replace(request, usage=Usage(*indexed[0])))
        _upsert(store, session_id, request)


def _upsert(store: Store, session_id: str, request: Request) -> None:
    usage = request.usage
    store.rows(
        _RECORD,
        request.source,
        request.id,
        session_id,
        _charged_at(store, request.timestamp),
        request.model,
        usage.input,
        usage.output,
        usage.cache_read,
        usage.cache_write,
        request.estimated,
    )


def _charged_at(store: Store, timestamp: float | None) -> float:
    """Return the request's time, moved into today if a wrong clock would put it in another day."""
    now = time.time()
    moment = min(timestamp or now, now)
    if time.localtime(moment)[:3] != time.localtime(now)[:3]:
        return moment
    return max(moment, time.mktime(totals.today(store).timetuple()))


def recorded(store: Store, request: Request) -> Usage:
    """Return how much of this request is already charged to a run."""
    sql = """SELECT input, output, cache_read, cache_write FROM ledger
             WHERE request_id = ? AND source = ? AND NOT own"""
    return Usage(*store.row(sql, request.id, request.source) or ())
