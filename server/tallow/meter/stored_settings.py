"""What the meter needs of a run's settings, read without their models, which are slow to load."""

import json
from collections.abc import Sequence
from functools import lru_cache
from types import SimpleNamespace
from typing import NamedTuple, Protocol

from tallow.budget.rates import OwnPrice, Rates
from tallow.meter.caps import HARD_CAPS, CapSettings
from tallow.store import runs
from tallow.store.database import Store


class MeterSettings(Protocol):
    @property
    def limits(self) -> CapSettings: ...

    @property
    def prices(self) -> Sequence[OwnPrice]: ...


class _StoredPrice(NamedTuple):
    model: str
    input: float
    output: float
    cache_read: float | None
    cache_write: float | None

    def rates(self) -> Rates:
        return Rates.filled_in(self.input, self.output, self.cache_read, self.cache_write)


def stored_settings(store: Store, run_id: str) -> MeterSettings:
    """Return the limits and the prices that the run obeys."""
    return _parse(runs.get(store, run_id).settings_json)


@lru_cache(maxsize=16)
def _parse(settings_json: str) -> MeterSettings:
    settings = json.loads(settings_json)
    # A run that an earlier release began has none of the caps added since.
    limits = {cap.setting: 0 for cap in HARD_CAPS} | settings["limits"]
    prices = [
        _StoredPrice(*map(each.get, _StoredPrice._fields)) for each in settings.get("prices", ())
    ]
    return SimpleNamespace(limits=SimpleNamespace(**limits), prices=prices)
