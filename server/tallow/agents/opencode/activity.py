"""What OpenCode says and does. It prints a call once it has ended, and none of a subagent's."""

from collections.abc import Iterator
from typing import Any

import msgspec

from tallow.agents.activity import Entry, ToolCall, action_of, entry_for_call
from tallow.agents.opencode.usage import Tokens
from tallow.agents.records import Usd, decode_lines
from tallow.agents.steps import MAIN, StepReader


def narrate(stdout: bytes) -> Iterator[Entry]:
    for event in decode_lines(stdout, EVENTS):
        part = event.part
        if part and event.type == "text":
            yield Entry("words", part.text)
        elif part and event.type == "tool_use" and (state := part.state):
            yield (call := entry_for_call(part.tool, state.input))
            if call.kind == "command":
                yield Entry("output", state.output)
            yield Entry("error", state.error)


class OpenCodeCalls:
    def __init__(self) -> None:
        self._in_this_step: list[ToolCall] = []

    def read(self, lines: bytes) -> Iterator[ToolCall]:
        for event in decode_lines(lines, EVENTS):
            if event.part and (state := event.part.state):
                failed = state.status == "error" or bool(state.metadata.get("exit"))
                self._in_this_step.append(ToolCall(action_of(event.part.tool, state.input), failed))
            elif event.type == "step_finish":
                # A step's usage comes after its calls, and is lost if the agent is ended sooner.
                yield from self._in_this_step
                self._in_this_step = []


class OpenCodeSteps(StepReader):
    def read(self, lines: bytes) -> Iterator[str]:
        # A request that fails and is tried again starts a step too, but finishes none.
        return (MAIN for event in decode_lines(lines, _KINDS) if event.type == "step_finish")


class _State(msgspec.Struct):
    status: str = ""
    metadata: dict[str, Any] = {}
    input: dict[str, Any] = {}
    output: str = ""
    error: str = ""


class _Part(msgspec.Struct):
    id: str = ""
    text: str = ""
    tool: str = ""
    state: _State | None = None
    tokens: Tokens | None = None
    cost: Usd | None = None


class _Detail(msgspec.Struct, frozen=True, rename="camel"):
    message: str = ""
    status_code: int | None = None


class Error(msgspec.Struct):
    name: str = ""
    data: _Detail = _Detail()


class Event(msgspec.Struct):
    type: str
    session_id: str = msgspec.field(name="sessionID")
    timestamp: float = 0
    part: _Part | None = None
    error: Error | None = None


class _Kind(msgspec.Struct):
    type: str


EVENTS = msgspec.json.Decoder(Event)
_KINDS = msgspec.json.Decoder(_Kind)
