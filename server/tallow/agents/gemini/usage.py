"""Gemini CLI's chats: a folder for each project, with a file for each session and subagent."""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path

import msgspec

from tallow.agents.gemini import PROFILE, gemini_dir
from tallow.agents.logs import (
    AgentLogs,
    Log,
    Origin,
    Place,
    Reading,
    decode_block,
    folder_entries,
    log_files,
    may_be_within,
    records_after,
)
from tallow.agents.records import (
    UNREADABLE,
    Count,
    Tail,
    Tails,
    decode_line,
    decode_lines,
    instant,
    records_of,
)
from tallow.budget.usage import Request, Usage

_HASH_CHARS = 64


class GeminiLogs(AgentLogs):
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._projects = str(gemini_dir(environment).absolute() / "tmp")

    def find(self, roots: Sequence[Path]) -> Iterator[Log]:
        for chats in map(str, self._chat_folders(roots)):
            for path in log_files(chats, (".jsonl", ".json")):
                parent, is_subagent, _ = path[len(chats) + 1 :].partition(os.sep)
                yield Log(PROFILE.name, path, parent if is_subagent else "")

    def watched_paths(self, roots: Sequence[Path]) -> list[str]:
        folders = self._chat_folders(roots)
        return [self._projects, *(str(path) for each in folders for path in (each, each.parent))]

    @staticmethod
    def scan(log: Log, place: Place) -> Iterator[Reading]:
        chats = next(folder for folder in Path(log.path).parents if folder.name == "chats")
        is_whole = log.path.endswith(".json")
        blocks = [_whole_chat(log)] if is_whole else records_after(log, place, RECORDS)
        for records, reached in blocks:
            named = log.session_id or next(filter(None, (each.session_id for each in records)), "")
            origin = Origin(named, cwd_of(chats)) if named else None
            yield Reading(list(requests_of(records)), origin, reached)

    def _chat_folders(self, roots: Sequence[Path]) -> list[Path]:
        folders = (Path(entry.path, "chats") for entry in folder_entries(self._projects))
        return [each for each in folders if not roots or may_be_within(cwd_of(each), roots)]


LOGS = GeminiLogs


class SessionReader:
    """A reader of one session's files, which need not exist yet."""

    def __init__(self, gemini: Path, session_id: str) -> None:
        self._gemini = gemini
        self._session_id = session_id
        self._chats: list[Path] = []
        self._tails = Tails()
        self._has_read_whole_chats = False

    def read(self, *, finished: bool = False) -> list[Request] | None:
        """Return the requests in the next block of each file, or None if nothing is new."""
        if finished or not self._chats:
            self._chats = find_chats(self._gemini, self._session_id)
        blocks = self._tails.read(self.files(), finished=finished)
        if finished and not self._has_read_whole_chats:
            # An older chat is one document that is rewritten, so it is read once, at the end.
            self._has_read_whole_chats = True
            whole = map(as_lines, find_chats(self._gemini, self._session_id, ".json"))
            blocks = [*blocks, *filter(None, whole)]
        return [request for block in blocks for request in requests_in(block)] if blocks else None

    def files(self) -> Iterator[Path]:
        """Yield the chats that `read` has found so far, and then their subagents'."""
        yield from self._chats
        if self._chats:
            yield from self._chats[0].with_name(self._session_id).rglob("*.jsonl")


def find_chats(gemini: Path, session_id: str, suffix: str = ".jsonl") -> list[Path]:
    """Return the session's own files. Their names have only the start of its id."""
    named = gemini.glob(f"tmp/*/chats/session-*-{glob.escape(session_id[:8])}*{suffix}")
    return [path for path in named if (its := origin_of(path)) and its.session_id == session_id]


def origin_of(chat: Path) -> Origin | None:
    lines = as_lines(chat) if chat.suffix == ".json" else Tail(chat).read()
    header = next(decode_lines(lines or b"", RECORDS), None)
    if header is None or header.session_id is None:
        return None
    return Origin(header.session_id, cwd_of(chat.parent))


def cwd_of(chats: Path) -> str:
    """Return the chats' project. An older folder has only its hash, which a newer one may match."""
    folder = chats.parent
    if (cwd := _project_root(folder)) or len(folder.name) != _HASH_CHARS:
        return cwd
    known = (_project_root(Path(entry.path)) for entry in folder_entries(str(folder.parent)))
    sha256 = import_module("hashlib").sha256  # Loading OpenSSL would slow every report.
    hashed = {sha256(os.fsencode(root)).hexdigest(): root for root in known}
    return hashed.get(folder.name, "")


def _project_root(folder: Path) -> str:
    return os.fsdecode(Tail(folder / ".project_root").read(finished=True)).strip()


def as_lines(chat: Path) -> bytes | None:
    """Return an older chat, which is one document, as a newer one's lines. None if it is torn."""
    try:
        whole = decode_line(chat.read_bytes(), _WHOLE_CHATS)
    except UNREADABLE:
        return None
    messages = (bytes(each).translate(None, b"\r\n") for each in whole.messages)
    return b"\n".join([msgspec.json.encode({"sessionId": whole.session_id}), *messages])


def _whole_chat(log: Log) -> tuple[list["_Record"], Place]:
    lines = as_lines(Path(log.path))
    records, skipped = decode_block(lines or b"", RECORDS)
    return records, Place(skipped=skipped, torn=lines is None)


def has_reply(chat: Path) -> bool:
    """Return whether a reply still stands. Gemini CLI takes back all of a turn that fails."""
    kinds: dict[str, str] = {}
    for record in records_of(chat, RECORDS):
        if record.id:
            kinds[record.id] = record.type
        while record.rewind_to in kinds:
            kinds.popitem()
    return "gemini" in kinds.values()


def requests_in(lines: bytes) -> Iterator[Request]:
    return requests_of(decode_lines(lines, RECORDS))


def requests_of(records: Iterable["_Record"]) -> Iterator[Request]:
    """Yield the requests. A reply comes again whenever one of its tool calls changes state."""
    for record in records:
        if record.type == "gemini" and record.id and record.tokens:
            usage = record.tokens.counted()
            yield Request(PROFILE.name, record.id, usage, record.model, instant(record.timestamp))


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


class _WholeChat(msgspec.Struct, rename="camel"):
    session_id: str | None = None
    messages: list[msgspec.Raw] = []


RECORDS = msgspec.json.Decoder(_Record)
_WHOLE_CHATS = msgspec.json.Decoder(_WholeChat)
