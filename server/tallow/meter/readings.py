"""Read any cap in its own unit, and find the hard caps that a run has reached."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tallow.budget.caps import DollarStatus, Reading
from tallow.budget.units import DOLLARS, PERCENT, TOKENS, Unit
from tallow.budget.usage import Dollars
from tallow.meter.budget_status import Spender, cap_in_force, measure, usage_by_price
from tallow.meter.caps import DOLLAR_CAPS, HARD_CAPS, RUN_DOLLAR_CAP, Cap, CapSettings
from tallow.meter.prices import dollars
from tallow.meter.stored_settings import MeterSettings
from tallow.meter.window_status import read_window
from tallow.store.database import Store
from tallow.system.errors import RefusedError


@dataclass(frozen=True)
class ReachedCap:
    cap: Cap
    budget: Reading

    def __str__(self) -> str:
        return f"{self.cap.setting} is reached: {self.budget}."

    @property
    def budget_option(self) -> str:
        """Return an option of `tallow resume` that would make room."""
        return f"--budget {self.budget.roomier.typed}"

    @property
    def way_on(self) -> str:
        return f"Its work is kept; `tallow resume {self.budget_option}` goes on."


class CapError(RefusedError):
    """A hard cap holds a run back. `run_id` is empty for one that has not started."""

    def __init__(self, run_id: str, reached: ReachedCap, advice: str) -> None:
        super().__init__(f"{reached} {advice}")
        self.run_id, self.reached = run_id, reached


def read_cap(store: Store, cap: Cap, spender: Spender, settings: MeterSettings) -> Reading:
    return _READERS[cap.unit](store, cap, spender, settings)


def reached_hard_cap(store: Store, run_id: str, settings: MeterSettings) -> ReachedCap | None:
    return next(reached_hard_caps(store, run_id, settings), None)


def reached_hard_caps(store: Store, run_id: str, settings: MeterSettings) -> Iterator[ReachedCap]:
    spender = Spender(run_id)
    for cap in HARD_CAPS:
        # This is asked many times a second, so spend is summed only for a cap that is set.
        is_set = cap_in_force(store, cap, spender, settings.limits)
        if is_set and cap.is_passed(budget := read_cap(store, cap, spender, settings)):
            yield ReachedCap(cap, budget)


def has_a_dollar_cap(store: Store, run_id: str, limits: CapSettings) -> bool:
    return any(cap_in_force(store, cap, Spender(run_id), limits) for cap in DOLLAR_CAPS)


def run_cost(store: Store, run_id: str, settings: MeterSettings) -> DollarStatus:
    return _read_dollars(store, RUN_DOLLAR_CAP, Spender(run_id), settings)


def dollars_spent(store: Store, cap: Cap, spender: Spender, settings: MeterSettings) -> Dollars:
    """Return the list price of what was spent in the cap's scope."""
    spends = usage_by_price(store, cap, spender)
    has_none = not any(each.usage.raw for each in spends)
    if has_none and measure(store, cap, spender, settings.limits).is_unknown:
        return Dollars(None)
    return dollars(spends, settings.prices)


def _read_tokens(store: Store, cap: Cap, spender: Spender, settings: MeterSettings) -> Reading:
    return measure(store, cap, spender, settings.limits)


def _read_dollars(
    store: Store, cap: Cap, spender: Spender, settings: MeterSettings
) -> DollarStatus:
    usd = cap_in_force(store, cap, spender, settings.limits)
    return DollarStatus(dollars_spent(store, cap, spender, settings), usd)


def _read_percent(store: Store, cap: Cap, spender: Spender, settings: MeterSettings) -> Reading:
    return read_window(store, cap, spender, settings.limits)


_READERS: dict[Unit, Callable[[Store, Cap, Spender, MeterSettings], Reading]] = {
    TOKENS: _read_tokens,
    DOLLARS: _read_dollars,
    PERCENT: _read_percent,
}
