"""What Codex says and does."""

import shlex
from collections.abc import Iterator
from typing import Any

import msgspec

from tallow.agents.activity import Entry, ToolCall, action_of
from tallow.agents.codex.rollout import TokenUsage
from tallow.agents.records import decode_lines, instant
from tallow.agents.steps import MAIN, StepReader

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


class CodexSteps(StepReader):
    """A reader of stdout, where calls that one reply makes in turn look like several steps."""

    def __init__(self) -> None:
        self._begun: set[str] = set()
        self._is_replying = False

    def read(self, lines: bytes) -> Iterator[str]:
        for event in decode_lines(lines, EVENTS):
            if (item := event.item) and item.type not in ("error", "reasoning", "todo_list"):
                if item.id not in self._begun and not self._is_replying:
                    self._is_replying = True
                    yield MAIN
                self._begun.add(item.id)
                if event.type == "item.completed" and item.type != "agent_message":
                    self._is_replying = False


class RolloutSteps(StepReader):
    """A reader of one rollout, where all of a reply's calls come before the first result."""

    def __init__(self, name: str, since: float, seen_calls: set[str]) -> None:
        self._name, self._since = name, since
        self._seen_calls = seen_calls
        """Those of all the session's rollouts, since a subagent's copies its parent's."""
        self._is_replying = False

    def read(self, lines: bytes) -> Iterator[str]:
        for record in decode_lines(lines, _RECORDS):
            payload = record.payload
            if payload.type.endswith("_call_output"):
                self._is_replying = False
            elif payload.type.endswith("_call") and payload.call_id not in self._seen_calls:
                self._seen_calls.add(payload.call_id)
                if not self._is_replying and (instant(record.timestamp) or 0) >= self._since:
                    self._is_replying = True
                    yield self._name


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
    timestamp: str | None = None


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
