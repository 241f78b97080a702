"""OpenCode's databases, one for each release channel.

Version 1 has sessions, their messages, and the messages' parts, with a part for each finished step.
Version 2 has tables of its own, with a message for each step that it rewrites as the step goes on.
"""

import json
import sqlite3
import time
import zlib
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from tallow.agents.logs import (
    AgentLogs,
    Log,
    Origin,
    Place,
    Reading,
    folder_entries,
)
from tallow.agents.opencode import PROFILE
from tallow.agents.records import UNREADABLE, Count, Usd, decode_line
from tallow.budget.usage import OwnCost, Request, Terms, Usage

_ROWS_OF_FAMILY = """
WITH RECURSIVE family(id) AS (
    SELECT ? UNION SELECT s.id FROM {sessions} AS s JOIN family ON s.parent_id = family.id
)
SELECT id, time_updated FROM {rows} WHERE session_id IN family
"""
_ROOT_SESSION = """
WITH RECURSIVE line(id) AS (
    SELECT ? UNION SELECT parent_id FROM {sessions} JOIN line USING (id) WHERE parent_id NOT NULL
)
SELECT id, directory FROM {sessions} WHERE id IN line ORDER BY parent_id NOT NULL LIMIT 1
"""
_NEXT_PARTS = "SELECT rowid, id, session_id FROM part WHERE rowid > ? ORDER BY rowid LIMIT ?"
_CHANGED_MESSAGES = """
SELECT rowid, id, session_id, time_updated FROM session_message
WHERE rowid > ? OR time_updated >= ? ORDER BY rowid
"""
# A fork copies its parent's messages under new ids, and they keep their times.
_FINISHED_PARTS = """
SELECT part.id, CAST(part.data AS BLOB), part.time_created,
    iif(json_valid(message.data), json_extract(message.data, '$.modelID'), ''),
    iif(json_valid(message.data), json_extract(message.data, '$.providerID'), '')
FROM part
JOIN message ON message.id = part.message_id
JOIN session ON session.id = part.session_id
WHERE part.id IN (SELECT value FROM json_each(?))
  AND iif(json_valid(part.data), json_extract(part.data, '$.type') = 'step-finish', TRUE)
  AND message.time_created >= session.time_created
ORDER BY part.time_created
"""
_FINISHED_MESSAGES = """
SELECT m.id, CAST(m.data AS BLOB), m.time_created,
    iif(json_valid(m.data), json_extract(m.data, '$.model.id'), ''),
    iif(json_valid(m.data), json_extract(m.data, '$.model.providerID'), '')
FROM session_message AS m JOIN session_v2 AS s ON s.id = m.session_id
WHERE m.id IN (SELECT value FROM json_each(?))
  AND iif(json_valid(m.data), json_extract(m.data, '$.tokens') NOT NULL, TRUE)
  AND m.time_created >= s.time_created
"""
_NOT_MIGRATED = """
AND NOT EXISTS (SELECT 1 FROM part WHERE message_id = m.id
    AND iif(json_valid(data), json_extract(data, '$.type') = 'step-finish', FALSE))
"""
_ROWS_AT_ONCE = 2000
# With several writers, a row may be committed after one that has a later time.
_LATE_MS = 60_000


class _Tables(NamedTuple):
    """Where one version of OpenCode keeps its sessions and steps."""

    sessions: str
    rows: str
    finished_steps: str
    """The query for the steps among some rows, whose ids it takes as JSON."""


_VERSION_1 = _Tables("session", "part", _FINISHED_PARTS)
_VERSION_2 = _Tables("session_v2", "session_message", _FINISHED_MESSAGES)


class OpenCodeLogs(AgentLogs):
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment

    def find(self, roots: Sequence[Path]) -> Iterator[Log]:
        for database in databases(self._environment):
            yield Log(PROFILE.name, str(database.absolute()), is_database=True)

    def watched_paths(self, roots: Sequence[Path]) -> list[str]:
        return [log.path for log in self.find(roots)]

    @staticmethod
    def scan(log: Log, place: Place) -> Iterator[Reading]:
        with connect(Path(log.path)) as connection:
            for tables in _tables_in(connection):
                scan = _scan_parts if tables is _VERSION_1 else _scan_messages
                for reading in scan(connection, tables, place):
                    place = reading.place
                    yield reading
        yield Reading([], None, place)


LOGS = OpenCodeLogs


class SessionReader:
    """A reader of one session and its subagents' sessions, in whichever database they are."""

    def __init__(self, databases: Sequence[Path], session_id: str) -> None:
        self._databases = databases
        self._session_id = session_id
        self._versions: dict[tuple[Path, str], dict[str, int]] = {}

    @property
    def last_change(self) -> float:
        times = (max(rows.values(), default=0) for rows in self._versions.values())
        return max(times, default=0) / 1000

    def read(self) -> list[Request] | None:
        """Return the requests among the rows that changed, or None if none did."""
        found: list[list[Request]] = []
        for database in self._databases:
            # It may not be there yet, or be in a migration. The next look finds the same rows.
            with suppress(OSError), connect(database) as connection:
                found += self._changes(database, connection)
        return [request for requests in found for request in requests] if found else None

    def _changes(self, database: Path, connection: sqlite3.Connection) -> Iterator[list[Request]]:
        for tables in _tables_in(connection):
            family = _ROWS_OF_FAMILY.format_map(tables._asdict())
            versions = dict(connection.execute(family, [self._session_id]))
            before = self._versions.get((database, tables.rows), {})
            if changed := [row for row, _ in versions.items() - before.items()]:
                yield list(filter(None, _steps_in(connection, tables, changed)))
            self._versions[database, tables.rows] = versions


def databases(environment: Mapping[str, str], cwd: Path = Path()) -> list[Path]:
    """Return the usual database, which need not exist, and those of other release channels."""
    data = cwd / (environment.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "opencode"
    if chosen := environment.get("OPENCODE_DB"):
        return [data / chosen]
    names = sorted(entry.name for entry in folder_entries(str(data)))
    channels = (name for name in names if name.startswith("opencode-") and name.endswith(".db"))
    return [data / name for name in ("opencode.db", *channels)]


@contextmanager
def connect(database: Path) -> Iterator[sqlite3.Connection]:
    """Open the database for reading. Its errors are raised as OSError, like any other log's."""
    address = f"{database.absolute().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            # By default one text that is not UTF-8 would fail the whole query.
            connection.text_factory = lambda text: text.decode(errors="replace")
            yield connection
    except sqlite3.Error as error:
        raise OSError(str(error)) from error


def table_names(connection: sqlite3.Connection) -> set[str]:
    return {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}


def _tables_in(connection: sqlite3.Connection) -> list[_Tables]:
    """Return the versions that the database has. A session that was migrated is in both."""
    names = table_names(connection)
    found = [each for each in (_VERSION_1, _VERSION_2) if {each.sessions, each.rows} <= names]
    if names and not found:
        raise OSError("its tables are of no version that Tallow knows")
    if len(found) == 2:
        found[1] = _VERSION_2._replace(finished_steps=_FINISHED_MESSAGES + _NOT_MIGRATED)
    return found


def _scan_parts(connection: sqlite3.Connection, tables: _Tables, place: Place) -> Iterator[Reading]:
    """Yield the steps after the place, which is a row's number: each is written to a new row."""
    # Deleting the newest rows frees their numbers.
    last = connection.execute("SELECT id FROM part WHERE rowid = ?", [place.position]).fetchone()
    if place.position and (not last or _checksum(last[0]) != place.checksum):
        place = Place()
    while parts := connection.execute(_NEXT_PARTS, [place.position, _ROWS_AT_ONCE]).fetchall():
        place = yield from _readings(connection, tables, parts, place)
        place = place._replace(position=parts[-1][0], checksum=_checksum(parts[-1][1]))
        yield Reading([], None, place)


def _scan_messages(
    connection: sqlite3.Connection, tables: _Tables, place: Place
) -> Iterator[Reading]:
    """Yield the steps after the place's context, which is the latest row's number and time."""
    latest_row, latest_ms = json.loads(place.context or "[0, 0]")
    rows = connection.execute(_CHANGED_MESSAGES, [latest_row, latest_ms - _LATE_MS]).fetchall()
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        reached = yield from _readings(connection, tables, rows[start:][:_ROWS_AT_ONCE], place)
        # A row that is read again was counted as skipped the first time.
        place = reached if rows[start][0] > latest_row else place
    if rows:
        latest = rows[-1][0], min(max(row[3] or 0 for row in rows), time.time() * 1000)
        yield Reading([], None, place._replace(context=json.dumps(latest)))


def _readings(
    connection: sqlite3.Connection, tables: _Tables, rows: Sequence[Sequence[str]], place: Place
) -> Generator[Reading, None, Place]:
    """Yield the steps of each session, and return the place with the unreadable rows added."""
    session_of = {row[1]: row[2] for row in rows}
    steps = list(_steps_in(connection, tables, list(session_of)))
    by_session: dict[str, list[Request]] = defaultdict(list)
    for request in filter(None, steps):
        by_session[session_of[request.id]].append(request)
    for session, requests in by_session.items():
        root = connection.execute(_ROOT_SESSION.format_map(tables._asdict()), [session]).fetchone()
        yield Reading(requests, Origin(*root or (session, "")), place)
    return place._replace(skipped=place.skipped + steps.count(None))


def _checksum(part_id: str) -> int:
    return zlib.crc32(part_id.encode())


def _steps_in(
    connection: sqlite3.Connection, tables: _Tables, row_ids: Sequence[str]
) -> Iterator[Request | None]:
    """Yield the requests among these rows, and None for each row that cannot be read."""
    found = connection.execute(tables.finished_steps, [json.dumps(row_ids)])
    for row_id, data, created_ms, model, provider in found:
        try:
            step = decode_line(data, _STEPS)
        except UNREADABLE:
            yield None
            continue
        usage, terms = step.tokens.counted(), terms_of(provider or "", step.cost)
        yield Request(PROFILE.name, row_id, usage, model or "", created_ms / 1000, terms=terms)


def terms_of(provider: str, usd: float | None) -> Terms:
    """Return a step's terms. OpenCode gives a cost of zero to a model that it has no price for."""
    return Terms(provider, own_cost=OwnCost(usd) if usd else None)


class _Cache(msgspec.Struct, frozen=True):
    read: Count = 0
    write: Count = 0


class Tokens(msgspec.Struct):
    """A step's counts, of which none includes another."""

    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    cache: _Cache = _Cache()

    def counted(self) -> Usage:
        return Usage(self.input, self.output + self.reasoning, self.cache.read, self.cache.write)


class _Step(msgspec.Struct):
    tokens: Tokens
    cost: Usd | None = None


_STEPS = msgspec.json.Decoder(_Step)
