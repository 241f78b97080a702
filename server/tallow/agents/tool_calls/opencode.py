"""OpenCode prints a call when it has ended. It prints none of a subagent's."""

from collections.abc import Iterator
from typing import Any

import msgspec

from tallow.agents.tool_calls.call import ToolCall, action_of
from tallow.transcripts.tail import decode_lines


class OpenCodeCalls:
    def __init__(self) -> None:
        self._in_this_step: list[ToolCall] = []

    def read(self, lines: bytes) -> Iterator[ToolCall]:
        for event in decode_lines(lines, _EVENTS):
            if state := event.part.state:
                failed = state.status == "error" or bool(state.metadata.get("exit"))
                self._in_this_step.append(ToolCall(action_of(event.part.tool, state.input), failed))
            elif event.type == "step_finish":
                # A step's usage comes after its calls, and is lost if the agent is ended sooner.
                yield from self._in_this_step
                self._in_this_step = []


class _State(msgspec.Struct):
    status: str = ""
    input: dict[str, Any] = {}
    metadata: dict[str, Any] = {}


class _Part(msgspec.Struct):
    tool: str = ""
    state: _State | None = None


class _Event(msgspec.Struct):
    type: str
    part: _Part


_EVENTS = msgspec.json.Decoder(_Event)
