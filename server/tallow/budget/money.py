"""Dollars, as estimates at list prices."""

from dataclasses import dataclass

from tallow.budget.usage import Usage


@dataclass(frozen=True)
class Rates:
    """Dollars a million tokens, for a request whose prompt is longer than `above_tokens`."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    above_tokens: int = 0

    def usd(self, usage: Usage) -> float:
        fresh = usage.input * self.input + usage.output * self.output
        return (
            fresh + usage.cache_read * self.cache_read + usage.cache_write * self.cache_write
        ) / 1e6


@dataclass(frozen=True)
class ModelUsage:
    """Requests to one model. Where its price depends on a prompt's size, their mean decides."""

    model: str
    usage: Usage
    requests: int = 1

    def usd(self, tiers: list[Rates]) -> float:
        prompt_tokens = (self.usage.raw - self.usage.output) / max(self.requests, 1)
        passed = [rates for rates in tiers if prompt_tokens > rates.above_tokens]
        return (passed[-1] if passed else tiers[0]).usd(self.usage)


@dataclass(frozen=True)
class Dollars:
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


def format_usd(usd: float) -> str:
    return "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"
