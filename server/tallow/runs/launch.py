"""Hand a run to a worker of its own."""

import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from tallow.config.models import Settings
from tallow.meter.export import background as background_export
from tallow.meter.in_force import settings_in_force
from tallow.meter.readings import CapError, reached_hard_cap
from tallow.notify.pending import start_sender
from tallow.notify.subscribing import subscribe_to_run
from tallow.runs.liveness import Note, live_runs, observe, project_lock_path, run_lock, write_note
from tallow.runs.pricing import refuse_unpriced_models
from tallow.runs.project import Project
from tallow.runs.templates import freeze_templates
from tallow.runs.windows import refuse_a_cap_on_nothing, refuse_a_full_window, uncapped_agents
from tallow.store import journal, runs
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import Run, RunKind, RunOptions, State
from tallow.system import locks
from tallow.system.errors import RefusedError, TallowError
from tallow.system.posix import start_detached
from tallow.system.text import local_time

_CLEAN_UP_SECONDS = 15


class LiveRunError(RefusedError):
    def __init__(self, run: Run) -> None:
        super().__init__(
            f"Run {run.id} is live in this project (worker {run.pid}). "
            "Wait for it, or end it with `tallow stop`."
        )
        self.run = run


def new_run(
    store: Store, project: Project, kind: RunKind, settings: Settings, options: RunOptions
) -> Run:
    run_id = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    refuse_a_new_run_at_a_cap(store, kind, settings)
    refuse_a_cap_on_nothing(store, kind, "", settings)
    refuse_a_full_window(store, kind, settings)
    runs.folder(store, run_id).mkdir(mode=0o700, parents=True)
    return Run(
        id=run_id,
        project_id=project.ensure_id(store),
        kind=kind,
        root=project.root,
        state=State.RUNNING,
        started_at=time.time(),
        display_weight=settings.limits.cache_read_weight,
        settings_json=settings.model_dump_json(),
        options=options,
    )


def start_run(
    store: Store, run: Run, project_lock: int, summary: str, warnings: Sequence[str]
) -> Run:
    summary += f", until {local_time(run.options.until)}" if run.options.until else ""
    with launching(store, run, project_lock):
        runs.add(store, run)
        journal.append(store, run.id, EventKind.RUN_START, f"run {run.id} started", summary)
        for warning in (*warnings, *uncapped_agents(run.kind, settings_in_force(store, run.id))):
            journal.append(store, run.id, EventKind.WARNING, "warning", warning)
    return observe(store, run.id)


def refuse_a_new_run_at_a_cap(store: Store, kind: RunKind, settings: Settings) -> None:
    refuse_at_a_hard_cap(store, "", settings, "Raise it, or wait for tomorrow.")
    refuse_unpriced_models(store, kind, "", settings)


def refuse_at_a_hard_cap(store: Store, run_id: str, settings: Settings, advice: str) -> None:
    if reached := reached_hard_cap(store, run_id, settings):
        raise CapError(run_id, reached, advice)


@contextmanager
def sole_run(store: Store, project: Project, kind: RunKind) -> Iterator[int]:
    """Hold the lock that allows a project one night, one trial and one run in its work tree.

    Guards hold it too, so after a worker's death it stays taken until the agent is gone.
    """
    path = project_lock_path(store, project.ensure_id(store), kind)
    path.parent.mkdir(exist_ok=True)
    with ExitStack() as stack:
        for _ in range(_CLEAN_UP_SECONDS * 10):
            if live := [run for run in live_runs(store, project) if run.kind.lane is kind.lane]:
                raise LiveRunError(live[0])
            try:
                descriptor = stack.enter_context(locks.hold(path, timeout_seconds=0.1))
            except locks.LockBusyError:
                continue
            yield descriptor
            return
    raise RefusedError("The last run's agent is still being ended. Try again in a moment.")


@contextmanager
def launching(store: Store, run: Run, project_lock: int) -> Iterator[None]:
    """Let the body mark the run as running, then start its worker, which inherits both locks.

    Since the run's lock is taken first, nobody sees a running run that has no holder.
    """
    run_id, folder = run.id, runs.folder(store, run.id)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        # The run's lock is held only while nothing waits for the store, or it would look live.
        with store.write():
            own_lock = stack.enter_context(locks.hold(run_lock(store, run_id)))
            journal.withdraw_notifications(
                store, run.project_id, [EventKind.RUN_PAUSED, EventKind.RUN_FAILED]
            )
            yield
            freeze_templates(store, run_id)
            order = subscribe_to_run(store, run_id)
            write_note(own_lock, Note(run_id))
        write_note(project_lock, Note(run_id))
        if order:
            start_sender(store, order)
        args = [str(store.directory), run_id, str(project_lock), str(own_lock)]
        log, held = folder / "worker.log", (own_lock, project_lock)
        pid = start_detached("tallow.runs.worker", args, log=log, locks=held)
    background_export.start(store.directory, run_lock(store, run_id))
    # The worker has started, so the caller must get to follow it or stop it.
    with suppress(TallowError):
        runs.set_pid(store, run_id, pid)
