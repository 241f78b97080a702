"""Choosing the narrator."""

from collections.abc import Callable, Iterable

from tallow.agents.narration import claude, codex, command, gemini, opencode
from tallow.agents.narration.entries import Entry

_NARRATORS: dict[str, Callable[[bytes], Iterable[Entry]]] = {
    "claude": claude.narrate,
    "codex": codex.narrate,
    "opencode": opencode.narrate,
    "gemini": gemini.narrate,
    "command": command.narrate,
}


def narrate(agent: str, stdout: bytes) -> list[Entry]:
    """`stdout` may begin and end in the middle of a line."""
    return [entry for entry in _NARRATORS[agent](stdout) if entry.text.strip()]
