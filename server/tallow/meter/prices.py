"""List prices, from the data that genai-prices ships. Nothing is fetched."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from tallow.budget.usage import Dollars, ModelUsage, Rates
from tallow.system.files import write_atomically
from tallow.system.places import data_dir

if TYPE_CHECKING:
    from tallow.config.models import Price


def dollars(spends: Iterable[ModelUsage], prices: Sequence[Price]) -> Dollars:
    costs, unpriced = [], dict[str, int]()
    for spend in spends:
        if not spend.usage.raw:
            continue
        if tiers := rates_for(spend.model, prices):
            costs.append(spend.usd(tiers))
        else:
            name = spend.model or "unnamed model"
            unpriced[name] = unpriced.get(name, 0) + spend.usage.raw
    usd = sum(costs) if costs or not unpriced else None
    return Dollars(usd, tuple(sorted(unpriced)), sum(unpriced.values()))


def rates_for(model: str, prices: Sequence[Price]) -> list[Rates]:
    """Return the model's rates by size of prompt, smallest first, or none if it has no price."""
    names = model.lower(), model.lower().rpartition("/")[2]
    for price in reversed(prices):
        if price.model.lower() in names:
            return [price.rates()]
    return _list_price(model) if model else []


@cache
def _list_price(model: str) -> list[Rates]:
    """Return the library's rates, which are kept on disk for a day because it is slow to load."""
    path, spec = data_dir() / "prices.json", find_spec("genai_prices")
    installed_at = Path(spec.origin).stat().st_mtime if spec and spec.origin else 0
    stamp = f"{installed_at} {time.strftime('%Y-%m-%d')}"
    try:
        known = json.loads(path.read_bytes())[stamp]
    except (OSError, ValueError, KeyError):
        known = {}
    if model not in known:
        known[model] = [asdict(rates) for rates in _look_up(model)]
        with suppress(OSError):
            write_atomically(path, json.dumps({stamp: known}))
    return [Rates(**rates) for rates in known[model]]


def _look_up(model: str) -> list[Rates]:
    from genai_prices import Usage, calc_price
    from genai_prices.types import TieredPrices

    provider, _, bare = model.rpartition("/")
    for name, provider_id in ((bare, provider or None), (model, None), (bare, None)):
        try:
            listed = calc_price(Usage(), name, provider_id=provider_id).model_price
        except LookupError:
            continue
        if listed.input_mtok is None or listed.output_mtok is None:
            return []
        cache_prices = listed.cache_read_mtok, listed.cache_write_mtok
        four = [listed.input_mtok, listed.output_mtok]
        four += [listed.input_mtok if price is None else price for price in cache_prices]
        tiers = [
            {0: price.base} | {tier.start: tier.price for tier in price.tiers}
            if isinstance(price, TieredPrices)
            else {0: price}
            for price in four
        ]
        rates = []
        for start in sorted(set().union(*tiers)):
            at = [float(tier[max(begin for begin in tier if begin <= start)]) for tier in tiers]
            rates.append(Rates(at[0], at[1], at[2], at[3], start))
        return rates
    return []
