"""A night against its cap."""

from tallow.meter.attention import write_attention
from tallow.meter.budget_status import BudgetStatus, budget_status_of_run
from tallow.meter.hard_caps import cap_in_force
from tallow.meter.in_force import settings_in_force
from tallow.store import journal, latches, runs
from tallow.store.database import Store
from tallow.store.event_kinds import EventKind
from tallow.store.runs import Run, State

NIGHT_CAP = "max_tokens_per_night"


def night_budget(store: Store, run_id: str) -> BudgetStatus:
    limits = settings_in_force(store, run_id).limits
    cap = cap_in_force(store, run_id, NIGHT_CAP, limits)
    return budget_status_of_run(store, run_id, limits.cache_read_weight, cap)


def was_cut_short(store: Store, run: Run) -> bool:
    """Whether this is a finished night that skipped work for its budget."""
    if not (run.is_night and run.state is State.FINISHED):
        return False
    ends = [event for event in journal.of_run(store, run.id) if event.kind == EventKind.NIGHT_END]
    return bool(ends) and ends[-1].fields["budget_stopped"]


def announce_night_cap(store: Store, run_id: str) -> None:
    """Once a night, however often it is resumed."""
    with store.write():
        budget, project_id = night_budget(store, run_id), runs.get(store, run_id).project_id
        if not latches.trip(store, EventKind.NIGHT_BUDGET_REACHED, run_id, project_id, budget.cap):
            return
        journal.append(
            store,
            run_id,
            EventKind.NIGHT_BUDGET_REACHED,
            "night token budget reached",
            night_warning(budget),
            journal.Urgency.NOTIFY,
            weighted=budget.weighted,
            total=budget.usage.raw,
            budget=budget.cap,
            estimated=budget.estimated,
        )
        write_attention(store, run_id)


def night_warning(budget: BudgetStatus) -> str:
    return f"{budget}; steps that do not fit in max_tokens_per_night are skipped"
