"""A quick estimate of what one of Codex's rollouts has gained."""

from collections.abc import Iterator
from typing import Any

from tallow.agents.glances import Reply, counters, glance_at_lines

_COUNTERS = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")


def glance(path: str, position: int) -> list[Reply]:
    return glance_at_lines(path, position, (b"token_usage", b'"turn_context"'), _replies)


def _replies(records: Iterator[Any]) -> Iterator[Reply]:
    model = ""
    for record in records:
        payload = record["payload"]
        model, info = payload.get("model") or model, payload.get("info") or {}
        if usage := payload.get("usage") or info.get("last_token_usage"):
            # A request is logged twice, both times with the thread's total.
            total = payload.get("thread_token_usage") or info.get("total_token_usage")
            name = counters(total, *_COUNTERS)[:2] if total else payload["response_id"]
            prompt, output, read, written = counters(usage, *_COUNTERS)
            yield str(name), model, (max(0, prompt - read - written), output, read, written)
