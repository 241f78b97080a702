"""One finished tool call, whichever the agent."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(frozen=True)
class ToolCall:
    action: str
    """What the agent asked for. Two calls are the same call when this is equal."""
    failed: bool
    subagent: str | None = None
    """Whose call it was, where one log holds several conversations."""


class CallReader(Protocol):
    """Reads the calls in one log, a block of whole lines at a time."""

    def read(self, lines: bytes) -> Iterator[ToolCall]: ...


def action_of(tool: str, given: Mapping[str, Any]) -> str:
    """Return a call as text. A command stands alone, since models reword its description."""
    if isinstance(command := given.get("command"), str):
        return command
    return f"{tool} {json.dumps(given, sort_keys=True, ensure_ascii=False)}"
