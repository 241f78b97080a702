"""What an agent said and did: entries for a person to read, and its finished tool calls."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from tallow.agents import load

_EDITING_TOOLS = {"edit", "multiedit", "notebookedit", "write", "write_file", "replace", "create"}
_PATHS = ("file_path", "filePath", "notebook_path")
_SUBJECTS = (*_PATHS, "pattern", "query", "url", "description", "path", "dir_path", "prompt")


@dataclass(frozen=True)
class Entry:
    kind: Literal["words", "command", "output", "edit", "tool", "error"]
    text: str


@dataclass(frozen=True)
class ToolCall:
    action: str
    """What the agent asked for. Two calls are the same call when this is equal."""
    failed: bool
    subagent: str | None = None
    """Whose call it was, where one log holds several conversations."""


class CallReader(Protocol):
    """A reader of the calls in one log, which it is given a block of whole lines at a time."""

    def read(self, lines: bytes) -> Iterator[ToolCall]: ...


def narrate(agent: str, stdout: bytes) -> list[Entry]:
    """Return the entries in an agent's output, which may begin and end in the middle of a line."""
    return [entry for entry in load(agent, "activity").narrate(stdout) if entry.text.strip()]


def entry_for_call(name: str, given: Mapping[str, Any]) -> Entry:
    """Return a call as an entry. Agents name their tools differently, but parameters alike."""
    if isinstance(command := given.get("command"), str):
        return Entry("command", command)
    subject = next((given[key] for key in _SUBJECTS if isinstance(given.get(key), str)), "")
    if name.lower() in _EDITING_TOOLS:
        return Entry("edit", subject)
    return Entry("tool", f"{name} {subject}")


def action_of(tool: str, given: Mapping[str, Any]) -> str:
    """Return a call as text. A command stands alone, since models reword its description."""
    if isinstance(command := given.get("command"), str):
        return command
    return f"{tool} {json.dumps(given, sort_keys=True, ensure_ascii=False)}"
