"""A quick estimate of what one of Gemini CLI's chats has gained."""

from collections.abc import Iterator
from typing import Any

from tallow.agents.glances import Reply, counters, glance_at_lines


def glance(path: str, position: int) -> list[Reply]:
    return glance_at_lines(path, position, (b'"tokens"',), _replies)


def _replies(records: Iterator[Any]) -> Iterator[Reply]:
    for record in records:
        if record.get("type") == "gemini" and (tokens := record.get("tokens")):
            prompt, output, read, thoughts = counters(
                tokens, "input", "output", "cached", "thoughts"
            )
            fresh = max(0, prompt - read) + int(tokens.get("tool") or 0)
            yield record["id"], record.get("model") or "", (fresh, output + thoughts, read, 0)
