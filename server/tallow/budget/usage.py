"""Token counts, as a provider bills them and as the caps count them."""

from __future__ import annotations

from dataclasses import astuple, dataclass

DEFAULT_CACHE_READ_WEIGHT = 0.1
DEMO_MODEL = "tallow-demo"
"""Nobody is billed for its tokens, so totals over all projects leave them out."""


@dataclass(frozen=True, slots=True)
class Usage:
    """Four disjoint counters. Reasoning is part of output."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def raw(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    def weighted(self, cache_read_weight: float) -> int:
        """Tokens as the caps count them: a cache read costs a fraction of a fresh token."""
        fresh_tokens = self.input + self.output + self.cache_write
        return fresh_tokens + round(self.cache_read * cache_read_weight)

    def at_least(self, other: Usage) -> Usage:
        """Each counter's maximum, as for two sightings of one request."""
        return Usage(*map(max, astuple(self), astuple(other)))

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
        )


@dataclass(frozen=True, slots=True)
class Request:
    """One sighting of a model request. A later sighting with the same key may count higher."""

    source: str
    """Whose ids these are: an agent's name, or something narrower when its ids can repeat."""
    id: str
    usage: Usage
    model: str = ""
    timestamp: float | None = None
    estimated: bool = False
    """The provider reported no usage, so it was worked out from the length of the text."""


def estimate_usage(prompt: str, reply: str) -> Usage:
    """A token for every four bytes, which holds better across scripts than characters do."""

    def tokens(text: str) -> int:
        return -(-len(text.encode(errors="replace")) // 4)

    return Usage(input=tokens(prompt), output=tokens(reply))
