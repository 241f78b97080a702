"""The caps that pause a run: its own, and the day's over all runs."""

from collections.abc import Iterator
from dataclasses import dataclass

from tallow.config.models import Limits
from tallow.meter import unrecorded
from tallow.meter.budget_status import BudgetStatus, budget_status_of_run
from tallow.store import raised_caps, totals
from tallow.store.database import Store

RUN_CAP = "max_tokens_per_run"
DAY_CAP = "max_tokens_per_day"


@dataclass(frozen=True)
class ReachedCap:
    limit: str
    budget: BudgetStatus

    def __str__(self) -> str:
        return f"{self.limit} is reached: {self.budget}."


def reached_hard_cap(store: Store, run_id: str, limits: Limits) -> ReachedCap | None:
    return next(reached_hard_caps(store, run_id, limits), None)


def reached_hard_caps(store: Store, run_id: str, limits: Limits) -> Iterator[ReachedCap]:
    return (ReachedCap(*each) for each in _budgets(store, run_id, limits) if each[1].is_reached)


def run_budget(store: Store, run_id: str, limits: Limits) -> BudgetStatus:
    cap = cap_in_force(store, run_id, RUN_CAP, limits)
    stored = budget_status_of_run(store, run_id, limits.cache_read_weight, cap)
    return stored.plus(unrecorded.usage(store, lambda session: session.run_id == run_id))


def day_budget(store: Store, limits: Limits) -> BudgetStatus:
    """What all of Tallow's runs, in every project, have spent since local midnight."""
    usage, estimated = totals.usage_today(store)
    cap = cap_in_force(store, "", DAY_CAP, limits)
    return BudgetStatus(usage, limits.cache_read_weight, cap, estimated).plus(
        unrecorded.usage(store)
    )


def cap_in_force(store: Store, run_id: str, limit: str, limits: Limits) -> int:
    return raised_caps.cap_for(store, _scope(store, run_id, limit), limit, getattr(limits, limit))


def set_cap_for_now(store: Store, run_id: str, limit: str, limits: Limits, tokens: int) -> None:
    """For this run alone or, if it is the day's cap, for today alone."""
    setting = getattr(limits, limit)
    raised_caps.set_cap(store, _scope(store, run_id, limit), limit, setting=setting, cap=tokens)


def _budgets(store: Store, run_id: str, limits: Limits) -> Iterator[tuple[str, BudgetStatus]]:
    """This is asked many times a second, so spend is summed only for a cap that is set."""
    if cap_in_force(store, run_id, RUN_CAP, limits):
        yield RUN_CAP, run_budget(store, run_id, limits)
    if cap_in_force(store, run_id, DAY_CAP, limits):
        yield DAY_CAP, day_budget(store, limits)


def _scope(store: Store, run_id: str, limit: str) -> str:
    return totals.today(store).isoformat() if limit == DAY_CAP else run_id
