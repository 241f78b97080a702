"""Stop a run, resumably."""

import time

from tallow.meter.halt import STOP_REASON
from tallow.runs.liveness import find_run, observe
from tallow.runs.project import Project
from tallow.store import runs
from tallow.store.database import Store
from tallow.store.runs import Run, State
from tallow.system import posix

_STOP_SECONDS = 20


def stop(store: Store, project: Project, name: str | None = None) -> Run:
    """Returns once the worker has gone. A run that is not live is left as it is."""
    run = find_run(store, project, name)
    if run.state is not State.RUNNING:
        return run
    runs.request_stop(store, run.id)
    deadline = time.monotonic() + _STOP_SECONDS
    while (run := observe(store, run.id)).state is State.RUNNING:
        if run.pid and time.monotonic() > deadline:
            # The held lock proves that this id is still the worker's.
            posix.kill(run.pid)
        time.sleep(0.03)
    if run.state is State.INTERRUPTED:
        runs.end(store, run.id, State.STOPPED, STOP_REASON)
    return observe(store, run.id)
