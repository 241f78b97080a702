"""Hand a run to a worker of its own."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from tallow.runs.liveness import live_runs, run_lock
from tallow.runs.project import Project
from tallow.store import journal, runs
from tallow.store.database import Store
from tallow.store.runs import State
from tallow.system import locks
from tallow.system.detach import start_detached
from tallow.system.errors import RefusedError

_CLEAN_UP_SECONDS = 15


@contextmanager
def sole_run(store: Store, project: Project, kind: str) -> Iterator[int]:
    """Hold the lock that allows one run of a kind a project.

    Guards hold it too, so after a worker's death it stays taken until the agent is gone.
    """
    path = store.directory / "locks" / f"{project.ensure_id(store)}-{kind}"
    path.parent.mkdir(exist_ok=True)
    with ExitStack() as stack:
        for _ in range(_CLEAN_UP_SECONDS * 10):
            if live := [run for run in live_runs(store, project) if run.kind == kind]:
                raise RefusedError(
                    f"Run {live[0].id} is live in this project (worker {live[0].pid}). "
                    "Wait for it, or end it with `tallow stop`."
                )
            try:
                descriptor = stack.enter_context(locks.hold(path, timeout_seconds=0.1))
            except locks.LockBusyError:
                continue
            yield descriptor
            return
    raise RefusedError("The last run's agent is still being ended. Try again in a moment.")


@contextmanager
def launching(store: Store, run_id: str, project_id: str, project_lock: int) -> Iterator[None]:
    """The body marks the run as running; then its worker starts, inheriting both locks.

    Since the run's lock is taken first, nobody sees a running run that has no holder.
    """
    folder = runs.folder(store, run_id)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locks.hold(run_lock(store, run_id)) as own_lock:
        with store.write():
            journal.withdraw_notifications(store, project_id, [f"run-{state}" for state in State])
            yield
        args = [str(store.directory), run_id, str(project_lock)]
        log, held = folder / "worker.log", (own_lock, project_lock)
        runs.set_pid(store, run_id, start_detached("tallow.runs.worker", args, log=log, locks=held))
