"""The nightly job's entry point. Nobody is watching, so whatever happens is left for the editor."""

import sys
from pathlib import Path

from tallow.runs.liveness import observe, run_lock
from tallow.runs.nights import start_night
from tallow.runs.project import find_project
from tallow.store import journal
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import State
from tallow.system import locks
from tallow.system.errors import TallowError


def run_scheduled_night(root: Path) -> int:
    project = find_project(root)
    with Store() as store:
        project_id = project.ensure_id(store)
        journal.withdraw_notifications(store, project_id, [EventKind.SCHEDULED_NIGHT])
        try:
            run = start_night(store, project)
        except TallowError as error:
            title = "the scheduled night did not start"
            journal.notify_project(store, project_id, EventKind.SCHEDULED_NIGHT, title, str(error))
            raise
        with locks.hold(run_lock(store, run.id)):
            pass
        run = observe(store, run.id)
        # A pause, a failure or a proposal has a notification of its own.
        if not journal.unshown(store, run.id):
            title = f"the scheduled night is {run.state}"
            journal.notify_project(
                store, project_id, EventKind.SCHEDULED_NIGHT, title, run.reason or ""
            )
        return int(run.state is not State.FINISHED)


if __name__ == "__main__":
    try:
        sys.exit(run_scheduled_night(Path(sys.argv[1])))
    except TallowError as error:
        sys.exit(str(error))
