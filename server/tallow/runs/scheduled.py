"""A daily job's entry point. Nobody is watching, so whatever needs a person is left as a notice."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tallow.notify.pending import deliver_pending, wait_for_quick_receivers
from tallow.notify.subscribing import subscribe_to_project
from tallow.runs.delivery.undelivered import has_only_delivery_left
from tallow.runs.liveness import latest_runs, observe, run_lock, unfinished_story_run
from tallow.runs.nights import start_night
from tallow.runs.project import Project, find_project
from tallow.runs.resume import resume
from tallow.runs.scheduling.held_back import HeldBackError, claim_news, forget_ended_causes
from tallow.runs.scheduling.installed import job_of
from tallow.runs.scheduling.script import COMMANDS, JobOrder
from tallow.runs.scheduling.unattended import (
    entries_to_try,
    refuse_settings_that_a_run_wrote,
    stories_to_try,
    why_it_waits,
)
from tallow.runs.stories import start_stories, start_sweep
from tallow.runs.windows import has_paused_at_a_window
from tallow.store import journal, runs, stories
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.nights import was_cut_short
from tallow.store.runs import Run, RunKind, State
from tallow.system import locks
from tallow.system.errors import RefusedError, TallowError
from tallow.system.text import listing, one_line

_NIGHT_NEWS = (EventKind.PROPOSAL_READY, EventKind.ADOPTED)

logger = logging.getLogger(__name__)


def run_job(order: JobOrder) -> int:
    project, is_night = find_project(order.root), order.kind is RunKind.NIGHT
    kind = EventKind.SCHEDULED_NIGHT if is_night else EventKind.SCHEDULED_RUN
    with Store() as store:
        project_id = project.ensure_id(store)
        job = job_of(store, project_id, order.kind)
        journal.withdraw_notifications(store, project_id, [kind], job.command)
        job.note_start(is_deciding=True)

        def tell(what: str, message: str, run_id: str | None = None, **more: object) -> None:
            title = f"the scheduled {COMMANDS[order.kind]} {what}"
            about = {"started": run_id is not None, "job": job.command, "of_run": run_id}
            more |= {"max_stories": order.max_stories} if order.max_stories else {}
            journal.notify_project(store, project_id, kind, title, message, **about, **more)

        @contextmanager
        def not_starting(cause: Exception) -> Iterator[None]:
            """Note the cause, and send what the body tells of it."""
            job.note_start(refusal=one_line(str(cause)))
            subscribe_to_project(store, project_id, project.root)
            with store.write():
                yield
            deliver_pending(store, project_id, project.root)
            wait_for_quick_receivers(store, project_id, project_id)

        state, run = State.FINISHED, None
        try:
            for started in _start(store, project, order):
                job.note_start(started.id)
                with locks.hold(run_lock(store, started.id)):
                    pass
                run = observe(store, started.id)
                wait_for_quick_receivers(store, project_id, run.id)
                if _is_left_to_tell(store, run):
                    tell(f"is {run.state}", run.reason or "", run.id)
                state = run.state
                # A forge that is down must not cost the day's stories.
                is_undelivered = state is State.PAUSED and has_only_delivery_left(store, run.id)
                if state is not State.FINISHED and not is_undelivered:
                    break
        except HeldBackError as error:
            logger.warning("Nothing can start. %s", one_line(str(error), 1_000))
            with not_starting(error):
                if news := claim_news(store, project_id, job.command, error.causes):
                    tell("did not start", news, held_back=True)
            return 0
        except Exception as error:
            with not_starting(error):
                tell("did not start", str(error))
            raise
        if run is None:
            job.note_start()
        return int(state is not State.FINISHED)


def _is_left_to_tell(store: Store, run: Run) -> bool:
    """Return whether nothing else tells how the run ended, now or when an editor opens."""
    if run.state is State.INTERRUPTED:
        return True
    # A pause, a failure, a proposal and a night's cap each have a notification of their own.
    if run.state in (State.PAUSED, State.FAILED) or journal.unshown(store, run.id):
        return False
    if run.is_night and (journal.of_kinds(store, run.id, _NIGHT_NEWS) or was_cut_short(store, run)):
        return False
    # An open editor may have told of the end. Whichever claims it first is the only one to.
    return run.state is State.STOPPED or bool(
        journal.claim_routine(store, run.id, EventKind.RUN_FINISHED)
    )


def _start(store: Store, project: Project, order: JobOrder) -> Iterator[Run]:
    """Start the day's runs, each when the one before has finished."""
    if order.kind is RunKind.NIGHT:
        nights = (run for run in latest_runs(store, project) if run.is_night)
        held = next((run for run in nights if has_paused_at_a_window(store, run)), None)
        yield resume(store, project, held.id) if held else start_night(store, project)
        return
    until = _end_of_the_window(order)
    earlier = unfinished_story_run(store, project)
    if earlier and earlier.state is State.RUNNING:
        raise RefusedError(f"Run {earlier.id} is still live.")
    refuse_settings_that_a_run_wrote(store, project)
    if earlier:
        if why := why_it_waits(store, project, earlier):
            raise RefusedError(
                f"Run {earlier.id} waits for you, and no job goes on until it is resumed. {why}"
            )
        selection = earlier.options.selection
        is_partial = selection.story or selection.epic or has_only_delivery_left(store, earlier.id)
        is_the_jobs_work = earlier.kind is order.kind and not is_partial
        if is_the_jobs_work:
            most = order.max_stories and order.max_stories + _stories_ended(store, earlier)
            runs.set_max_stories(store, earlier.id, most)
        yield resume(store, project, earlier.id, until=until)
        if is_the_jobs_work or (until and until <= time.time()):
            return
        refuse_settings_that_a_run_wrote(store, project)
    to_try = entries_to_try if order.kind is RunKind.SWEEP else stories_to_try
    chosen, held_back = to_try(store, project, order.max_stories)
    forget_ended_causes(store, project.ensure_id(store), COMMANDS[order.kind], held_back)
    if chosen is None:
        if held_back and not earlier:
            raise HeldBackError(held_back)
    elif order.kind is RunKind.SWEEP:
        yield start_sweep(store, project, chosen.max_stories, until)
    else:
        run = start_stories(store, project, chosen, until)
        if keys := listing(chosen.left_out):
            advice = f"Deferred twice, so left out: {keys}. Reword a story, or start it by hand."
            journal.append(store, run.id, EventKind.WARNING, "warning", advice)
        yield run


def _end_of_the_window(order: JobOrder) -> float | None:
    """Return when the job has to stop. One that starts late must not work through the day."""
    if order.until is None:
        return None
    now = time.time()
    until = order.until.next_after(order.due.last_by(now) if order.due else now)
    if until <= now:
        raise RefusedError(f"The computer was asleep from {order.due} until past {order.until}.")
    return until


def _stories_ended(store: Store, run: Run) -> int:
    """Return how many of the run's stories need no more work. A sweep's first is its triage."""
    begun = stories.in_run(store, run.id)[run.kind is RunKind.SWEEP :]
    return sum(each.is_over or each.is_parked for each in begun)


if __name__ == "__main__":
    try:
        sys.exit(run_job(JobOrder.parse(sys.argv[1:])))
    except TallowError as error:
        sys.exit(str(error))
