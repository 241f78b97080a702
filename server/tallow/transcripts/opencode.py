"""OpenCode's database: sessions, their messages, and the messages' parts."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import msgspec

from tallow.budget.usage import Request, Usage
from tallow.transcripts.counts import Count
from tallow.transcripts.tail import UNREADABLE, decode_line

SOURCE = "opencode"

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


class SessionReader:
    """Follows one session and its subagents' sessions."""

    def __init__(self, database: Path, session_id: str) -> None:
        self._database = database
        self._session_id = session_id
        self._versions: dict[str, int] = {}

    @property
    def last_change(self) -> float:
        return max(self._versions.values(), default=0) / 1000

    def read(self) -> list[Request] | None:
        """The requests among the parts that changed. None: none did."""
        try:
            with closing(connect(self._database)) as connection:
                versions = dict(connection.execute(_PARTS_OF_FAMILY, [self._session_id]))
                changed = [part for part, _ in versions.items() - self._versions.items()]
                requests = list(requests_in(connection, changed)) if changed else None
        except sqlite3.DatabaseError:
            # It is not there yet, or is being migrated. The next look finds the same parts.
            return None
        self._versions = versions
        return requests


def database_path(environment: Mapping[str, str]) -> Path:
    data = Path(environment.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    return data / "opencode" / (environment.get("OPENCODE_DB") or "opencode.db")


def connect(database: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{database.absolute().as_uri()}?mode=ro", uri=True)
    # By default one text that is not UTF-8 would fail the whole query.
    connection.text_factory = lambda text: text.decode(errors="replace")
    return connection


def requests_in(connection: sqlite3.Connection, part_ids: Sequence[str]) -> Iterator[Request]:
    return filter(None, steps_in(connection, part_ids))


def steps_in(connection: sqlite3.Connection, part_ids: Sequence[str]) -> Iterator[Request | None]:
    """None for a part that cannot be read."""
    for part, data, model, created_ms in connection.execute(
        _FINISHED_STEPS, [json.dumps(part_ids)]
    ):
        try:
            tokens = decode_line(data, _STEPS).tokens
        except UNREADABLE:
            yield None
            continue
        yield Request(SOURCE, part, tokens.counted(), model or "", created_ms / 1000)


class _Cache(msgspec.Struct, frozen=True):
    read: Count = 0
    write: Count = 0


class Tokens(msgspec.Struct):
    """None of these includes another."""

    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    cache: _Cache = _Cache()

    def counted(self) -> Usage:
        return Usage(self.input, self.output + self.reasoning, self.cache.read, self.cache.write)


class _Step(msgspec.Struct):
    tokens: Tokens


_STEPS = msgspec.json.Decoder(_Step)
