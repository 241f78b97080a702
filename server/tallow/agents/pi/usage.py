"""Pi's sessions: a file for each, usually in a folder for each project."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated

import msgspec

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
from tallow.agents.pi import PROFILE, pi_dir
from tallow.agents.records import Count, Tail, decode_lines, instant
from tallow.budget.usage import Request, Usage


class PiLogs(AgentLogs):
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._sessions = str(sessions_dir(environment).absolute())
        self._filter = HeaderFilter(origin_of)

    def find(self, roots: Sequence[Path]) -> Iterator[Log]:
        paths = line_files(self._sessions)
        return (Log(PROFILE.name, path) for path in paths if self._filter.keeps(path, roots))

    def watched_paths(self, roots: Sequence[Path]) -> list[str]:
        return [self._sessions, *(f"{self._sessions}/{folder_name(root)}" for root in roots)]

    @staticmethod
    def scan(log: Log, place: Place) -> Iterator[Reading]:
        for records, reached in records_after(log, place, RECORDS):
            yield Reading(list(requests_of(records)), _origin(records), reached)


LOGS = PiLogs


def sessions_dir(environment: Mapping[str, str]) -> Path:
    chosen = environment.get("PI_CODING_AGENT_SESSION_DIR")
    return Path(chosen).expanduser() if chosen else pi_dir(environment) / "sessions"


def folder_name(cwd: Path) -> str:
    """Return Pi's name for the folder of the sessions that start there."""
    return "--" + re.sub(r"[/\\:]", "-", str(cwd).removeprefix("/")) + "--"


def origin_of(session: Path) -> Origin | None:
    return _origin(decode_lines(Tail(session).read(), RECORDS))


def _origin(records: Iterable["_Record"]) -> Origin | None:
    return next((Origin(each.id, each.cwd) for each in records if each.type == "session"), None)


def requests_of(records: Iterable["_Record"]) -> Iterator[Request]:
    """Yield the requests, under keys that are the same on stdout, in the file and in a fork."""
    model = ""
    for record in records:
        message = record.message
        if record.type in ("message", "message_end") and message and message.usage:
            model, usage, at = message.model or model, message.usage, message.timestamp / 1000
            key = f"{message.timestamp:.0f}:{message.response_id or message.tool_call_id}"
            request = Request(PROFILE.name, key, usage.counted(), model, at)
        elif record.id and record.usage:
            # This is a compaction, a summary of a branch, or a request that keeps a cache warm.
            model, key = record.model or model, f"{record.timestamp}:{record.id}"
            request = Request(
                PROFILE.name, key, record.usage.counted(), model, instant(record.timestamp)
            )
        else:
            continue
        # A request that failed is recorded too, with no tokens.
        if request.usage.raw:
            yield request


class _Tokens(msgspec.Struct, rename="camel"):
    """A request's counts, of which none includes another."""

    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0

    def counted(self) -> Usage:
        return Usage(self.input, self.output, self.cache_read, self.cache_write)


class _Message(msgspec.Struct, rename="camel"):
    model: str = ""
    usage: _Tokens | None = None
    timestamp: Annotated[float, msgspec.Meta(ge=0, le=10**14)] = 0
    response_id: str = ""
    tool_call_id: str = ""


class _Record(msgspec.Struct):
    type: str
    id: str = ""
    cwd: str = ""
    timestamp: str | None = None
    message: _Message | None = None
    model: str = ""
    usage: _Tokens | None = None


RECORDS = msgspec.json.Decoder(_Record)
