"""Try a push again without a resume, for a run that a cap or a question still holds."""

from tallow.runs.delivery.pull_request import deliver
from tallow.runs.launch import sole_run
from tallow.runs.liveness import observe
from tallow.runs.project import Project
from tallow.store import journal, runs
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind
from tallow.store.runs import Run, State
from tallow.system.errors import RefusedError

_OUTCOMES = (EventKind.PULL_REQUEST, EventKind.PULL_REQUEST_FAILED)


def deliver_again(store: Store, project: Project, run: Run) -> Event:
    """Push the run's branch and open its pull request. Return the event that says how it went."""
    with sole_run(store, project, run.kind) as lock:
        run, earlier = observe(store, run.id), journal.of_kinds(store, run.id, _OUTCOMES)
        if not earlier or earlier[-1].kind == EventKind.PULL_REQUEST:
            raise RefusedError(f"Run {run.id} has no failed push to try again.")
        if run.state is State.FINISHED or runs.stop_requested(store, run.id):
            raise RefusedError(f"Run {run.id} is {run.state}. Resume it, and it pushes as it ends.")
        deliver(store, run, (lock,))
        if not (outcomes := journal.of_kinds(store, run.id, _OUTCOMES, after_id=earlier[-1].id)):
            raise RefusedError(f"{run.options.branch} has nothing left to push.")
    return outcomes[-1]
