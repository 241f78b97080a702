"""A quick estimate of what one of Claude Code's transcripts has gained."""

from collections.abc import Iterator
from typing import Any

from tallow.agents.glances import Reply, UnclearError, counters, glance_at_lines

_COUNTERS = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)


def glance(path: str, position: int) -> list[Reply]:
    return glance_at_lines(path, position, (b'"usage"',), _replies)


def _replies(records: Iterator[Any]) -> Iterator[Reply]:
    for record in records:
        if call := (record.get("attachment") or {}).get("came"):
            yield f"call:{record.get('timestamp')}", "", counters(call["usage"], *_COUNTERS)
        elif record.get("type") == "assistant" and (usage := record["message"].get("usage")):
            if any(
                step.get("type", "message") != "message" for step in usage.get("iterations") or ()
            ):
                raise UnclearError
            fresh, _, read, written = used = counters(usage, *_COUNTERS)
            request = record.get("requestId") or record.get("requestRef") or (fresh, read, written)
            yield f"{record['message'].get('id')} {request}", record["message"]["model"], used
