"""What a run or a day has spent, read at a cost that does not grow with its requests."""

from datetime import date, datetime, timedelta

from tallow.budget.usage import DEMO_MODEL, ModelUsage, Usage
from tallow.store.database import Store

_COUNTERS = "input, output, cache_read, cache_write"
_OF_RUN = "FROM totals WHERE scope = 'run' AND name = ?"
_OF_DAY = "FROM totals WHERE scope = 'day' AND name >= ? AND model != ?"


def today(store: Store) -> date:
    """Return the local day that the caps count. Once it has spend, a clock set back stays in it."""
    by_the_clock = datetime.now().astimezone().date()
    next_day = by_the_clock + timedelta(days=1)
    has_begun = store.row("SELECT 1 FROM totals WHERE scope = 'day' AND name = ?", str(next_day))
    return next_day if has_begun else by_the_clock


def of_run(store: Store, run_id: str) -> list[ModelUsage]:
    """Return the run's spend by model and size of prompt, which is what a price depends on."""
    return _by_model(store, _OF_RUN, run_id)


def of_today(store: Store) -> list[ModelUsage]:
    """Return what all runs have spent today, by model and size of prompt."""
    return _by_model(store, _OF_DAY, str(today(store)), DEMO_MODEL)


def usage_today(store: Store) -> tuple[Usage, bool]:
    """Return what all runs have spent today, and whether any of it is estimated."""
    sql = f"""SELECT total(input), total(output), total(cache_read), total(cache_write),
                     total(estimated) {_OF_DAY}"""
    *counters, estimated = map(int, store.rows(sql, str(today(store)), DEMO_MODEL)[0])
    return Usage(*counters), bool(estimated)


def _by_model(store: Store, chosen: str, *parameters: object) -> list[ModelUsage]:
    rows = store.rows(f"SELECT model, {_COUNTERS}, requests {chosen}", *parameters)
    return [ModelUsage(model, Usage(*counters), count) for model, *counters, count in rows]
