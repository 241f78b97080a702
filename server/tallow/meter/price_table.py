"""The table of list prices: the one that genai-prices ships, or one downloaded on request."""

import json
import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import genai_prices
import httpx2
from genai_prices.data_snapshot import DataSnapshot, get_snapshot
from genai_prices.types import (
    ModelInfo,
    ModelPrice,
    StartDateConstraint,
    TieredPrices,
    TimeOfDateConstraint,
    _providers_from_raw,
)
from genai_prices.update_prices import DEFAULT_UPDATE_URL

from tallow.budget.rates import Rates, Schedule, usual_fast_factor
from tallow.system.errors import TallowError
from tallow.system.files import write_atomically
from tallow.system.text import one_line

_EPOCH = date(1970, 1, 1)
_FAST = {"speed": "fast", "service_tier": "priority"}
_BEDROCK_NAME = re.compile(r"([a-z-]+\.)?(anthropic|amazon|meta|mistral|openai|deepseek|qwen)\.")
_OLLAMA_TAG = re.compile(r":(latest|[\d.x]+b)\b")
_TIMEOUT_SECONDS = 30
_BAD_TABLE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


class Table(NamedTuple):
    snapshot: DataSnapshot
    is_downloaded: bool
    written_at: float

    @property
    def models(self) -> list[ModelInfo]:
        return [model for provider in self.snapshot.providers for model in provider.models]


def tables(downloaded: Path) -> list[Table]:
    """Return the tables to look a model up in, the newest first. A damaged one is left out."""
    found = [Table(get_snapshot(), False, Path(genai_prices.__file__).stat().st_mtime)]
    with suppress(OSError, *_BAD_TABLE):
        found.append(Table(_parsed(downloaded.read_bytes()), True, downloaded.stat().st_mtime))
    return sorted(found, key=lambda table: -table.written_at)


def download(url: str | None, path: Path) -> None:
    """Fetch a table, and put it at `path` only if every price in it can be used."""
    url = url or DEFAULT_UPDATE_URL
    try:
        response = httpx2.get(url, timeout=_TIMEOUT_SECONDS, follow_redirects=True)
        table = Table(_parsed(response.raise_for_status().content), True, 0)
        schedules = [_schedule(each, fast=fast) for each in table.models for fast in (False, True)]
        if not any(schedules):
            raise ValueError("it has no prices")
        text = response.content.decode()
    except (httpx2.HTTPError, httpx2.InvalidURL, *_BAD_TABLE) as error:
        cause = one_line(str(error).partition("\n")[0], 200).rstrip(".")
        raise TallowError(
            f"Cannot get a price table from {url}: {cause}. The prices are as they were."
        ) from None
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(path, text)


def schedule_of(model: str, provider: str, downloaded: Path, *, fast: bool) -> Schedule:
    """Return the model's list prices, or none if no table has them."""
    model = model.removesuffix("[1m]")
    prefix, _, bare = model.rpartition("/")
    # A hosted model may share its name with what is almost surely a local one.
    if _OLLAMA_TAG.search(model) and not provider:
        return []
    if _BEDROCK_NAME.match(bare):
        provider = "aws"
    names = (model, provider), (bare, provider), (bare, prefix), (model, ""), (bare, "")
    in_force = tables(downloaded)
    for name, provider_id in names:
        for table in in_force:
            with suppress(LookupError):
                _, found = table.snapshot.find_provider_model(name, None, provider_id or None, None)
                return _schedule(found, fast=fast)
    return []


@lru_cache(maxsize=1)
def _parsed(document: bytes) -> DataSnapshot:
    listed = json.loads(document)
    providers = listed["providers"] if isinstance(listed, dict) else listed
    # Extractors read replies, which Tallow does itself, and newer ones would only draw warnings.
    plain = [{**provider, "extractors": None} for provider in providers]
    return DataSnapshot(_providers_from_raw(plain), from_auto_update=True)


def _schedule(model: ModelInfo, *, fast: bool) -> Schedule:
    dated = model.prices if isinstance(model.prices, list) else []
    rules = [each.constraint for each in dated]
    rules += [each.constraint for each in model.price_variants or ()]
    days = {_EPOCH, *(rule.start_date for rule in rules if isinstance(rule, StartDateConstraint))}
    hours = [time(tzinfo=UTC)]
    for rule in rules:
        if isinstance(rule, TimeOfDateConstraint):
            hours += rule.start_time, rule.end_time
    schedule: Schedule = []
    for day in sorted(days):
        moments = [datetime.combine(day, hour) for hour in hours]
        # Spend is summed by the day, so a price that changes by the hour is taken at its peak.
        if tiers := max(_tiers_at(model, moment, fast=fast) for moment in moments):
            schedule.append(((day - _EPOCH).days if schedule else 0, tiers))
    return schedule


def _tiers_at(model: ModelInfo, moment: datetime, *, fast: bool) -> list[Rates]:
    """Return the rates then. On a day with no listed fast price, the latest premium is added."""
    standard = _tiers(model.get_prices(moment))
    if not (fast and standard):
        return standard
    if (listed := _tiers(model.get_prices(moment, _FAST))) != standard:
        return listed
    last = datetime.max.replace(tzinfo=UTC)
    usual, dearer = (_tiers(model.get_prices(last, context)) for context in (None, _FAST))
    is_listed = usual and usual[0].input and dearer != usual
    factor = dearer[0].input / usual[0].input if is_listed else usual_fast_factor(model.id)
    return [rates.times(factor) for rates in standard]


def _tiers(price: ModelPrice) -> list[Rates]:
    if price.input_mtok is None or price.output_mtok is None:
        return []
    listed = [price.input_mtok, price.output_mtok, price.cache_read_mtok, price.cache_write_mtok]
    listed += price.cache_write_1h_mtok, price.web_searches_kcount
    starts = {tier.start for usd in listed if isinstance(usd, TieredPrices) for tier in usd.tiers}
    tiers = []
    for start in sorted({0, *starts}):
        fresh, output, read, write, for_an_hour, searches = (_above(usd, start) for usd in listed)
        search = searches and searches / 1000
        rates = Rates.filled_in(fresh or 0, output or 0, read, write, for_an_hour, search)
        if not all(0 <= usd < math.inf for usd in rates):
            raise ValueError("a price is negative or not a number")
        tiers.append(rates._replace(above_tokens=start))
    return tiers


def _above(price: Decimal | TieredPrices | None, tokens: int) -> float | None:
    if isinstance(price, TieredPrices):
        price = [price.base, *(tier.price for tier in price.tiers if tier.start <= tokens)][-1]
    return None if price is None else float(price)
