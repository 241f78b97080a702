"""What a worker does for a story run or a sweep: the stories on their branch, then delivery."""

from dataclasses import replace

from tallow.meter.halt import Halt, pause
from tallow.runs.delivery.pull_request import deliver, fetch_its_branch
from tallow.runs.delivery.undelivered import has_only_delivery_left, summary_before_delivery
from tallow.store.database import Store, StoreError
from tallow.store.runs import Run, RunKind, State
from tallow.stories.branch.holding import on_its_branch
from tallow.stories.issues.in_a_run import fetch_at_a_resume, with_what_closes_them
from tallow.stories.loop import run_stories
from tallow.stories.sweep import run_sweep
from tallow.system.errors import TallowError


def run_story_engine(store: Store, run: Run, held_locks: tuple[int, ...]) -> str:
    """Return a summary when the run has finished. Raises Halt to end it sooner."""
    engine = run_sweep if run.kind == RunKind.SWEEP else run_stories
    try:
        fetch_its_branch(store, run, held_locks)
        fetch_at_a_resume(
            store, run, held_locks, only_if_lost=has_only_delivery_left(store, run.id)
        )
        with on_its_branch(store, run, held_locks):
            # Trying a push again must not start the stories that were left, or added since.
            summary = summary_before_delivery(store, run.id) or engine(store, run, held_locks)
            ending = Halt(State.FINISHED, with_what_closes_them(store, run, summary))
    except Halt as halt:
        ending = halt
    except TallowError as error:
        if isinstance(error, StoreError):
            raise
        ending = pause(str(error))
    ended = deliver(store, replace(run, state=ending.state, reason=ending.reason), held_locks)
    if ended.state is not State.FINISHED:
        raise Halt(ended.state, ended.reason or "")
    return ending.reason
