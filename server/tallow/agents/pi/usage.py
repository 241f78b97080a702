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
    log_files,
    records_after,
)
from tallow.agents.pi import PROFILE, pi_dir
from tallow.agents.records import Count, Tail, Usd, decode_lines, instant
from tallow.budget.usage import OwnCost, Request, Terms, Usage


class PiLogs(AgentLogs):
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._sessions = str(sessions_dir(environment).absolute())
        self._filter = HeaderFilter(origin_of)

    def find(self, roots: Sequence[Path]) -> Iterator[Log]:
        paths = log_files(self._sessions)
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
    model = provider = ""
    for record in records:
        message = record.message
        if record.type in ("message", "message_end") and message and (tokens := message.usage):
            model, provider = message.model or model, message.provider or provider
            key = f"{message.timestamp:.0f}:{message.response_id or message.tool_call_id}"
            at: float | None = message.timestamp / 1000
        elif record.id and (tokens := record.usage):
            # This is a compaction, a summary of a branch, or a request that keeps a cache warm.
            model, provider = record.model or model, record.provider or provider
            key, at = f"{record.timestamp}:{record.id}", instant(record.timestamp)
        else:
            continue
        # A request that failed is recorded too, with no tokens.
        if (usage := tokens.counted()).raw:
            yield Request(PROFILE.name, key, usage, model, at, terms=tokens.terms(provider))


class _Cost(msgspec.Struct):
    total: Usd | None = None


class _Tokens(msgspec.Struct, rename="camel"):
    """A request's counts, of which none includes another."""

    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0
    cache_write_1h: Count | None = msgspec.field(default=None, name="cacheWrite1h")
    cost: _Cost | None = None

    def terms(self, provider: str) -> Terms:
        """Return the request's terms. Pi gives a cost of zero to a model that has no price."""
        own_cost = OwnCost(self.cost.total) if self.cost and self.cost.total else None
        return Terms(provider, cache_write_1h=self.cache_write_1h or 0, own_cost=own_cost)

    def counted(self) -> Usage:
        return Usage(self.input, self.output, self.cache_read, self.cache_write)


class _Message(msgspec.Struct, rename="camel"):
    model: str = ""
    provider: str = ""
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
    provider: str = ""
    usage: _Tokens | None = None


RECORDS = msgspec.json.Decoder(_Record)
