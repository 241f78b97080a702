"""The conversations of all four agents."""

import sqlite3
from collections.abc import Mapping

from tallow.transcripts.conversations import claude, codex, gemini, opencode
from tallow.transcripts.conversations.turns import Conversation, Scope

_AGENTS = (
    (claude.logs, claude.read),
    (codex.logs, codex.read),
    (gemini.logs, gemini.read),
    (opencode.logs, opencode.read),
)


def find_conversations(
    environment: Mapping[str, str], scope: Scope
) -> tuple[list[Conversation], list[str]]:
    """Whole conversations that may have gone on since `scope.since`, and the unreadable logs."""
    found: list[Conversation] = []
    unreadable = []
    for logs, read in _AGENTS:
        for log in logs(environment, scope):
            try:
                found += (conversation for conversation in read(log, scope) if conversation.turns)
            except (OSError, sqlite3.Error) as error:
                unreadable.append(f"{log} ({getattr(error, 'strerror', error)})")
    return found, unreadable
