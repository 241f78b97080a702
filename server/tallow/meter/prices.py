"""Turn usage into dollars. What the price table says of each model is kept on disk."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from tallow.budget.rates import FREE, OwnPrice, Rates, Schedule, is_local, usual_fast_factor
from tallow.budget.usage import Dollars, ModelUsage, Terms, Usage
from tallow.system.files import write_atomically
from tallow.system.places import data_dir

UNNAMED_MODEL = "unnamed model"
_DOWNLOADED_TABLE = "price-table.json"


def dollars(spends: Iterable[ModelUsage], prices: Sequence[OwnPrice]) -> Dollars:
    costs, unpriced, listed = [], dict[str, int](), _list_prices()
    for spend in spends:
        if not (spend.usage.raw or spend.terms.web_searches):
            continue
        if (usd := _usd(spend, prices, listed)) is not None:
            costs.append(usd)
        else:
            name = spend.model or UNNAMED_MODEL
            unpriced[name] = unpriced.get(name, 0) + spend.usage.raw
    total = sum(costs) if costs or not unpriced else None
    return Dollars(total, tuple(sorted(unpriced)), sum(unpriced.values()))


def has_price(model: str, provider: str, prices: Sequence[OwnPrice]) -> bool:
    return not dollars([ModelUsage(model, Usage(1), Terms(provider))], prices).unpriced


def load_price_table() -> None:
    """Load the table now, or its first look-up would leave a running agent unwatched meanwhile."""
    _look_up(UNNAMED_MODEL, "", fast=False)


def has_saved_prices() -> bool:
    """Return whether any model's prices are on disk. Only a new model then needs the table."""
    return _list_prices().has_saved()


def keep_price_table_out() -> None:
    """Look new models up in a process of their own, as a loaded table is never freed."""
    _ListPrices.loads_table = False


def downloaded_table() -> Path:
    return data_dir() / _DOWNLOADED_TABLE


def _usd(spend: ModelUsage, prices: Sequence[OwnPrice], listed: _ListPrices) -> float | None:
    """Return the cost at the user's price, or else the list price, or else the agent's own."""
    usage, terms = spend.usage, spend.terms
    if rates := _users_rates(spend, prices) or listed.rates(spend):
        return rates.usd(usage, terms)
    if terms.own_cost and terms.own_cost.usd:
        return terms.own_cost.usd
    return spend.quoted_rate * usage.relative_cost if spend.quoted_rate else None


def _users_rates(spend: ModelUsage, prices: Sequence[OwnPrice]) -> Rates | None:
    for price in reversed(prices):
        model = spend.model.lower()
        names = model, model.rpartition("/")[2], f"{spend.terms.provider.lower()}/{model}"
        if price.model.lower() in names:
            return price.rates().times(usual_fast_factor(model) if spend.terms.fast else 1)
    return None


class _ListPrices:
    """The table's prices for the models seen so far. It is slow to load, so few commands do."""

    loads_table = True

    def __init__(self, path: Path, stamp: str) -> None:
        self._path, self._stamp = path, stamp
        self._known: dict[tuple[str, str, bool], Schedule] = {}

    def rates(self, spend: ModelUsage) -> Rates | None:
        key = spend.model, spend.terms.provider, bool(spend.terms.fast)
        if key not in self._known:
            self._read_saved()
        if key not in self._known and not self.loads_table:
            _have_saved(*key)
            self._read_saved()
        if key not in self._known:
            self._known[key] = _look_up(*key)
            with suppress(OSError):
                entries = [*self._known.copy().items()]
                write_atomically(self._path, json.dumps({self._stamp: entries}))
        for first_day, tiers in reversed(self._known[key]):
            if first_day <= spend.utc_day:
                passed = (each for each in tiers[::-1] if spend.prompt_tokens > each.above_tokens)
                return next(passed, tiers[0])
        return None

    def has_saved(self) -> bool:
        self._read_saved()
        return bool(self._known)

    def _read_saved(self) -> None:
        with suppress(OSError, ValueError, LookupError, TypeError):
            self._known |= {
                tuple(key): [(day, [Rates(*rates) for rates in tiers]) for day, tiers in schedule]
                for key, schedule in json.loads(self._path.read_bytes())[self._stamp]
            }


def _have_saved(model: str, provider: str, fast: bool) -> None:
    """Have another process look the model up and save its prices, if that takes the table."""
    if model and not is_local(model, provider):
        given = json.dumps([model, provider, fast]).encode()
        with suppress(OSError):
            subprocess.run([sys.executable, "-I", "-m", __name__], input=given, capture_output=True)


def _look_up(model: str, provider: str, fast: bool) -> Schedule:
    if is_local(model, provider):
        return [(0, [FREE])]
    if not model:
        return []
    from tallow.meter.price_table import schedule_of

    return schedule_of(model, provider, downloaded_table(), fast=fast)


def _list_prices() -> _ListPrices:
    """Return the prices in force. An update or an upgrade changes them, even in a live process."""
    folder, downloaded_at = data_dir(), 0
    with suppress(OSError):
        downloaded_at = (folder / _DOWNLOADED_TABLE).stat().st_mtime_ns
    return _opened(folder, downloaded_at)


@lru_cache(maxsize=1)
def _opened(folder: Path, downloaded_at: int) -> _ListPrices:
    # The look-up's own code counts too, as a new release may read the same table differently.
    spec = find_spec("genai_prices")
    sources = spec.origin if spec else None, Path(__file__).with_name("price_table.py")
    installed_at = [Path(source).stat().st_mtime_ns for source in sources if source]
    return _ListPrices(folder / "prices.json", f"{installed_at} {downloaded_at}")


if __name__ == "__main__":
    _model, _provider, _fast = json.load(sys.stdin)
    _list_prices().rates(ModelUsage(_model, Usage(), Terms(_provider, _fast)))
