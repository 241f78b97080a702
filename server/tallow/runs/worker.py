"""A worker's entry point: one run, until it finishes or halts."""

import logging
import os
import signal
import sys
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from tallow.meter.day_check import warn_run_of_day
from tallow.meter.halt import Halt, halt_if_due
from tallow.meter.in_force import settings_in_force
from tallow.meter.record import write_attention
from tallow.runs.liveness import Note, write_note
from tallow.store import journal, runs
from tallow.store.database import Store, StoreError
from tallow.store.journal import EventKind, Urgency
from tallow.store.runs import Run, State
from tallow.system import desktop, posix
from tallow.system.desktop import staying_awake
from tallow.system.errors import TallowError
from tallow.system.places import full_disk

_EDITOR_SECONDS = 2

logger = logging.getLogger(__name__)


def work(data_dir: Path, run_id: str, project_lock: int, own_lock: int) -> None:
    with Store(data_dir) as store, os.fdopen(own_lock) as lock:
        _stop_on_signals(store, run_id)
        write_note(own_lock, Note(run_id, os.getpid()))

        def let_go_if_stopped() -> None:
            """Let `stop` return. What is left to store is stored when the store is free."""
            if runs.stop_requested(store, run_id):
                lock.close()

        run = runs.get(store, run_id)
        # A night or a trial waits only to store what it has paid for. A story must not go on with
        # a step in the user's files long after it was stopped.
        halt = partial(halt_if_due, store, run_id)
        store.while_locked = halt if run.has_stories else let_go_if_stopped
        state, reason = _run_to_its_end(store, run, (project_lock,))
        store.while_locked = let_go_if_stopped
        try:
            warn_run_of_day(store, run_id)
            _end(store, run_id, state, reason)
        except (StoreError, OSError):
            if not lock.closed:
                write_note(own_lock, Note(run_id, os.getpid(), state, reason))
            logger.exception("The run is %s, which could not be stored. %s", state, reason)
            desktop.notify(f"Tallow: {run.root.name}", f"run {state}: {reason}")
            return
        os.close(project_lock)
        lock.close()
        _call_for_a_person(store, run_id)


def _run_to_its_end(store: Store, run: Run, held_locks: tuple[int, ...]) -> tuple[State, str]:
    """Return the state that the run ends in, and the reason."""
    try:
        stay_awake = settings_in_force(store, run.id).limits.stay_awake
        with staying_awake() if stay_awake else nullcontext():
            return State.FINISHED, _run_engine(store, run, held_locks)
    except Halt as halt:
        return halt.state, halt.reason
    except Exception as error:
        if isinstance(error, StoreError | OSError) and (full := full_disk(store.directory)):
            return State.PAUSED, full
        if isinstance(error, TallowError):
            return State.PAUSED, str(error)
        logger.exception("The run failed.")
        log = runs.folder(store, run.id) / "worker.log"
        return State.FAILED, f"{type(error).__name__}: {error}. See {log}"


def _run_engine(store: Store, run: Run, held_locks: tuple[int, ...]) -> str:
    """Run the engine for this kind of run. Only that one is imported, for a quick start."""
    if run.is_night:
        from tallow.night.run import run_night
        from tallow.runs.proposals import adopt_confirmed

        summary = run_night(store, run, held_locks)
        if not runs.stop_requested(store, run.id):
            adopt_confirmed(store, run)
        return summary
    if run.is_trial:
        from tallow.runs.trial_engine import run_trial_engine

        return run_trial_engine(store, run, held_locks)
    from tallow.runs.story_engine import run_story_engine

    return run_story_engine(store, run, held_locks)


def _end(store: Store, run_id: str, state: State, reason: str) -> None:
    needs_a_person = state in (State.PAUSED, State.FAILED)
    urgency = Urgency.NOTIFY if needs_a_person else Urgency.ROUTINE
    with store.write():
        journal.append(
            store, run_id, EventKind(f"run-{state}"), f"run {state}", reason, urgency, reason=reason
        )
        # Written before the state is visible, so that whoever sees the end finds the file whole.
        write_attention(store, run_id)
        runs.end(store, run_id, state, reason)


def _call_for_a_person(store: Store, run_id: str) -> None:
    """Send to the desktop any notification that no open editor has claimed."""
    if desktop.can_notify() and journal.unshown(store, run_id):
        time.sleep(_EDITOR_SECONDS)
        if events := journal.unshown(store, run_id):
            desktop.notify(f"Tallow: {runs.get(store, run_id).root.name}", events[-1].text)


def _stop_on_signals(store: Store, run_id: str) -> None:
    def request_stop(*_: object) -> None:
        try:
            runs.request_stop(store, run_id, by_signal=True)
        except OSError:
            posix.kill(os.getpid())

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, request_stop)


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    work(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
