"""One thing that an agent said or did, whichever the agent."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

_EDITING_TOOLS = {"edit", "multiedit", "notebookedit", "write", "write_file", "replace"}
_PATHS = ("file_path", "filePath", "notebook_path")
_SUBJECTS = (*_PATHS, "pattern", "query", "url", "description", "path", "dir_path", "prompt")


@dataclass(frozen=True)
class Entry:
    kind: Literal["words", "command", "output", "edit", "tool", "error"]
    text: str


def tool_call(name: str, given: Mapping[str, Any]) -> Entry:
    """The agents name their tools differently, but the tools' parameters much alike."""
    if isinstance(command := given.get("command"), str):
        return Entry("command", command)
    subject = next((given[key] for key in _SUBJECTS if isinstance(given.get(key), str)), "")
    if name.lower() in _EDITING_TOOLS:
        return Entry("edit", subject)
    return Entry("tool", f"{name} {subject}")
