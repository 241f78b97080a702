"""What Gemini CLI says and does. A reply is printed in pieces."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import msgspec

from tallow.agents.activity import Entry, ToolCall, action_of, entry_for_call
from tallow.agents.records import Count, decode_lines
from tallow.agents.steps import MAIN, StepReader

_BAD_EXIT = re.compile(r"^Exit Code: [1-9]\d*\n(?:.*\n)?Process Group PGID", re.M)


def narrate(stdout: bytes) -> Iterator[Entry]:
    commands = set()
    for role, events in groupby(decode_lines(stdout, EVENTS), key=lambda event: event.role):
        if role == "assistant":
            yield Entry("words", "".join(event.content for event in events))
            continue
        for event in events:
            if event.type == "tool_use":
                yield (call := entry_for_call(event.tool_name, event.parameters))
                if call.kind == "command":
                    commands.add(event.tool_id)
            elif event.error:
                yield Entry("error", event.error.message)
            elif event.tool_id in commands:
                yield Entry("output", event.output)


class GeminiCalls:
    """A reader of the calls in a chat file, since stdout leaves out a command's exit code."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def read(self, lines: bytes) -> Iterator[ToolCall]:
        # A reply is written again, with all of its calls, whenever one of them changes state.
        for record in decode_lines(lines, _RECORDS):
            for call in record.tool_calls:
                if call.status in ("success", "error") and call.id not in self._seen:
                    self._seen.add(call.id)
                    yield ToolCall(action_of(call.name, call.args), _has_failed(call))


class GeminiSteps(StepReader):
    """A reader of stdout, where all of a reply's calls come before the first result."""

    def __init__(self) -> None:
        self._is_replying = False

    def read(self, lines: bytes) -> Iterator[str]:
        for event in decode_lines(lines, EVENTS):
            if event.type == "tool_result":
                self._is_replying = False
            elif (event.type == "tool_use" or event.role == "assistant") and not self._is_replying:
                self._is_replying = True
                yield MAIN


class SubagentSteps(StepReader):
    """A reader of a subagent's chat, since stdout shows nothing of it."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._seen: set[str] = set()

    def read(self, lines: bytes) -> Iterator[str]:
        for record in decode_lines(lines, _RECORDS):
            if record.type == "gemini" and record.id not in self._seen:
                self._seen.add(record.id)
                yield self._name


def _has_failed(call: "_Call") -> bool:
    responses = (part.function_response.get("response") for part in call.result or ())
    outputs = (str(each.get("output")) for each in responses if isinstance(each, dict))
    return call.status == "error" or any(map(_BAD_EXIT.search, outputs))


class _Part(msgspec.Struct, rename="camel"):
    function_response: dict[str, Any] = {}


class _Call(msgspec.Struct):
    id: str
    name: str = ""
    status: str = ""
    args: dict[str, Any] = {}
    result: list[_Part] | None = None


class _Record(msgspec.Struct, rename="camel"):
    type: str = ""
    id: str = ""
    tool_calls: list[_Call] = []


class _Error(msgspec.Struct):
    message: str = ""


class _Stats(msgspec.Struct):
    total_tokens: Count = 0
    input: Count = 0
    cached: Count = 0


class Event(msgspec.Struct):
    type: str
    timestamp: str | None = None
    status: str = ""
    message: str = ""
    stats: _Stats | None = None
    role: str = ""
    content: str = ""
    tool_id: str | None = None
    tool_name: str = ""
    parameters: dict[str, Any] = {}
    output: str = ""
    error: _Error | None = None


EVENTS = msgspec.json.Decoder(Event)
_RECORDS = msgspec.json.Decoder(_Record)
