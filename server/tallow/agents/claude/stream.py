"""What Claude Code says on stdout with `--output-format stream-json`."""

from collections import defaultdict
from pathlib import Path

import msgspec

from tallow.agents.claude.usage import ApiMessage, ApiUsage, Holdback
from tallow.agents.records import Count, Tail, decode_lines
from tallow.budget.usage import Request, Usage


class _ApiEvent(msgspec.Struct):
    message: ApiMessage | None = None
    usage: ApiUsage | None = None


class _RateLimit(msgspec.Struct, rename="camel"):
    status: str = ""
    resets_at: float | None = None


class _ModelUsage(msgspec.Struct, rename="camel"):
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0


class Event(msgspec.Struct):
    type: str
    subtype: str = ""
    # assistant, stream_event
    message: ApiMessage | None = None
    event: _ApiEvent | None = None
    api_message_id: str | None = None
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
    model_usage_since_last_result: dict[str, _ModelUsage] = {}


_EVENTS = msgspec.json.Decoder(Event)


class Stream:
    """A reader of one launch's output, which keeps what decides its outcome."""

    def __init__(self, path: Path) -> None:
        self._tail = Tail(path)
        self._models: dict[str, str] = {}
        self._conversations: defaultdict[str | None, Holdback] = defaultdict(Holdback)
        self.answered = False
        self.retry: Event | None = None
        """The latest failed request, until one succeeds."""
        self.result: Event | None = None
        self.resets_at: float | None = None
        self.at_limit = False
        self.total = Usage()
        """The usage that the results so far report."""

    def read(self, *, finished: bool) -> list[Request] | None:
        """Return new requests. Unlike the transcript, this shows a reply that broke off."""
        block = self._tail.read(finished=finished)
        if not block:
            return (self._release() or None) if finished else None
        requests = []
        for event in decode_lines(block, _EVENTS):
            self._note(event)
            if request := self._request(event):
                self.retry = None
                message = event.event.message if event.event else event.message
                ended = message is None or message.stop_reason is not None
                requests += self._conversations[event.parent_tool_use_id].see(request, ended=ended)
            elif event.subtype == "api_retry" or event.type == "result":
                requests += self._conversations[event.parent_tool_use_id].release()
        return requests

    def _release(self) -> list[Request]:
        return [request for held in self._conversations.values() for request in held.release()]

    def _note(self, event: Event) -> None:
        if event.type == "assistant":
            self.answered = True
        elif event.subtype == "api_retry":
            self.retry = event
        elif limit := event.rate_limit_info:
            self.at_limit = limit.status == "rejected"
            self.resets_at = limit.resets_at if self.at_limit else None
        elif event.type == "result":
            self.result = event
            for used in event.model_usage_since_last_result.values():
                self.total += Usage(*msgspec.structs.astuple(used))

    def _request(self, event: Event) -> Request | None:
        if message := event.event.message if event.event else event.message:
            self._models[message.id] = message.model
            return message.request()
        if event.event and (message_id := event.api_message_id):
            model = self._models.get(message_id, "")
            return ApiMessage(message_id, model, event.event.usage).request()
        return None
