"""OpenCode's conversations. It marks as synthetic the text that it adds to a request."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path

from tallow.agents.conversations import Conversation, Scope
from tallow.agents.opencode import PROFILE
from tallow.agents.opencode.usage import connect, databases, table_names

_SESSIONS = """
SELECT id, directory FROM session WHERE parent_id IS NULL AND EXISTS
    (SELECT 1 FROM message WHERE session_id = session.id AND time_created >= ?)
"""
# A reply whose `summary` is true is a compaction's.
_TEXTS = """
SELECT message.id, message.time_created, json_extract(message.data, '$.role'),
       CAST(json_extract(part.data, '$.text') AS BLOB)
FROM message JOIN part ON part.message_id = message.id
WHERE message.session_id = ?
  AND json_extract(part.data, '$.type') = 'text'
  AND json_extract(part.data, '$.synthetic') IS NOT 1
  AND json_extract(part.data, '$.ignored') IS NOT 1
  AND json_extract(message.data, '$.summary') IS NOT 1
ORDER BY message.time_created, message.id, part.id
"""
_SKILLS = """
SELECT json_extract(data, '$.state.input.name') FROM part
WHERE session_id = ? AND json_extract(data, '$.tool') = 'skill'
"""


def logs(environment: Mapping[str, str], scope: Scope) -> list[Path]:
    # The file's time says nothing, since new rows wait in the write-ahead log.
    return [database for database in databases(environment) if database.is_file()]


def read(log: Path, scope: Scope) -> Iterator[Conversation]:
    with connect(log) as connection:
        if "part" not in table_names(connection):
            return
        for session_id, cwd in connection.execute(_SESSIONS, [scope.since * 1000]).fetchall():
            if not scope.holds(cwd):
                continue
            conversation = Conversation(PROFILE.name, session_id)
            rows = connection.execute(_TEXTS, [session_id])
            for (_, created_ms, role), parts in groupby(rows, lambda row: row[:3]):
                text = b"\n".join(part[3] or b"" for part in parts).decode(errors="replace")
                if role == "user":
                    conversation.add_request(created_ms / 1000, text)
                else:
                    conversation.add_reply(text)
            for (name,) in connection.execute(_SKILLS, [session_id]):
                conversation.add_skill(name)
            yield conversation
