"""Hard stops in dollars, at list prices."""

from tallow.budget.usage import Dollars, format_usd
from tallow.config.models import Settings
from tallow.meter import unrecorded
from tallow.meter.prices import dollars
from tallow.store import totals
from tallow.store.database import Store

SET_A_PRICE = "Give its price under [[prices]] in tallow.toml, or use a token cap."


def dollar_stop(store: Store, run_id: str | None, settings: Settings) -> str | None:
    """Why the run, or with None a new one, may spend no more."""
    limits = settings.limits
    if run_id and (limits.max_usd_per_run or limits.max_usd_per_day):
        spent = run_dollars(store, run_id, settings)
        if spent.unpriced:
            return (
                f"A dollar cap cannot count {spent.unpriced[0]}, which is unpriced. {SET_A_PRICE}"
            )
        if stop := _reached("max_usd_per_run", spent, limits.max_usd_per_run):
            return stop
    if limits.max_usd_per_day:
        return _reached("max_usd_per_day", day_dollars(store, settings), limits.max_usd_per_day)
    return None


def run_dollars(store: Store, run_id: str, settings: Settings) -> Dollars:
    spends = totals.of_run(store, run_id)
    spends += unrecorded.by_model(store, lambda session: session.run_id == run_id)
    return dollars(spends, settings.prices)


def day_dollars(store: Store, settings: Settings) -> Dollars:
    return dollars(totals.of_today(store) + unrecorded.by_model(store), settings.prices)


def _reached(limit: str, spent: Dollars, cap_usd: float) -> str | None:
    if not 0 < cap_usd <= (spent.usd or 0):
        return None
    figures = f"{spent} of {format_usd(cap_usd)} at list prices"
    return f"{limit} is reached: {figures}. Raise it in tallow.toml to go on."
