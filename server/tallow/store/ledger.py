"""The ledger has one row for each model request, of Tallow's runs or of the user's own sessions.

An own session has no run. Its `folder` is its repository, and `ended_at` its latest request.
"""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tallow.budget.usage import COUNTERS, Request, Usage
from tallow.store import outdated, spend
from tallow.store.database import Store

# A later report of a request may say more of it, so each of these keeps its maximum.
_TERMS = ("provider", "fast", "us_only", "cache_write_1h", "web_searches", "own_usd")
_RISING = (*COUNTERS, *_TERMS)
_COLUMNS = f"source, request_id, session_id, ts, model, {', '.join(_RISING)}, estimated"
_KEEP_HIGHEST = f"""
ON CONFLICT DO UPDATE SET
    model = iif(model = '', excluded.model, model),
    {", ".join(f"{name} = max({name}, excluded.{name})" for name in _RISING)}
"""
_RECORD = f"INSERT INTO ledger ({_COLUMNS}) VALUES (?{', ?' * _COLUMNS.count(',')}) {_KEEP_HIGHEST}"
_QUOTES = """
INSERT INTO quotes VALUES {} ON CONFLICT DO UPDATE SET
    usd = excluded.usd, relative_cost = excluded.relative_cost
WHERE excluded.relative_cost >= relative_cost
"""
# The caps read totals that know no sessions, so the run and the day get the run's sum.
_QUOTE_FOR_CAPS = """
INSERT OR REPLACE INTO quotes
SELECT coalesce(column1, run_id), quoted_model, sum(usd), sum(relative_cost)
FROM sessions CROSS JOIN quotes ON owner = id, (VALUES (NULL), ('day'))
WHERE run_id = (SELECT run_id FROM sessions WHERE id = ?) AND quoted_model = ? GROUP BY column1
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
INSERT INTO ledger ({_COLUMNS}, own) SELECT *, FALSE, TRUE FROM (VALUES {{}}) WHERE TRUE
{_KEEP_HIGHEST}
WHERE own AND ({" OR ".join(f"{name} < excluded.{name}" for name in _RISING)})
"""


def record(store: Store, session_id: str, request: Request) -> None:
    """Charge the request to the session. If it was seen before, keep each counter's maximum.

    It stays with its first session, unless the indexer had taken it for the user's own.
    """
    with store.write():
        if (quote := _quote(session_id, request)) is not None:
            store.insert_many(_QUOTES, [quote])
            store.rows(_QUOTE_FOR_CAPS, session_id, request.model)
            return
        with outdated.recounting(store, session_id, request):
            if indexed := store.rows(_RECLAIM, request.source, request.id):
                _upsert(store, session_id, replace(request, usage=Usage(*indexed[0])))
            _upsert(store, session_id, request)


def _upsert(store: Store, session_id: str, request: Request) -> None:
    identity = request.source, request.id, session_id, _charged_at(store, request.timestamp)
    store.rows(_RECORD, *identity, *_billed(request), request.estimated)


def _billed(request: Request) -> tuple[object, ...]:
    """Return the request's model, and its values for the columns in `_RISING`."""
    used = request.usage
    counters = used.input, used.output, used.cache_read, used.cache_write
    provider, fast, us_only, for_an_hour, searches, cost = request.terms
    # SQLite takes an int several times faster than a bool.
    extras = provider, int(fast), int(us_only), for_an_hour, searches, cost.usd if cost else 0
    return (request.model, *counters, *extras)


def _quote(session_id: str, request: Request) -> tuple[object, ...] | None:
    """Return the row for `quotes`, if this is no request but an agent's running total."""
    if (cost := request.terms.own_cost) and cost.so_far:
        return session_id, request.model, cost.usd, cost.so_far.relative_cost
    return None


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
    has_usage: bool = False
    context: str = ""


@dataclass
class Batch:
    """What the indexer writes in one short transaction."""

    sessions: list[Sequence[object]] = field(default_factory=list)
    requests: list[Sequence[object]] = field(default_factory=list)
    quotes: list[Sequence[object]] = field(default_factory=list)
    bookmarks: dict[str, Bookmark] = field(default_factory=dict)
    outdated_until: float = 0
    """The time until which an earlier release may have counted a request."""
    outdated: list[tuple[str, Request]] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)

    def add(self, session_id: str, folder: str, requests: list[Request], written_at: float) -> None:
        """Add the requests. `written_at` dates any that has no time, or an impossible one."""
        agent, times = requests[0].source, []
        key = f"{agent}:{session_id}"
        for each in requests:
            if each.terms.own_cost and (quote := _quote(key, each)):
                self.quotes.append(quote)
                continue
            ts = each.timestamp
            times.append(ts := ts if ts and 0 < ts < written_at + 86_400 else written_at)
            if self.outdated_until and (each.timestamp or 0) <= self.outdated_until:
                self.outdated.append((session_id, each))
            self.requests.append((agent, each.id, key, ts, *_billed(each)))
        if times:
            self.sessions.append((key, agent, folder, min(times), max(times), "own", "{}"))

    def followed_by(self, later: "Batch") -> "Batch":
        return Batch(
            self.sessions + later.sessions,
            self.requests + later.requests,
            self.quotes + later.quotes,
            self.bookmarks | later.bookmarks,
            self.outdated_until,
            self.outdated + later.outdated,
            self.unreadable | later.unreadable,
        )

    @property
    def size(self) -> int:
        return len(self.requests) + len(self.bookmarks)


def write_batch(store: Store, batch: Batch) -> None:
    marks = [(os.fsencode(path), *mark) for path, mark in batch.bookmarks.items()]
    with store.write():
        for session_id, request in batch.outdated:
            if outdated.includes(store, session_id, request):
                # Only a run's session is stored under the very id that its log has.
                record(store, session_id, request)
            else:
                outdated.rename_row(store, session_id, request)
        store.insert_many(_OWN_SESSIONS, batch.sessions)
        store.insert_many(_OWN_REQUESTS, batch.requests)
        store.insert_many(_QUOTES, batch.quotes)
        store.insert_many("INSERT OR REPLACE INTO bookmarks VALUES {}", marks)


def bookmark(store: Store, path: str) -> Bookmark:
    row = store.row("SELECT * FROM bookmarks WHERE path = ?", os.fsencode(path))
    return Bookmark(*row[1:]) if row else Bookmark()


def stamps(store: Store, paths: Sequence[str]) -> dict[str, str]:
    """Return the stamp in each of these logs' bookmarks, by its path."""
    sql = f"SELECT path, stamp FROM bookmarks WHERE path IN ({','.join('?' * len(paths))})"
    return {os.fsdecode(path): stamp for path, stamp in store.rows(sql, *map(os.fsencode, paths))}


def skipped_lines(store: Store) -> dict[str, int]:
    """Return how many lines of each log could not be read, the worst log first."""
    sql = "SELECT path, skipped + torn AS lines FROM bookmarks WHERE lines ORDER BY lines DESC"
    return {os.fsdecode(path): lines for path, lines in store.rows(sql)}


def logs_without_usage(store: Store) -> dict[str, str]:
    """Return the folder of each log that has given no tokens, by the log's path."""
    rows = store.rows("SELECT path, folder FROM bookmarks WHERE NOT has_usage")
    return {os.fsdecode(path): folder for path, folder in rows}
