"""Token counts, as a provider bills them and as the caps count them, and their list price."""

from __future__ import annotations

from dataclasses import astuple, dataclass
from typing import NamedTuple

from tallow.budget.figures import format_usd

COUNTERS = ("input", "output", "cache_read", "cache_write")
RELATIVE_COSTS = dict(zip(COUNTERS, (1, 5, 0.1, 1.25), strict=True))
"""What tokens usually cost beside input. A session's own cost is shared out by these."""
DEFAULT_CACHE_READ_WEIGHT = 0.1
NARROWED_BY = "#"
"""In a request's id, what follows an id that may repeat. Earlier releases stored that alone."""
DEMO_MODEL = "tallow-demo"
"""Nobody is billed for its tokens, so totals over all projects leave them out."""


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens in four counters that do not overlap. Reasoning is part of output."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def raw(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    def weighted(self, cache_read_weight: float) -> int:
        """Return the tokens as the caps count them, where a cache read costs only a fraction."""
        fresh_tokens = self.input + self.output + self.cache_write
        return fresh_tokens + round(self.cache_read * cache_read_weight)

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write

    @property
    def relative_cost(self) -> float:
        return sum(getattr(self, name) * cost for name, cost in RELATIVE_COSTS.items())

    def at_least(self, other: Usage) -> Usage:
        """Return each counter's maximum, which combines two reports of one request."""
        return Usage(*map(max, astuple(self), astuple(other)))

    def beyond(self, other: Usage) -> Usage:
        """Return how far each counter is above the other's, or 0 where it is not."""
        return Usage(*(max(0, a - b) for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
        )


class OwnCost(NamedTuple):
    """What an agent says that it was billed. Leave it out where the agent only guesses."""

    usd: float
    so_far: Usage | None = None
    """The usage that `usd` pays for, if it is the session's running total for the model.

    Report such a total as a request of its own with no usage. None means this request alone.
    """


class Terms(NamedTuple):
    """All that changes a request's price besides its model, its time and its four counters."""

    provider: str = ""
    """Who served it, in the agent's words, such as "ollama". Empty if the log does not say."""
    fast: bool = False
    """Whether it ran in Anthropic's fast mode or OpenAI's priority tier."""
    us_only: bool = False
    """Whether inference was kept within the United States."""
    cache_write_1h: int = 0
    """The part of `cache_write` that is kept for an hour instead of five minutes."""
    web_searches: int = 0
    own_cost: OwnCost | None = None


STANDARD = Terms()


# It is not frozen only because that makes each one several times slower to build.
@dataclass(slots=True)
class Request:
    """One report of a model request. A later one with the same source and id may count higher."""

    source: str
    """What the id is unique within: an agent's name, or something narrower if its ids repeat."""
    id: str
    usage: Usage
    model: str = ""
    timestamp: float | None = None
    estimated: bool = False
    """Whether the usage was worked out from the text's length, as the provider reported none."""
    terms: Terms = STANDARD


def estimate_usage(prompt: str, reply: str) -> Usage:
    """Return a token for every four bytes, which is truer across scripts than characters are."""

    def tokens(text: str) -> int:
        return -(-len(text.encode(errors="replace")) // 4)

    return Usage(input=tokens(prompt), output=tokens(reply))


class ModelUsage(NamedTuple):
    """The sum of requests that share all that their price depends on."""

    model: str
    usage: Usage
    terms: Terms = STANDARD
    utc_day: int = 0
    """The day, counted from 1970. Prices change at midnight UTC."""
    prompt_tokens: int = 0
    """A length that no prompt among them exceeds, and that is in the same price tier."""
    quoted_rate: float | None = None
    """Dollars for each unit of `Usage.relative_cost`, by the agent's own running total."""


@dataclass(frozen=True)
class Dollars:
    """An estimate at list prices, and the models and tokens that it has to leave out."""

    usd: float | None
    """None when tokens were spent and none of them has a price."""
    unpriced: tuple[str, ...] = ()
    unpriced_tokens: int = 0

    def __str__(self) -> str:
        if self.usd is None:
            return "unpriced"
        return format_usd(self.usd) + " + unpriced" * bool(self.unpriced)

    def as_json(self) -> dict[str, object]:
        return {
            "usd": None if self.usd is None else round(self.usd, 6),
            "basis": "list-price estimate",
            "unpriced": list(self.unpriced),
            "unpriced_tokens": self.unpriced_tokens,
        }
