"""What Pi says and does. It prints each message when it ends, a tool's result included."""

from collections.abc import Iterator
from typing import Any

import msgspec

from tallow.agents.activity import Entry, ToolCall, action_of, entry_for_call
from tallow.agents.records import decode_lines
from tallow.agents.steps import MAIN, StepReader


def narrate(stdout: bytes) -> Iterator[Entry]:
    for message in messages_in(stdout):
        if message.role == "assistant":
            yield Entry("words", message.text)
            yield from (entry_for_call(call.name, call.arguments) for call in message.calls)
        elif message.tool_name == "bash":
            yield Entry("output", message.text)
        elif message.is_error:
            yield Entry("error", message.text)


class PiCalls:
    def __init__(self) -> None:
        self._unfinished: dict[str, str] = {}

    def read(self, lines: bytes) -> Iterator[ToolCall]:
        for message in messages_in(lines):
            for call in message.calls:
                self._unfinished[call.id] = action_of(call.name, call.arguments)
            if action := self._unfinished.pop(message.tool_call_id, None):
                yield ToolCall(action, message.is_error)


class PiSteps(StepReader):
    def read(self, lines: bytes) -> Iterator[str]:
        replies = (message for message in messages_in(lines) if message.role == "assistant")
        return (MAIN for reply in replies if reply.stop_reason != "error")


def messages_in(stdout: bytes) -> Iterator["Message"]:
    """Yield each message once. Other events repeat it."""
    return (event.message for event in decode_lines(stdout, EVENTS) if event.type == "message_end")


class _Block(msgspec.Struct):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    arguments: dict[str, Any] = {}


class Message(msgspec.Struct, rename="camel"):
    role: str
    content: str | list[_Block] = ""
    # assistant
    stop_reason: str = ""
    raw_stop_reason: str = ""
    error_message: str = ""
    # toolResult
    tool_call_id: str = ""
    tool_name: str = ""
    is_error: bool = False

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "\n".join(block.text for block in self.content if block.text)

    @property
    def calls(self) -> list[_Block]:
        blocks = [] if isinstance(self.content, str) else self.content
        return [block for block in blocks if block.type == "toolCall"]


class _Event(msgspec.Struct):
    type: str
    message: Message
    timestamp: str | None = None


EVENTS = msgspec.json.Decoder(_Event)
