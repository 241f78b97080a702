"""What Claude Code says on stdout with `--output-format stream-json`."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from tallow.agents.claude.replies import ApiMessage, ApiUsage, ModelTotal, cost_reports
from tallow.agents.claude.windows import windows_in
from tallow.agents.records import Tail, decode_lines
from tallow.budget.usage import Request, Usage
from tallow.budget.windows import WindowUse

# A transcript that has not begun this long after a reply is not being written.
_TRANSCRIPT_SECONDS = 2


class _ApiEvent(msgspec.Struct):
    message: ApiMessage | None = None
    usage: ApiUsage | None = None


class _RateLimit(msgspec.Struct, rename="camel"):
    status: str = ""
    resets_at: float | None = None
    unified_windows: Any = None


class Event(msgspec.Struct):
    type: str
    subtype: str = ""
    # assistant, stream_event
    message: ApiMessage | None = None
    event: _ApiEvent | None = None
    uuid: str | None = None
    request_id: str | None = None
    parent_tool_use_id: str | None = None
    # system/api_retry
    attempt: int = 0
    error_status: int | None = None
    retry_delay_ms: float = 0
    # rate_limit_event
    rate_limit_info: _RateLimit | None = None
    # result
    is_error: bool = False
    result: str | None = None
    errors: list[str] = []
    stop_reason: str | None = None
    terminal_reason: str | None = None
    api_error_status: int | None = None
    model_usage_since_last_result: dict[str, ModelTotal] = {}
    model_usage: dict[str, ModelTotal] = msgspec.field(default_factory=dict, name="modelUsage")


_EVENTS = msgspec.json.Decoder(Event)


@dataclass
class _Reply:
    message: ApiMessage
    first_uuid: str | None
    request_id: str | None = None
    block_uuids: list[str] = field(default_factory=list)
    seen_at: float = field(default_factory=time.monotonic)


class Stream:
    """A reader of one launch's output, which keeps what decides its outcome.

    `reply_ids` is the transcript's reader's, or None if the session keeps no transcript.
    """

    def __init__(self, path: Path, reply_ids: Mapping[str, str] | None = None) -> None:
        self._tail = Tail(path)
        self._reply_ids = reply_ids
        self._under_way: dict[str | None, _Reply] = {}
        """The reply of each conversation, while its output is a placeholder."""
        self._ended: list[_Reply] = []
        self.answered = False
        self.retry: Event | None = None
        """The latest failed request, until one succeeds."""
        self.result: Event | None = None
        self.resets_at: float | None = None
        self.at_limit = False
        self.windows: list[WindowUse] = []
        self.total = Usage()
        """The usage that the results so far report."""

    def read(self, *, finished: bool) -> list[Request] | None:
        """Return new requests. Unlike the transcript, this shows a reply that broke off."""
        block = self._tail.read(finished=finished)
        requests = []
        for event in decode_lines(block, _EVENTS):
            self._note(event)
            self._follow(event)
            requests += cost_reports(event.model_usage)
        is_over = finished and not block
        for conversation in list(self._under_way) if is_over else ():
            self._end(conversation)
        ended, self._ended = self._ended, []
        for reply in ended:
            if reply_id := self._id_of(reply, is_over=is_over):
                requests += reply.message.requests(reply_id)
            else:
                self._ended.append(reply)
        return requests if block or requests else None

    def _note(self, event: Event) -> None:
        if event.type == "assistant":
            self.answered = True
        elif event.subtype == "api_retry":
            self.retry = event
        elif limit := event.rate_limit_info:
            self.at_limit = limit.status == "rejected"
            self.resets_at = limit.resets_at if self.at_limit else None
            self.windows += windows_in(limit.unified_windows)
        elif event.type == "result":
            self.result = event
            for used in event.model_usage_since_last_result.values():
                self.total += used.counted()

    def _follow(self, event: Event) -> None:
        """Begin, add to or end the reply of the event's conversation."""
        conversation = event.parent_tool_use_id
        reply = self._under_way.get(conversation)
        message = event.event.message if event.event else event.message
        if message and message.requests(""):
            self.retry = None
            if event.event or not reply or not _is_block_of(reply, message, event.request_id):
                self._end(conversation)
                reply = self._under_way[conversation] = _Reply(message, event.uuid)
            reply.message, reply.request_id = message, event.request_id
            if event.uuid and not event.event:
                reply.block_uuids.append(event.uuid)
            if message.stop_reason is not None and not event.event:
                self._end(conversation)
        elif event.event and (closing := event.event.usage):
            if reply and reply.message.usage:
                reply.message.usage = reply.message.usage.updated(closing)
            self._end(conversation)
        elif event.subtype == "api_retry" or event.type == "result":
            self._end(conversation)

    def _end(self, conversation: str | None) -> None:
        if reply := self._under_way.pop(conversation, None):
            self._ended.append(reply)

    def _id_of(self, reply: _Reply, *, is_over: bool) -> str | None:
        """Return the id that the transcript has for the reply, or None until that is known."""
        logged = self._reply_ids
        if logged is not None and reply.block_uuids and not reply.request_id:
            if found := next(filter(None, map(logged.get, reply.block_uuids)), None):
                return found
            if not is_over and (logged or time.monotonic() < reply.seen_at + _TRANSCRIPT_SECONDS):
                return None
        return reply.message.reply_id(reply.request_id or reply.first_uuid)


def _is_block_of(reply: _Reply, message: ApiMessage, request_id: str | None) -> bool:
    return message.id == reply.message.id and reply.request_id in (None, request_id)
