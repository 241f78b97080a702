"""The events of `opencode run --format json`, which prints a tool call only once it has ended."""

from collections.abc import Iterator
from typing import Any

import msgspec

from tallow.agents.narration.entries import Entry, tool_call
from tallow.transcripts.tail import decode_lines


def narrate(stdout: bytes) -> Iterator[Entry]:
    for event in decode_lines(stdout, _EVENTS):
        part = event.part
        if event.type == "text":
            yield Entry("words", part.text)
        elif event.type == "tool_use" and (state := part.state):
            yield (call := tool_call(part.tool, state.input))
            if call.kind == "command":
                yield Entry("output", state.output)
            yield Entry("error", state.error)


class _State(msgspec.Struct):
    input: dict[str, Any] = {}
    output: str = ""
    error: str = ""


class _Part(msgspec.Struct):
    text: str = ""
    tool: str = ""
    state: _State | None = None


class _Event(msgspec.Struct):
    type: str
    part: _Part


_EVENTS = msgspec.json.Decoder(_Event)
