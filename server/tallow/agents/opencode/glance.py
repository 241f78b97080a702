"""A quick estimate of what one of OpenCode's databases has gained."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from tallow.agents.glances import Reply, UnclearError, counters

_MOST_PARTS = 2_000
_NEW_PARTS = """
SELECT part.id, json_extract(message.data, '$.modelID'), json_extract(part.data, '$.tokens')
FROM part JOIN message ON message.id = message_id
WHERE part.rowid > ? AND json_extract(part.data, '$.type') = 'step-finish'
"""


def glance(path: str, position: int) -> list[Reply]:
    try:
        with closing(sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", 0.05, uri=True)) as database:
            (last,) = database.execute(
                "SELECT total(max) FROM (SELECT max(rowid) AS max FROM part)"
            )
            if _has_version_2(database) or not 0 <= last[0] - position <= _MOST_PARTS:
                raise UnclearError
            parts = database.execute(_NEW_PARTS, [position]).fetchall()
    except sqlite3.Error as error:
        raise UnclearError from error
    return [_reply(*part) for part in parts]


def _has_version_2(database: sqlite3.Connection) -> bool:
    """Return whether it has the tables whose steps are rewritten in place."""
    sql = "SELECT 1 FROM sqlite_master WHERE name = 'session_v2'"
    return bool(database.execute(sql).fetchone())


def _reply(part_id: str, model: str | None, tokens_json: str) -> Reply:
    tokens = json.loads(tokens_json)
    flat = tokens | (tokens.get("cache") or {})
    fresh, output, read, written = counters(flat, "input", "output", "read", "write")
    return part_id, model or "", (fresh, output + int(flat.get("reasoning") or 0), read, written)
