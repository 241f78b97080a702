"""Claude Code's `stream-json`."""

from collections.abc import Iterator
from typing import Any

import msgspec

from tallow.agents.narration.entries import Entry, tool_call
from tallow.transcripts.tail import decode_lines


def narrate(stdout: bytes) -> Iterator[Entry]:
    commands = set()
    for event in decode_lines(stdout, _EVENTS):
        for block in event.message.content:
            if block.type == "text" and event.type == "assistant":
                yield Entry("words", block.text)
            elif block.type == "tool_use":
                yield (call := tool_call(block.name, block.input))
                if call.kind == "command":
                    commands.add(block.id)
            elif block.tool_use_id in commands:
                yield Entry("output", _result(block))
            elif block.is_error:
                yield Entry("error", _result(block))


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
    type: str
    message: _Message


_EVENTS = msgspec.json.Decoder(_Event)
