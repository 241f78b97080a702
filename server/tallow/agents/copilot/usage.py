"""Copilot CLI's events: a file for each session, which holds those of its subagents too."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from tallow.agents.copilot import PROFILE, copilot_dir
from tallow.agents.logs import (
    AgentLogs,
    HeaderFilter,
    Log,
    Origin,
    Place,
    Reading,
    folder_entries,
    records_after,
)
from tallow.agents.records import Count, Tail, decode_lines, instant
from tallow.budget.usage import Request, Terms, Usage

SESSIONS_FOLDER = "session-state"
EVENTS_FILE = "events.jsonl"


class CopilotLogs(AgentLogs):
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._sessions = str(copilot_dir(environment).absolute() / SESSIONS_FOLDER)
        self._filter = HeaderFilter(origin_of)

    def find(self, roots: Sequence[Path]) -> Iterator[Log]:
        for session in folder_entries(self._sessions):
            if self._filter.keeps(path := f"{session.path}/{EVENTS_FILE}", roots):
                yield Log(PROFILE.name, path, session.name)

    def watched_paths(self, roots: Sequence[Path]) -> list[str]:
        return [self._sessions]

    @staticmethod
    def scan(log: Log, place: Place) -> Iterator[Reading]:
        for records, reached in records_after(log, place, RECORDS):
            yield Reading(list(requests_of(records)), _origin(log.session_id, records), reached)


LOGS = CopilotLogs


def origin_of(events: Path) -> Origin | None:
    return _origin(events.parent.name, decode_lines(Tail(events).read(), RECORDS))


def _origin(session_id: str, records: Iterable["_Record"]) -> Origin | None:
    contexts = (record.data.context for record in records)
    return next((Origin(session_id, it.cwd) for it in contexts if isinstance(it, _Context)), None)


def requests_of(records: Iterable["_Record"]) -> Iterator[Request]:
    """Yield the requests. A compaction's are recorded only as one total, when it completes."""
    for record in records:
        data = record.data
        if record.type == "session.usage_record" and (tokens := data.usage):
            # The id is the provider's, and a local server may repeat one.
            key = f"{it.sequence}:{it.usage_id}" if (it := tokens.accounting) else record.id
        elif tokens := data.compaction_tokens_used:
            key = data.compaction_attempt_id or record.id
        else:
            continue
        # The record's `cost` is in premium requests, not dollars.
        at, terms = instant(record.timestamp), Terms(tokens.model_provider or "")
        yield Request(PROFILE.name, key, tokens.counted(), tokens.model, at, terms=terms)


class _Accounting(msgspec.Struct, rename="camel"):
    usage_id: str = ""
    sequence: int = 0


class _Tokens(msgspec.Struct, rename="camel"):
    """A request's counts. The input includes both kinds of cached token."""

    model: str = ""
    model_provider: str | None = None
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0
    accounting: _Accounting | None = None
    content_filter_triggered: bool = False

    def counted(self) -> Usage:
        read, written = self.cache_read_tokens, self.cache_write_tokens
        return Usage(max(0, self.input_tokens - read - written), self.output_tokens, read, written)


class _Metrics(msgspec.Struct):
    usage: _Tokens


class _Context(msgspec.Struct):
    cwd: str = ""


class _Data(msgspec.Struct, rename="camel"):
    context: _Context | str | None = None
    usage: _Tokens | None = None
    compaction_tokens_used: _Tokens | None = None
    compaction_attempt_id: str = ""
    model_metrics: dict[str, _Metrics] | None = None


class _Record(msgspec.Struct, rename="camel"):
    type: str
    data: _Data
    id: str = ""
    timestamp: str | None = None
    agent_id: str | None = None


RECORDS = msgspec.json.Decoder(_Record)
