"""The events of `codex exec --json`."""

from collections.abc import Iterator

import msgspec

from tallow.agents.narration.entries import Entry
from tallow.transcripts.tail import decode_lines


def narrate(stdout: bytes) -> Iterator[Entry]:
    begun = set()
    for event in decode_lines(stdout, _EVENTS):
        item = event.item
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


class _Change(msgspec.Struct):
    path: str


class _Item(msgspec.Struct):
    id: str
    type: str
    text: str = ""
    command: str = ""
    aggregated_output: str = ""
    changes: list[_Change] = []
    tool: str = ""
    query: str = ""
    message: str = ""


class _Event(msgspec.Struct):
    type: str
    item: _Item


_EVENTS = msgspec.json.Decoder(_Event)
