"""Codex's rollouts: a file for each thread, in a folder for each day. A subagent is a thread."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from tallow.agents.codex import PROFILE
from tallow.agents.logs import (
    AgentLogs,
    HeaderFilter,
    Log,
    Origin,
    Place,
    Reading,
    line_files,
    records_after,
)
from tallow.agents.records import Count, Tail, Tails, decode_lines, instant
from tallow.budget.usage import Request, Usage


class CodexLogs(AgentLogs):
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._sessions = sessions_dir(environment).absolute()
        self._filter = HeaderFilter(origin_of)

    def find(self, roots: Sequence[Path]) -> Iterator[Log]:
        for folder in (self._sessions, self._sessions.with_name("archived_sessions")):
            for path in line_files(str(folder)):
                if self._filter.keeps(path, roots):
                    yield Log(PROFILE.name, path)

    def watched_paths(self, roots: Sequence[Path]) -> list[str]:
        return [str(self._sessions / time.strftime("%Y/%m/%d"))]

    @staticmethod
    def scan(log: Log, place: Place) -> Iterator[Reading]:
        for records, reached in records_after(log, place, RECORDS):
            yield Reading(list(requests_of(records)), origin_in(records), reached)


LOGS = CodexLogs


class SessionReader:
    """A reader of the rollouts of one session, which began no earlier than `since`."""

    def __init__(self, sessions: Path, session_id: str, since: float) -> None:
        self._sessions = sessions
        self._session_id = session_id
        self._since = since
        self._origins: dict[Path, Origin] = {}
        self._tails = Tails()

    def read(self, *, finished: bool = False) -> list[Request] | None:
        """Return the requests in the next block of each file, or None if nothing is new."""
        blocks = self._tails.read(self.files(), finished=finished)
        return [request for block in blocks for request in requests_in(block)] if blocks else None

    def files(self) -> list[Path]:
        for path in _rollouts_since(self._sessions, self._since):
            if path not in self._origins and (origin := origin_of(path)):
                self._origins[path] = origin
        return self.known_files()

    def known_files(self) -> list[Path]:
        """Return the rollouts found so far, without looking for more."""
        return [path for path, its in self._origins.items() if its.session_id == self._session_id]


def sessions_dir(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("CODEX_HOME") or Path.home() / ".codex") / "sessions"


def _rollouts_since(sessions: Path, since: float) -> Iterator[Path]:
    """Yield the rollouts since then, with a day to spare, as Codex may use another time zone."""
    first = datetime.fromtimestamp(since, UTC).date()
    for days in range(-1, abs(datetime.now(UTC).date() - first).days + 2):
        yield from (sessions / f"{first + timedelta(days):%Y/%m/%d}").glob("rollout-*.jsonl")


def origin_of(rollout: Path) -> Origin | None:
    return origin_in(decode_lines(Tail(rollout).read(), RECORDS))


def origin_in(records: Iterable["_Record"]) -> Origin | None:
    """Return what the first header says. A fork repeats its parent's header after its own."""
    for record in records:
        if record.type == "session_meta":
            return Origin(record.payload.session_id or record.payload.id or "", record.payload.cwd)
    return None


def requests_in(lines: bytes) -> Iterator[Request]:
    return requests_of(decode_lines(lines, RECORDS))


def requests_of(records: Iterable["_Record"]) -> Iterator[Request]:
    """Yield the requests. `token_count` events are no use: they repeat, and forks inherit them."""
    for record in records:
        reply = record.payload
        if record.type == "token_usage_record" and reply.usage and reply.response_id:
            usage, timestamp = reply.usage.counted(), instant(record.timestamp)
            yield Request(PROFILE.name, reply.response_id, usage, reply.model or "", timestamp)


class TokenUsage(msgspec.Struct):
    """The input includes both kinds of cached token, and the output includes reasoning."""

    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0

    def counted(self) -> Usage:
        read, written = self.cached_input_tokens, self.cache_write_input_tokens
        return Usage(max(0, self.input_tokens - read - written), self.output_tokens, read, written)


class _Payload(msgspec.Struct):
    # session_meta
    id: str | None = None
    session_id: str = ""
    cwd: str = ""
    # token_usage_record
    response_id: str = ""
    model: str | None = None
    usage: TokenUsage | None = None


class _Record(msgspec.Struct):
    type: str
    payload: _Payload
    timestamp: str | None = None


RECORDS = msgspec.json.Decoder(_Record)
