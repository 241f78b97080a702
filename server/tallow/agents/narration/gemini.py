"""Gemini CLI's `stream-json`, in which a reply comes in pieces."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import msgspec

from tallow.agents.narration.entries import Entry, tool_call
from tallow.transcripts.tail import decode_lines


def narrate(stdout: bytes) -> Iterator[Entry]:
    commands = set()
    for role, events in groupby(decode_lines(stdout, _EVENTS), key=lambda event: event.role):
        if role == "assistant":
            yield Entry("words", "".join(event.content for event in events))
            continue
        for event in events:
            if event.type == "tool_use":
                yield (call := tool_call(event.tool_name, event.parameters))
                if call.kind == "command":
                    commands.add(event.tool_id)
            elif event.error:
                yield Entry("error", event.error.message)
            elif event.tool_id in commands:
                yield Entry("output", event.output)


class _Error(msgspec.Struct):
    message: str = ""


class _Event(msgspec.Struct):
    type: str
    role: str = ""
    content: str = ""
    tool_id: str | None = None
    tool_name: str = ""
    parameters: dict[str, Any] = {}
    output: str = ""
    error: _Error | None = None


_EVENTS = msgspec.json.Decoder(_Event)
