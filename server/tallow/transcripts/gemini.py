"""Gemini CLI's chats: a folder a project, a file a session, and a folder for its subagents."""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import msgspec

from tallow.budget.usage import Request, Usage
from tallow.transcripts.counts import Count
from tallow.transcripts.records import Origin, instant
from tallow.transcripts.tail import Tail, Tails, decode_lines

SOURCE = "gemini"


class SessionReader:
    """Follows one session's files, which need not exist yet."""

    def __init__(self, gemini: Path, session_id: str) -> None:
        self._gemini = gemini
        self._session_id = session_id
        self._chats: list[Path] = []
        self._tails = Tails()

    def read(self, *, finished: bool = False) -> list[Request] | None:
        """The requests in the next block of each file. None: no file has anything new."""
        if finished or not self._chats:
            self._chats = find_chats(self._gemini, self._session_id)
        blocks = self._tails.read(self.files(), finished=finished)
        return [request for block in blocks for request in requests_in(block)] if blocks else None

    def files(self) -> Iterator[Path]:
        """Yield the chats that `read` has found so far, and then their subagents'."""
        yield from self._chats
        if self._chats:
            yield from self._chats[0].with_name(self._session_id).rglob("*.jsonl")


def gemini_dir(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"


def find_chats(gemini: Path, session_id: str) -> list[Path]:
    """A file's name has only the start of the id."""
    named = gemini.glob(f"tmp/*/chats/session-*-{glob.escape(session_id[:8])}*.jsonl")
    return [path for path in named if (its := origin_of(path)) and its.session_id == session_id]


def origin_of(chat: Path) -> Origin | None:
    """Of a session's own file. The folder of its subagents' files is named after it."""
    header = next(decode_lines(Tail(chat).read(), RECORDS), None)
    if header is None or header.session_id is None:
        return None
    return Origin(header.session_id, cwd_of(chat.parent))


def cwd_of(chats: Path) -> str:
    return os.fsdecode(Tail(chats.with_name(".project_root")).read(finished=True)).strip()


def has_reply(chat: Path) -> bool:
    """Gemini CLI takes back a turn that fails, with all its replies. They were still paid for."""
    tail = Tail(chat)
    kinds: dict[str, str] = {}
    while block := tail.read(finished=True):
        for record in decode_lines(block, RECORDS):
            if record.id:
                kinds[record.id] = record.type
            while record.rewind_to in kinds:
                kinds.popitem()
    return "gemini" in kinds.values()


def requests_in(lines: bytes) -> Iterator[Request]:
    return requests_of(decode_lines(lines, RECORDS))


def requests_of(records: Iterable["_Record"]) -> Iterator[Request]:
    """A reply is written again, with the same id, whenever one of its tool calls changes state."""
    for record in records:
        if record.type == "gemini" and record.id and record.tokens:
            usage = record.tokens.counted()
            yield Request(SOURCE, record.id, usage, record.model, instant(record.timestamp))


class _Tokens(msgspec.Struct):
    """The input includes what was cached, and the output leaves out the thoughts."""

    input: Count = 0
    output: Count = 0
    cached: Count = 0
    thoughts: Count = 0
    tool: Count = 0

    def counted(self) -> Usage:
        fresh = max(0, self.input - self.cached) + self.tool
        return Usage(fresh, self.output + self.thoughts, self.cached)


class _Record(msgspec.Struct, rename="camel"):
    session_id: str | None = None
    rewind_to: str | None = msgspec.field(default=None, name="$rewindTo")
    type: str = ""
    id: str = ""
    timestamp: str | None = None
    model: str = ""
    tokens: _Tokens | None = None


RECORDS = msgspec.json.Decoder(_Record)
