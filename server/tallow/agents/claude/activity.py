"""What Claude Code says and does. It prints a call and its result apart, for subagents too."""

from collections.abc import Iterator
from typing import Any

import msgspec

from tallow.agents.activity import Entry, ToolCall, action_of, entry_for_call
from tallow.agents.claude.replies import SYNTHETIC_MODEL
from tallow.agents.records import decode_lines
from tallow.agents.steps import MAIN, StepReader


def narrate(stdout: bytes) -> Iterator[Entry]:
    commands = set()
    for event in decode_lines(stdout, _EVENTS):
        for block in event.message.content:
            if block.type == "text" and event.type == "assistant":
                yield Entry("words", block.text)
            elif block.type == "tool_use":
                yield (call := entry_for_call(block.name, block.input))
                if call.kind == "command":
                    commands.add(block.id)
            elif block.tool_use_id in commands:
                yield Entry("output", _result(block))
            elif block.is_error:
                yield Entry("error", _result(block))


class ClaudeCalls:
    def __init__(self) -> None:
        self._unfinished: dict[str, str] = {}

    def read(self, lines: bytes) -> Iterator[ToolCall]:
        for event in decode_lines(lines, _EVENTS):
            for block in event.message.content:
                if block.type == "tool_use":
                    self._unfinished[block.id] = action_of(block.name, block.input)
                elif action := self._unfinished.pop(block.tool_use_id or "", None):
                    yield ToolCall(action, block.is_error, event.parent_tool_use_id)


class ClaudeSteps(StepReader):
    """A reader that needs a reply's start as well as its id, since a relay may repeat one id."""

    def __init__(self) -> None:
        self._latest: dict[str, str] = {}

    def read(self, lines: bytes) -> Iterator[str]:
        for event in decode_lines(lines, _STEP_EVENTS):
            started = event.event and event.event.message
            reply = started or (event.message if event.type == "assistant" else None)
            conversation = event.parent_tool_use_id or MAIN
            if reply and reply.model != SYNTHETIC_MODEL:
                if started or self._latest.get(conversation) != reply.id:
                    yield conversation
                self._latest[conversation] = reply.id


def _result(block: "_Block") -> str:
    content = block.content
    return content if isinstance(content, str) else "\n".join(part.text for part in content)


class _Block(msgspec.Struct):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    input: dict[str, Any] = {}
    tool_use_id: str | None = None
    content: "str | list[_Block]" = ""
    is_error: bool = False


class _Message(msgspec.Struct):
    content: list[_Block]


class _Event(msgspec.Struct):
    message: _Message
    type: str = ""
    parent_tool_use_id: str | None = None


class _Reply(msgspec.Struct):
    id: str = ""
    model: str = ""


class _StepEvent(msgspec.Struct):
    type: str
    message: _Reply | None = None
    event: "_StepEvent | None" = None
    parent_tool_use_id: str | None = None


_EVENTS = msgspec.json.Decoder(_Event)
_STEP_EVENTS = msgspec.json.Decoder(_StepEvent)
