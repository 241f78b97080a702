"""A night against its cap."""

from tallow.meter.attention import write_attention
from tallow.meter.hard_caps import cap_in_force
from tallow.meter.in_force import settings_in_force
from tallow.meter.standing import Standing, standing_of_run
from tallow.store import journal, latches, runs
from tallow.store.database import Store
from tallow.store.runs import Run, State

NIGHT_CAP = "max_tokens_per_night"
NIGHT_REACHED = "night-budget-reached"


def night_standing(store: Store, run_id: str) -> Standing:
    limits = settings_in_force(store, run_id).limits
    cap = cap_in_force(store, run_id, NIGHT_CAP, limits)
    return standing_of_run(store, run_id, limits.cache_read_weight, cap)


def was_cut_short(store: Store, run: Run) -> bool:
    """Whether this is a finished night that skipped work for its budget."""
    if not (run.is_night and run.state is State.FINISHED):
        return False
    ends = [event for event in journal.of_run(store, run.id) if event.kind == "night-end"]
    return bool(ends) and ends[-1].fields["budget_stopped"]


def announce_night_cap(store: Store, run_id: str) -> None:
    """Once a night, however often it is resumed."""
    with store.write():
        standing, project_id = night_standing(store, run_id), runs.get(store, run_id).project_id
        if not latches.trip(store, NIGHT_REACHED, run_id, project_id, standing.cap):
            return
        journal.append(
            store,
            run_id,
            NIGHT_REACHED,
            "night token budget reached",
            night_warning(standing),
            journal.Urgency.NOTIFY,
            weighted=standing.weighted,
            total=standing.usage.raw,
            budget=standing.cap,
            estimated=standing.estimated,
        )
        write_attention(store, run_id)


def night_warning(standing: Standing) -> str:
    return f"{standing}; steps that do not fit in max_tokens_per_night are skipped"
