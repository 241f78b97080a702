"""One row a model request."""

import time
from dataclasses import replace

from tallow.budget.usage import DEMO_MODEL, Request, Usage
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
        request.timestamp or time.time(),
        request.model,
        usage.input,
        usage.output,
        usage.cache_read,
        usage.cache_write,
        request.estimated,
    )


def spent_by_runs_since(store: Store, since: float) -> tuple[Usage, bool]:
    """The usage, and whether any of it is estimated."""
    sql = """SELECT total(l.input), total(l.output), total(l.cache_read), total(l.cache_write),
                    total(l.estimated)
             FROM ledger AS l WHERE l.ts >= ? AND NOT own AND model != ?"""
    *counters, estimated = map(int, store.rows(sql, since, DEMO_MODEL)[0])
    return Usage(*counters), bool(estimated)
