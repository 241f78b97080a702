"""Stop a run, resumably. It needs no write to the store, which may be locked, full or gone."""

import time

from tallow.runs.liveness import (
    find_run,
    live_runs,
    lost_message,
    lost_runs,
    observe,
    read_note,
    run_lock,
)
from tallow.runs.project import Project
from tallow.store import runs
from tallow.store.database import Store
from tallow.store.runs import Run, State
from tallow.system import locks, posix
from tallow.system.deadline import Deadline
from tallow.system.errors import RefusedError, TallowError

_STOP_SECONDS = 20


def stop(store: Store, project: Project, name: str | None = None) -> Run:
    """Return the run once it has stopped. A run that is not live is left as it is."""
    for run_id in (lost := lost_runs(store, project, name)):
        _end_worker(store, run_id, None)
    if lost and not live_runs(store, project):
        raise RefusedError(lost_message(store, lost[0]))
    run = find_run(store, project, name)
    if run.state is State.RUNNING:
        _end_worker(store, run.id, run.pid)
    return observe(store, run.id)


def _end_worker(store: Store, run_id: str, stored_pid: int | None) -> None:
    lock, deadline = run_lock(store, run_id), Deadline(_STOP_SECONDS)
    try:
        runs.request_stop(store, run_id)
    except OSError:
        deadline = Deadline(0)
    # A resume may take the lock at once, but it also withdraws the request.
    while locks.is_held(lock) and (deadline.passed() or runs.stop_requested(store, run_id)):
        if deadline.passed():
            if not (pid := read_note(lock).pid or stored_pid):
                raise TallowError(f"Run {run_id} has no worker yet. It will stop as it starts.")
            # The held lock proves that this id is still the worker's.
            posix.kill(pid)
        time.sleep(0.03)
