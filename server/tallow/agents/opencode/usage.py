"""OpenCode's database: sessions, their messages, and the messages' parts."""

import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from tallow.agents.logs import (
    AgentLogs,
    Log,
    Origin,
    Place,
    Reading,
)
from tallow.agents.opencode import PROFILE
from tallow.agents.records import UNREADABLE, Count, decode_line
from tallow.budget.usage import Request, Usage

_PARTS_OF_FAMILY = """
WITH RECURSIVE family(id) AS (
    SELECT ? UNION SELECT session.id FROM session JOIN family ON session.parent_id = family.id
)
SELECT id, time_updated FROM part WHERE session_id IN family
"""
# A fork copies its parent's messages under new ids, and they keep their times.
_FINISHED_STEPS = """
SELECT part.id, CAST(part.data AS BLOB),
    iif(json_valid(message.data), json_extract(message.data, '$.modelID'), ''), part.time_created
FROM part
JOIN message ON message.id = part.message_id
JOIN session ON session.id = part.session_id
WHERE part.id IN (SELECT value FROM json_each(?))
  AND iif(json_valid(part.data), json_extract(part.data, '$.type') = 'step-finish', TRUE)
  AND message.time_created >= session.time_created
ORDER BY part.time_created
"""
_NEXT_PARTS = "SELECT rowid, id, session_id FROM part WHERE rowid > ? ORDER BY rowid LIMIT 2000"
_ROOT_SESSION = """
WITH RECURSIVE line(id) AS (
    SELECT ? UNION SELECT parent_id FROM session JOIN line USING (id) WHERE parent_id NOT NULL
)
SELECT id, directory FROM session WHERE id IN line ORDER BY parent_id NOT NULL LIMIT 1
"""


class OpenCodeLogs(AgentLogs):
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._database = str(database_path(environment).absolute())

    def find(self, roots: Sequence[Path]) -> Iterator[Log]:
        yield Log(PROFILE.name, self._database, is_database=True)

    def watched_paths(self, roots: Sequence[Path]) -> list[str]:
        return [self._database]

    @staticmethod
    def scan(log: Log, place: Place) -> Iterator[Reading]:
        with connect(Path(log.path)) as connection:
            yield from _scan(connection, place)


LOGS = OpenCodeLogs


class SessionReader:
    """A reader of one session and its subagents' sessions."""

    def __init__(self, database: Path, session_id: str) -> None:
        self._database = database
        self._session_id = session_id
        self._versions: dict[str, int] = {}

    @property
    def last_change(self) -> float:
        return max(self._versions.values(), default=0) / 1000

    def read(self) -> list[Request] | None:
        """Return the requests among the parts that changed, or None if none did."""
        try:
            with connect(self._database) as connection:
                versions = dict(connection.execute(_PARTS_OF_FAMILY, [self._session_id]))
                changed = [part for part, _ in versions.items() - self._versions.items()]
                requests = list(filter(None, steps_in(connection, changed))) if changed else None
        except OSError:
            # It is not there yet, or is being migrated. The next look finds the same parts.
            return None
        self._versions = versions
        return requests


def database_path(environment: Mapping[str, str]) -> Path:
    data = Path(environment.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    return data / "opencode" / (environment.get("OPENCODE_DB") or "opencode.db")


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


def _scan(connection: sqlite3.Connection, place: Place) -> Iterator[Reading]:
    """Yield the steps after the place, which is a row's number: each is written to a new row."""
    # Deleting the newest rows frees their numbers.
    last = connection.execute("SELECT id FROM part WHERE rowid = ?", [place.position]).fetchone()
    if not last or _checksum(last[0]) != place.checksum:
        place = Place()
    while parts := connection.execute(_NEXT_PARTS, [place.position]).fetchall():
        session_of = {part: session for _, part, session in parts}
        steps = list(steps_in(connection, list(session_of)))
        by_session: dict[str, list[Request]] = defaultdict(list)
        for request in filter(None, steps):
            by_session[session_of[request.id]].append(request)
        for session, requests in by_session.items():
            root = connection.execute(_ROOT_SESSION, [session]).fetchone() or (session, "")
            yield Reading(requests, Origin(*root), place)
        row, part, _ = parts[-1]
        place = Place(row, _checksum(part), place.skipped + steps.count(None))
    yield Reading([], None, place)


def _checksum(part_id: str) -> int:
    return zlib.crc32(part_id.encode())


def steps_in(connection: sqlite3.Connection, part_ids: Sequence[str]) -> Iterator[Request | None]:
    """Yield the requests among these parts, and None for each part that cannot be read."""
    for part, data, model, created_ms in connection.execute(
        _FINISHED_STEPS, [json.dumps(part_ids)]
    ):
        try:
            tokens = decode_line(data, _STEPS).tokens
        except UNREADABLE:
            yield None
            continue
        yield Request(PROFILE.name, part, tokens.counted(), model or "", created_ms / 1000)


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


_STEPS = msgspec.json.Decoder(_Step)
