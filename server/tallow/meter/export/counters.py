"""Turn the ledger, whose sums may fall, into counters that only rise.

A backend takes a fall for a restart from zero, and so counts the whole series a second time.
"""

import json
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tallow.budget.rates import OwnPrice
from tallow.budget.usage import Dollars, ModelUsage, Usage
from tallow.config.models import Settings
from tallow.meter.export import attributes
from tallow.meter.prices import dollars
from tallow.meter.stored_settings import stored_settings
from tallow.store import exports, spend
from tallow.store.database import Store
from tallow.store.exports import Series
from tallow.system.repositories import main_root

# A session's model or its own cost may be logged after its tokens.
_SETTLING_SECONDS = 3600
_SESSIONS_AT_ONCE = 500
_NANO = 10**9
# This keeps an absurd price of the user's within the store's integers.
_MOST_USD = 10**7


class Metric(NamedTuple):
    description: str
    amount: Callable[[Usage, Dollars], int]
    unit: str = "{token}"
    parts: int = 1
    """How many stored units make one `unit`. Whole numbers add up exactly."""


METRICS = {
    "gen_ai.client.inference.usage.input_tokens": Metric(
        "Input tokens, with those read from and written to the cache.", lambda used, _: used.prompt
    ),
    "gen_ai.client.inference.usage.output_tokens": Metric(
        "Output tokens, with reasoning.", lambda used, _: used.output
    ),
    "gen_ai.client.inference.usage.cache_read.input_tokens": Metric(
        "Input tokens read from the cache.", lambda used, _: used.cache_read
    ),
    "gen_ai.client.inference.usage.cache_write.input_tokens": Metric(
        "Input tokens written to the cache.", lambda used, _: used.cache_write
    ),
    "tallow.usage.cost": Metric(
        "An estimate at list prices, which leaves out unpriced tokens.",
        lambda _, cost: round(min(cost.usd or 0, _MOST_USD) * _NANO),
        "{USD}",
        _NANO,
    ),
    "tallow.usage.unpriced_tokens": Metric(
        "Input and output tokens of models that have no price.",
        lambda _, cost: cost.unpriced_tokens,
    ),
}


def count_what_is_new(store: Store, settings: Settings) -> None:
    """Add to each series what its sessions have spent since they were last counted.

    The usage then and now are both priced as of today, so a new price changes only new spend.
    """
    now, counted_at = time.time(), exports.ensure_exporter(store).counted_at
    folders = [Path(each).expanduser().resolve() for each in settings.export.folders]
    repository = cache(lambda folder: main_root(Path(folder)) if folder else Path())
    changed = [
        each
        for each in exports.changed_sessions(store, (counted_at or 0) - _SETTLING_SECONDS)
        if not folders or any(map(repository(each.folder).is_relative_to, folders))
    ]
    for start in range(0, len(changed), _SESSIONS_AT_ONCE):
        some = changed[start : start + _SESSIONS_AT_ONCE]
        usage, changes = defaultdict[str, list[ModelUsage]](list), Counter[tuple[str, str]]()
        for row in spend.query(store, spend.of_billed([s.id for s in some]), spend.BY_SESSION):
            usage[row.session_id].append(row.model_usage)
        for each in some:
            shared = attributes.of_session(each, repository(each.folder))
            runs_prices = stored_settings(store, each.run_id).prices if each.run_id else ()
            prices = [*settings.prices, *runs_prices]
            changes.update(_amounts(usage[each.id], shared, prices))
            changes.subtract(_amounts(exports.counted_usage(store, each.id), shared, prices))
        exports.count(store, [(each, usage[each.id]) for each in some], changes)
    with store.write():
        if counted_at is None:
            exports.publish_as_history(store)
        exports.note(store, counted_at=now)


def _amounts(
    usage: list[ModelUsage], shared: dict[str, str], prices: Sequence[OwnPrice]
) -> dict[tuple[str, str], int]:
    groups = defaultdict(list)
    for each in usage:
        groups[json.dumps(shared | attributes.of_model(each), sort_keys=True)].append(each)
    amounts: dict[tuple[str, str], int] = {}
    for labels, group in groups.items():
        used, cost = sum((each.usage for each in group), Usage()), dollars(group, prices)
        amounts |= {(name, labels): metric.amount(used, cost) for name, metric in METRICS.items()}
    return amounts


def risen(series: Sequence[Series]) -> Iterator[Series]:
    """Yield each series that can rise toward its count, as it is once it has.

    What one was given too much, as when a request turns out to be a run's and not the user's, is
    kept back from the series most like it. So the total is the ledger's, and nothing falls.
    """
    for metric in METRICS:
        same = [each for each in series if each.metric == metric]
        due = {each: each.counted - each.published for each in same}
        behind = [each for each in same if due[each] > 0]
        for ahead in (each for each in same if each.published > each.counted):
            excess, labels = ahead.published - ahead.counted, _labels(ahead)
            for each in sorted(behind, key=lambda s: (-len(labels & _labels(s)), s.started_at)):
                kept_back = min(excess, due[each])
                due[each] -= kept_back
                excess -= kept_back
        for each in filter(due.__getitem__, behind):
            value = each.published + due[each]
            yield each._replace(published=value, rose_at=time.time(), is_sent=False)


def _labels(series: Series) -> set[tuple[str, str]]:
    """Return the attributes that a request keeps when it moves to a run."""
    pairs = json.loads(series.attributes).items()
    return {pair for pair in pairs if pair[0] != "tallow.started_by"}
