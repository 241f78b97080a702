"""A cap that is keeping a run from its work."""

from dataclasses import dataclass, replace

from tallow.budget.caps import is_higher
from tallow.config.models import Limits
from tallow.meter.budget_status import BudgetStatus
from tallow.meter.hard_caps import cap_in_force, reached_hard_cap
from tallow.meter.record import NIGHT_CAP, night_budget, night_warning, was_cut_short
from tallow.store import latches
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import Run, State


@dataclass(frozen=True)
class CapStop:
    run: Run
    kind: str
    """That of the journal's event."""
    limit: str
    budget: BudgetStatus
    message: str


def cap_stops(store: Store, run: Run, limits: Limits) -> list[CapStop]:
    """Those that still hold under `limits`."""
    return [stop for find in (_night_stop, _hard_stop) if (stop := find(store, run, limits))]


def _night_stop(store: Store, run: Run, limits: Limits) -> CapStop | None:
    warned_at = latches.tripped_cap(store, EventKind.NIGHT_BUDGET_REACHED, run.id)
    if warned_at is None or (run.state is State.FINISHED and not was_cut_short(store, run)):
        return None
    cap = cap_in_force(store, run.id, NIGHT_CAP, limits)
    budget = replace(night_budget(store, run.id), cap=cap)
    if is_higher(cap, warned_at) and not budget.is_reached:
        return None
    message = f"night token budget reached: {night_warning(budget)}"
    return CapStop(run, EventKind.NIGHT_BUDGET_REACHED, NIGHT_CAP, budget, message)


def _hard_stop(store: Store, run: Run, limits: Limits) -> CapStop | None:
    if run.state is State.PAUSED and (reached := reached_hard_cap(store, run.id, limits)):
        return CapStop(
            run, EventKind.RUN_PAUSED, reached.limit, reached.budget, f"run paused: {reached}"
        )
    return None
