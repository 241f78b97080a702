"""What one rollout says of its thread and of that thread's requests."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from tallow.agents.codex import PROFILE
from tallow.agents.logs import Origin
from tallow.agents.records import Count, instant
from tallow.budget.usage import NARROWED_BY, Request, Terms, Usage

# From this version at the latest, every request has a `token_usage_record`.
_RECORDS_SINCE = [0, 160]


class TokenUsage(msgspec.Struct):
    """The input includes both kinds of cached token, and the output includes reasoning."""

    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0

    def counted(self) -> Usage:
        read, written = self.cached_input_tokens, self.cache_write_input_tokens
        return Usage(max(0, self.input_tokens - read - written), self.output_tokens, read, written)

    def __str__(self) -> str:
        return f"{self.input_tokens}:{self.output_tokens}"


class Thread(msgspec.Struct, omit_defaults=True):
    """A reader of one rollout, with all that its earlier records say of later requests.

    Older versions report a request only in a `token_count` event, which has no id and may be
    repeated. Newer ones write a `token_usage_record` and then that event too.
    """

    id: str = ""
    ancestor: str = ""
    """The thread that this one may have copied its history from."""
    copies_are_recorded: bool = False
    provider: str = ""
    model: str = ""
    fast: bool = False
    turn: str = ""
    turn_has_records: bool = False
    counted_total: str = ""
    recorded_total: str = ""

    def requests(self, records: Iterable["Record"]) -> Iterator[Request]:
        for record in records:
            payload, found = record.payload, None
            if record.type == "token_usage_record":
                found = self._recorded(payload)
            elif payload.type == "token_count":
                found = self._counted(payload.info)
            else:
                self._note(record.type, payload)
            if found:
                model, at = payload.model or self.model, instant(record.timestamp)
                terms = Terms(self.provider, self.fast)
                yield Request(PROFILE.name, *found, model, at, terms=terms)

    def _note(self, kind: str, payload: "_Payload") -> None:
        if kind == "session_meta":
            self._note_header(payload)
        elif kind == "turn_context" or payload.type == "task_started":
            self.model = payload.model or self.model
            if payload.turn_id and payload.turn_id != self.turn:
                self.turn, self.turn_has_records = payload.turn_id, False
        elif settings := payload.thread_settings:
            self.fast = settings.service_tier in ("priority", "fast")
            self.provider = settings.model_provider_id or self.provider

    def _note_header(self, header: "_Payload") -> None:
        """Note the thread's own header, which is the first, or one that it copied."""
        if not self.id:
            self.id, self.provider = header.id or "", header.model_provider or ""
            version = [int(part) for part in re.findall(r"\d{1,9}", header.cli_version or "")]
            self.copies_are_recorded = version >= _RECORDS_SINCE
        copied = header.id if header.id != self.id else None
        self.ancestor = header.forked_from_id or header.parent or copied or self.ancestor

    def _recorded(self, reply: "_Payload") -> tuple[str, Usage] | None:
        if reply.usage is None:
            return None
        self.turn_has_records, self.recorded_total = True, str(reply.thread_token_usage)
        key = reply.response_id or ""
        if reply.thread_token_usage:
            # A relay may give every reply one id.
            key += f"{NARROWED_BY}{reply.turn_id}:{self.recorded_total}"
        return key, reply.usage.counted()

    def _counted(self, info: "_Info | None") -> tuple[str, Usage] | None:
        if not (info and info.total_token_usage and info.last_token_usage):
            return None
        total, usage = str(info.total_token_usage), info.last_token_usage.counted()
        has_moved = total not in (self.counted_total, self.recorded_total)
        self.counted_total = total
        if not has_moved or not usage.raw or self.turn_has_records or self._is_copy():
            return None
        # A copy that cannot be told by its time has the same id as its original.
        return f"{self.turn or self.ancestor or self.id}:{total}", usage

    def _is_copy(self) -> bool:
        """Return whether the turn is an ancestor's. A version 7 UUID begins with its time."""
        if not self.ancestor or self.copies_are_recorded:
            return bool(self.ancestor)
        return self.turn[13:15] == self.id[13:15] == "-7" and self.turn[:13] < self.id[:13]


def origin_in(records: Iterable["Record"]) -> Origin | None:
    """Return what the first header says. A fork repeats its parent's header after its own."""
    for record in records:
        if record.type == "session_meta":
            header = record.payload
            named = header.session_id if header.session_id != header.id else None
            return Origin(named or header.parent or header.id or "", header.cwd)
    return None


class _Info(msgspec.Struct):
    total_token_usage: TokenUsage | None = None
    last_token_usage: TokenUsage | None = None


class _Settings(msgspec.Struct):
    service_tier: str | None = None
    model_provider_id: str | None = None


class _Payload(msgspec.Struct):
    type: str = ""
    turn_id: str | None = None
    model: str | None = None
    # session_meta
    id: str | None = None
    session_id: str = ""
    cwd: str = ""
    cli_version: str | None = None
    model_provider: str | None = None
    forked_from_id: str | None = None
    source: Any = None
    # token_usage_record
    response_id: str | None = None
    usage: TokenUsage | None = None
    thread_token_usage: TokenUsage | None = None
    # token_count, thread_settings_applied
    info: _Info | None = None
    rate_limits: msgspec.Raw = msgspec.Raw()
    """Decoded apart, so that a change in it never costs the record its usage."""
    thread_settings: _Settings | None = None

    @property
    def parent(self) -> str | None:
        """The thread that started this one as its subagent."""
        match self.source:
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                return parent
        return None


class Record(msgspec.Struct):
    type: str
    payload: _Payload
    timestamp: str | None = None


RECORDS = msgspec.json.Decoder(Record)
