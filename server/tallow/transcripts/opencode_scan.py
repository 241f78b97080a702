"""Reading OpenCode's database on from where the last reading stopped."""

import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from tallow.budget.usage import Request
from tallow.transcripts.logs import Log
from tallow.transcripts.opencode import connect, steps_in
from tallow.transcripts.records import Origin
from tallow.transcripts.scan import Place, Reading

_NEXT_PARTS = "SELECT rowid, id, session_id FROM part WHERE rowid > ? ORDER BY rowid LIMIT 2000"
_ELDEST = """
WITH RECURSIVE line(id) AS (
    SELECT ? UNION SELECT parent_id FROM session JOIN line USING (id) WHERE parent_id NOT NULL
)
SELECT id, directory FROM session WHERE id IN line ORDER BY parent_id NOT NULL LIMIT 1
"""


def scan_database(log: Log, place: Place) -> Iterator[Reading]:
    """A step's usage is written once, in a new row, so a place is a row's number."""
    try:
        with closing(connect(Path(log.path))) as connection:
            yield from _scan(connection, place)
    except sqlite3.DatabaseError as error:
        raise OSError(str(error)) from error


def _scan(connection: sqlite3.Connection, place: Place) -> Iterator[Reading]:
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
            eldest = connection.execute(_ELDEST, [session]).fetchone() or (session, "")
            yield Reading(requests, Origin(*eldest), place)
        row, part, _ = parts[-1]
        place = Place(row, _checksum(part), place.skipped + steps.count(None))
    yield Reading([], None, place)


def _checksum(part_id: str) -> int:
    return zlib.crc32(part_id.encode())
