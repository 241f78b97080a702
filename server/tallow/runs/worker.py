"""A worker's entry point: one run, until it finishes or halts."""

import logging
import os
import signal
import sys
import threading
import time
from pathlib import Path

from tallow.meter.attention import write_attention
from tallow.meter.halt import Halt
from tallow.store import journal, runs
from tallow.store.database import Store
from tallow.store.journal import Urgency
from tallow.store.runs import Run, State
from tallow.system import desktop
from tallow.system.errors import TallowError

_EDITOR_SECONDS = 2

logger = logging.getLogger(__name__)


def work(data_dir: Path, run_id: str, project_lock: int, own_lock: int) -> None:
    _stop_on_signals(data_dir, run_id)
    with Store(data_dir) as store:
        try:
            state = State.FINISHED
            reason = _run_engine(store, runs.get(store, run_id), (project_lock,))
        except Halt as halt:
            state, reason = halt.state, halt.reason
        except TallowError as error:
            state, reason = State.PAUSED, str(error)
        except Exception as error:
            logger.exception("The run failed.")
            log = runs.folder(store, run_id) / "worker.log"
            state, reason = State.FAILED, f"{type(error).__name__}: {error}. See {log}"
        _end(store, run_id, state, reason)
        os.close(project_lock)
        os.close(own_lock)
        _call_for_a_person(store, run_id)


def _run_engine(store: Store, run: Run, held_locks: tuple[int, ...]) -> str:
    """Each engine is imported alone, since a worker's start-up is time that the user waits."""
    if run.is_night:
        from tallow.night.run import run_night
        from tallow.runs.proposals import adopt_confirmed

        summary = run_night(store, run, held_locks)
        adopt_confirmed(store, run)
        return summary
    from tallow.stories.loop import run_stories
    from tallow.stories.sweep import run_sweep

    return (run_sweep if run.kind == runs.SWEEP else run_stories)(store, run, held_locks)


def _end(store: Store, run_id: str, state: State, reason: str) -> None:
    needs_a_person = state in (State.PAUSED, State.FAILED)
    urgency = Urgency.NOTIFY if needs_a_person else Urgency.ROUTINE
    with store.write():
        journal.append(
            store, run_id, f"run-{state}", f"run {state}", reason, urgency, reason=reason
        )
        # Written before the state is visible, so that whoever sees the end finds the file whole.
        write_attention(store, run_id)
        runs.end(store, run_id, state, reason)


def _call_for_a_person(store: Store, run_id: str) -> None:
    """An open editor claims notifications at once. What none claims goes to the desktop."""
    if desktop.can_notify() and journal.unshown(store, run_id):
        time.sleep(_EDITOR_SECONDS)
        if events := journal.unshown(store, run_id):
            desktop.notify(f"Tallow: {runs.get(store, run_id).root.name}", events[-1].text)


def _stop_on_signals(data_dir: Path, run_id: str) -> None:
    def request_stop() -> None:
        with Store(data_dir) as store:
            runs.request_stop(store, run_id)

    # In a thread, because the signal may land while this one holds the write lock.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: threading.Thread(target=request_stop).start())


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    work(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
