"""What follows a failure: a repair, a deferral, or a pause when it is not the story's fault."""

from tallow.meter.halt import pause
from tallow.store import latches
from tallow.store.journal import EventKind
from tallow.store.stories import Phase
from tallow.stories.job import Job
from tallow.stories.saving import without_work
from tallow.stories.verify import Failure, run_checks
from tallow.system.places import full_disk

_QUOTED_CHARS = 600


def fail_checks(job: Job, failure: Failure) -> None:
    """Fail the attempt, unless the story has had its chance at checks that fail without it too."""
    limits = job.settings.limits
    is_last_chance = job.progress.failed_attempts + 1 >= limits.max_dev_attempts
    if limits.max_deferrals_in_a_row and (is_last_chance or has_met_red_checks(job)):
        with without_work(job):
            red = run_checks(job)
        if red:
            _pause_at_red_checks(job, red)
    fail_attempt(job, failure)


def has_met_red_checks(job: Job) -> bool:
    """Return whether the run has paused because the checks fail without this story's work too."""
    return latches.tripped_cap(job.store, EventKind.CHECKS_RED, _subject(job)) is not None


def fail_attempt(job: Job, failure: Failure, retry_in: Phase = Phase.DEVELOPING) -> None:
    if message := full_disk(job.workspace.root, job.run_folder):
        job.save(session_id=None)
        raise pause(message)
    failed, allowed = job.progress.failed_attempts + 1, job.settings.limits.max_dev_attempts
    with job.store.write():
        title = f"attempt {failed} of {allowed} failed"
        job.note(
            EventKind.ATTEMPT_FAILED, title, failure.summary, attempt=failed, output=failure.output
        )
        feedback = f"{failure.summary}\n{failure.output}".strip()
        next_phase = retry_in if failed < allowed else Phase.DEFERRING
        job.save(failed_attempts=failed, feedback=feedback)
        job.save(phase=next_phase, reason=failure.summary, session_id=None)


def fail_review(job: Job, reason: str, retry_in: Phase) -> None:
    failed, allowed = job.progress.failed_reviews + 1, job.settings.limits.max_review_cycles
    with job.store.write():
        title = f"review {failed} of {allowed} did not approve"
        job.note(EventKind.REVIEW_FAILED, title, reason, cycle=failed, output=reason)
        next_phase = retry_in if failed < allowed else Phase.DEFERRING
        job.save(failed_reviews=failed, feedback=reason)
        job.save(phase=next_phase, reason=reason, session_id=None)


def give_up(job: Job, reason: str) -> None:
    """Defer the story now, since another session would end the same way."""
    job.save(phase=Phase.DEFERRING, reason=reason, session_id=None)


def _pause_at_red_checks(job: Job, red: Failure) -> None:
    """Pause the run, and give the story back the attempts that it spent on another's fault."""
    with job.store.write():
        latches.trip(job.store, EventKind.CHECKS_RED, _subject(job), job.story.project_id, 0)
        job.note(EventKind.CHECKS_RED, "the checks fail without", red.summary, output=red.output)
        job.save(failed_attempts=0, reason="")
    raise pause(
        f"The checks fail without the work of {job.story.key} too, and it did not mend them. "
        "Mend them and resume, or set max_deferrals_in_a_row = 0 to go on regardless. "
        f"{red.summary}\n{red.output[-_QUOTED_CHARS:]}".strip()
    )


def _subject(job: Job) -> str:
    return f"{job.run_id} {job.story.id}"
