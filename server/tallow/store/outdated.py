"""Sessions that an earlier release counted, and how their requests count once when read again.

It stored a request under the agent's id alone, so all of a relay's replies shared one row, and it
missed advisors. A run's session also got one row for the rest of the agent's closing totals.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple

from tallow.budget.usage import COUNTERS, NARROWED_BY, Request
from tallow.store import sessions
from tallow.store.database import Store

_OLD_ROW = """
SELECT rowid, session_id, own, input, cache_read, cache_write FROM ledger
WHERE request_id = ? AND source = ?
"""
_HOLDER = "SELECT rowid, own FROM ledger WHERE request_id = ? AND source = ?"
# Some agents have a row of the rest for each launch, whose number follows the session's id.
_IS_REST = "request_id BETWEEN ?1 AND ?1 || ';' AND source = ?2"
_TAKE_FROM_REST = f"""
UPDATE ledger
SET {", ".join(f"{name} = max(0, {name} - ?{n})" for n, name in enumerate(COUNTERS, 3))}
WHERE rowid = (SELECT min(rowid) FROM ledger WHERE {_IS_REST})
"""
_DROP_EMPTY_REST = f"DELETE FROM ledger WHERE {_IS_REST} AND {' + '.join(COUNTERS)} = 0"


def last_moment(store: Store) -> float:
    """Return a time after every request of these sessions, or 0 if there are none."""
    return float(store.value("SELECT max(until) FROM outdated_sessions") or 0)


def includes(store: Store, session_id: str, request: Request) -> bool:
    """Return whether the session is one of these, and the request may be from that time."""
    sql = "SELECT 1 FROM outdated_sessions WHERE id = ? AND until >= ?"
    return store.row(sql, session_id, request.timestamp or 0) is not None


def rename_row(store: Store, agents_session_id: str, request: Request) -> None:
    """Give the request its old row, if it has one. A row that no log claims stays as it is."""
    old_id, is_narrowed, _ = request.id.partition(NARROWED_BY)
    old = store.row(_OLD_ROW, old_id, request.source) if is_narrowed else None
    if old is None:
        return
    row, session_id, is_own, *prompt = old
    used = request.usage
    is_same = prompt == [used.input, used.cache_read, used.cache_write]
    if not is_same and session_id.removeprefix(f"{request.source}:") != agents_session_id:
        return
    if holder := store.row(_HOLDER, request.id, request.source):
        # A copy of the request was read first. A run's claim comes before the user's.
        keeps_old = holder["own"] and not is_own
        store.change("DELETE FROM ledger WHERE rowid = ?", holder[0] if keeps_old else row)
    # A row that a relay's replies shared has the highest counters of them all.
    counters = {} if is_same else dict(zip(COUNTERS, astuple(used), strict=True))
    store.update("ledger", {"rowid": row}, request_id=request.id, **counters)


@contextmanager
def recounting(store: Store, session_id: str, request: Request) -> Iterator[None]:
    """Ready a run's session for the request, and take what that adds out of the session's rest."""
    rest = f"unlogged:{session_id}", request.source
    if request.id.startswith(rest[0]) or not includes(store, session_id, request):
        yield
        return
    before = astuple(sessions.get(store, session_id).usage)
    rename_row(store, session_id, request)
    yield
    after = astuple(sessions.get(store, session_id).usage)
    store.change(_TAKE_FROM_REST, *rest, *(a - b for a, b in zip(after, before, strict=True)))
    store.change(_DROP_EMPTY_REST, *rest)
