"""What Codex says and does."""

import shlex
from collections.abc import Iterator
from typing import Any

import msgspec

from tallow.agents.activity import Entry, ToolCall, action_of
from tallow.agents.codex.usage import TokenUsage
from tallow.agents.records import decode_lines

# Such a call never ran, so it has no item, and only its output says that it failed.
_NEVER_RAN = ("Script failed", "apply_patch verification failed")


def narrate(stdout: bytes) -> Iterator[Entry]:
    begun = set()
    for event in decode_lines(stdout, EVENTS):
        if (item := event.item) is None:
            continue
        if item.id not in begun:
            begun.add(item.id)
            yield from _beginning(item)
        if event.type == "item.completed":
            yield Entry("words", item.text if item.type == "agent_message" else "")
            yield Entry("output", item.aggregated_output)
            yield Entry("error", item.message)


def _beginning(item: "_Item") -> Iterator[Entry]:
    yield Entry("command", item.command)
    yield from (Entry("edit", change.path) for change in item.changes)
    yield Entry("tool", f"web_search {item.query}" if item.type == "web_search" else item.tool)


class CodexCalls:
    """A reader of the calls in a rollout, since stdout leaves out a patch that did not apply."""

    def __init__(self) -> None:
        self._unfinished: dict[str, str] = {}

    def read(self, lines: bytes) -> Iterator[ToolCall]:
        for record in decode_lines(lines, _RECORDS):
            payload, item = record.payload, record.payload.item
            if payload.type == "item_completed" and item and item.status:
                yield ToolCall(_action(item), item.status in ("failed", "declined"))
            elif payload.type.endswith("_call"):
                self._unfinished[payload.call_id] = payload.input or payload.arguments
            elif (action := self._unfinished.pop(payload.call_id, None)) and _never_ran(payload):
                yield ToolCall(action, failed=True)


def _action(item: "_LoggedItem") -> str:
    if item.command:
        return (
            item.command[-1] if item.command[1:2] in (["-c"], ["-lc"]) else shlex.join(item.command)
        )
    return action_of(item.tool or item.type, {"input": item.arguments or item.changes})


def _never_ran(payload: "_Payload") -> bool:
    output = payload.output
    text = output if isinstance(output, str) else "".join(part.text for part in output[:1])
    return text.startswith(_NEVER_RAN)


class _LoggedItem(msgspec.Struct):
    type: str
    status: str = ""
    command: list[str] = []
    tool: str = ""
    arguments: Any = None
    changes: Any = None


class _Part(msgspec.Struct):
    text: str = ""


class _Payload(msgspec.Struct):
    type: str
    item: _LoggedItem | None = None
    call_id: str = ""
    input: str = ""
    arguments: str = ""
    output: str | list[_Part] = ""


class _Record(msgspec.Struct):
    payload: _Payload


class _Change(msgspec.Struct):
    path: str


class _Item(msgspec.Struct):
    type: str
    id: str = ""
    text: str = ""
    command: str = ""
    aggregated_output: str = ""
    changes: list[_Change] = []
    tool: str = ""
    query: str = ""
    message: str = ""


class _Error(msgspec.Struct):
    message: str = ""


class Event(msgspec.Struct):
    type: str
    thread_id: str | None = None
    message: str = ""
    item: _Item | None = None
    error: _Error | None = None
    usage: TokenUsage | None = None


EVENTS = msgspec.json.Decoder(Event)
_RECORDS = msgspec.json.Decoder(_Record)
