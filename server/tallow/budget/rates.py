"""What a model charges, and the rules that fill in what a price table does not say."""

import re
from typing import NamedTuple, Protocol, Self

from tallow.budget.usage import Terms, Usage

LOCAL_PROVIDER = "local"
_LOCAL_PROVIDERS = {LOCAL_PROVIDER, "ollama", "lmstudio", "llama.cpp", "llamacpp", "llama-cpp"}
_US_ONLY_FACTOR = 1.1
_WEB_SEARCH_USD = 0.01


class Rates(NamedTuple):
    """Dollars per million tokens, for a request whose prompt is longer than `above_tokens`."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    web_search: float
    """Dollars for one search."""
    above_tokens: int = 0

    @classmethod
    def filled_in(
        cls,
        input_usd: float,
        output_usd: float,
        cache_read: float | None = None,
        cache_write: float | None = None,
        cache_write_1h: float | None = None,
        web_search: float | None = None,
    ) -> Self:
        """Return the rates, with the usual one in place of each that is None."""
        read, write = (input_usd if usd is None else usd for usd in (cache_read, cache_write))
        if cache_write_1h is None:
            cache_write_1h = max(2 * input_usd, write) if write > input_usd else write
        if web_search is None:
            web_search = _WEB_SEARCH_USD if input_usd else 0
        return cls(input_usd, output_usd, read, write, cache_write_1h, web_search)

    def times(self, factor: float) -> "Rates":
        """Return these rates with every token's price multiplied."""
        return Rates._make([*(usd * factor for usd in self[:5]), *self[5:]])

    def usd(self, usage: Usage, terms: Terms) -> float:
        for_an_hour = min(terms.cache_write_1h, usage.cache_write)
        millionths = (
            usage.input * self.input
            + usage.output * self.output
            + usage.cache_read * self.cache_read
            + (usage.cache_write - for_an_hour) * self.cache_write
            + for_an_hour * self.cache_write_1h
        )
        factor = _US_ONLY_FACTOR if terms.us_only else 1
        return millionths * factor / 1e6 + terms.web_searches * self.web_search


FREE = Rates.filled_in(0, 0)

Schedule = list[tuple[int, list[Rates]]]
"""A model's prices from each UTC day on, the earliest and the shortest prompts first."""


def usual_fast_factor(model: str) -> float:
    """Return how many times dearer fast mode or the priority tier is, where no table says."""
    return 6 if re.search(r"opus-4[-.]6", model) else 2


def is_local(model: str, provider: str) -> bool:
    """Return whether the user's own machine serves the model. Ollama passes cloud models on."""
    served_by = provider or model.rpartition("/")[0].partition("/")[0]
    return served_by.lower() in _LOCAL_PROVIDERS and not model.endswith(("-cloud", ":cloud"))


class OwnPrice(Protocol):
    """A price that the user gives in place of a model's list price."""

    @property
    def model(self) -> str: ...

    def rates(self) -> Rates: ...
