"""Gemini CLI's calls are read from its chats, because stdout leaves out a command's exit code."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from tallow.agents.tool_calls.call import ToolCall, action_of
from tallow.transcripts.tail import decode_lines

_BAD_EXIT = re.compile(r"^Exit Code: [1-9]\d*\n(?:.*\n)?Process Group PGID", re.M)


class GeminiCalls:
    def __init__(self) -> None:
        self._seen: set[str] = set()

    def read(self, lines: bytes) -> Iterator[ToolCall]:
        """A reply is written again, with all of its calls, whenever one of them changes state."""
        for record in decode_lines(lines, _RECORDS):
            for call in record.tool_calls:
                if call.status in ("success", "error") and call.id not in self._seen:
                    self._seen.add(call.id)
                    yield ToolCall(action_of(call.name, call.args), _has_failed(call))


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
    tool_calls: list[_Call] = []


_RECORDS = msgspec.json.Decoder(_Record)
