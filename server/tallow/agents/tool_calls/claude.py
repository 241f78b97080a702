"""Claude Code prints a call and its result as two events, for its subagents too."""

from collections.abc import Iterator
from typing import Any

import msgspec

from tallow.agents.tool_calls.call import ToolCall, action_of
from tallow.transcripts.tail import decode_lines


class ClaudeCalls:
    def __init__(self) -> None:
        self._unfinished: dict[str, str] = {}

    def read(self, lines: bytes) -> Iterator[ToolCall]:
        for event in decode_lines(lines, _EVENTS):
            for block in event.message.content:
                if block.type == "tool_use":
                    self._unfinished[block.id] = action_of(block.name, block.input)
                elif action := self._unfinished.pop(block.tool_use_id, None):
                    yield ToolCall(action, block.is_error, event.parent_tool_use_id)


class _Block(msgspec.Struct):
    type: str
    id: str = ""
    name: str = ""
    input: dict[str, Any] = {}
    tool_use_id: str = ""
    is_error: bool = False


class _Message(msgspec.Struct):
    content: list[_Block]


class _Event(msgspec.Struct):
    message: _Message
    parent_tool_use_id: str | None = None


_EVENTS = msgspec.json.Decoder(_Event)
