"""What a worker does for a trial: its comparison, until that is decided or meets a cap."""

from tallow.meter.halt import Halt, pause
from tallow.meter.in_force import settings_in_force
from tallow.meter.readings import reached_hard_cap
from tallow.store import journal
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import Run, State
from tallow.trials.comparison import load_comparison
from tallow.trials.engine import work_on
from tallow.trials.evidence import evidence_of
from tallow.trials.wording import headline


def run_trial_engine(store: Store, run: Run, held_locks: tuple[int, ...]) -> str:
    """Return the verdict in words. Raises Halt while it is pending."""
    comparison = load_comparison(store, run.options.comparison)
    try:
        evidence, no_room = work_on(store, run, comparison, held_locks)
    except Halt as halt:
        is_at_a_cap = reached_hard_cap(store, run.id, settings_in_force(store, run.id))
        if not (halt.state is State.PAUSED and is_at_a_cap):
            raise
        evidence, no_room = evidence_of(store, run.project_id, comparison), halt.reason
    verdict = evidence.verdict
    title = f"verdict: {verdict.replace('_', ' ')}"
    journal.append(store, run.id, EventKind.TRIAL_VERDICT, title, verdict=verdict)
    if no_room:
        raise pause(no_room)
    return headline(evidence)
