"""Turn what the ledger holds into the gauges of a summary."""

from collections.abc import Sequence

from tallow.budget.caps import DollarStatus
from tallow.budget.rates import OwnPrice
from tallow.budget.usage import RELATIVE_COSTS, Dollars, ModelUsage, Usage
from tallow.config.models import Settings
from tallow.hooks.summary import ANY_MODEL, Gauge
from tallow.meter.day import DayBudget
from tallow.meter.prices import dollars
from tallow.store import spend
from tallow.store.database import Store

_SAMPLE_TOKENS = 1_000_000


class Gauges:
    def __init__(self, store: Store) -> None:
        self._store = store
        today = spend.of_own_sessions(spend.today(store))
        self._used = [each.model_usage for each in spend.query(store, today, spend.BY_MODEL)]

    def of_budget(self, budget: DayBudget) -> Gauge:
        source, reading = budget.source, budget.reading
        name, logs = source.cap.table, "project" if source.folder else "all"
        if isinstance(reading, DollarStatus):
            gauge = self._in_dollars(name, logs, reading.dollars, source.settings)
        else:
            gauge = _in_tokens(name, logs, reading.counted, source.settings)
        return gauge._replace(cap=reading.cap)

    def of_scope(self, name: str, scope: spend.Scope, logs: str, settings: Settings) -> list[Gauge]:
        """Return the spend in tokens and in dollars. `logs` is the scope of the gauges."""
        used = [each.model_usage for each in spend.query(self._store, scope, spend.BY_MODEL)]
        usage = sum((each.usage for each in used), Usage())
        return [
            _in_tokens(name, logs, usage.weighted(settings.limits.cache_read_weight), settings),
            self._in_dollars(name, logs, dollars(used, settings.prices), settings),
        ]

    def _in_dollars(self, name: str, logs: str, cost: Dollars, settings: Settings) -> Gauge:
        priced = ((_usd_a_token(each, settings.prices), each.model) for each in self._used)
        rates = {model: [0.0] * len(RELATIVE_COSTS) for model in cost.unpriced}
        # From the cheapest, so that each model keeps its dearest terms.
        for each, model in sorted((each, model) for each, model in priced if each):
            rates[model] = rates[ANY_MODEL] = each
        return Gauge(name, True, logs, rates, cost.usd or 0, has_unpriced=bool(cost.unpriced))


def _in_tokens(name: str, logs: str, weighted: float, settings: Settings) -> Gauge:
    rates = {ANY_MODEL: [1, 1, settings.limits.cache_read_weight, 1]}
    return Gauge(name, False, logs, rates, weighted)


def _usd_a_token(used: ModelUsage, prices: Sequence[OwnPrice]) -> list[float] | None:
    """Return what one more token of each kind would cost, on the terms of those already used."""
    if not used.usage.raw:
        return None
    for_an_hour = _SAMPLE_TOKENS * used.terms.cache_write_1h // max(used.usage.cache_write, 1)
    terms = used.terms._replace(cache_write_1h=for_an_hour, web_searches=0, own_cost=None)
    samples = (Usage(**{counter: _SAMPLE_TOKENS}) for counter in RELATIVE_COSTS)
    costs = [dollars([used._replace(usage=each, terms=terms)], prices).usd for each in samples]
    if None not in costs:
        return [(usd or 0) / _SAMPLE_TOKENS for usd in costs]
    if (agents_own := dollars([used], prices).usd) is None:
        return None
    return [agents_own / used.usage.relative_cost * cost for cost in RELATIVE_COSTS.values()]
