"""The story state machine: a function a phase, each ending in one committed transition.

A step may be cut short at any line, and is then run again from its start.
"""

from collections.abc import Callable
from typing import Any

from tallow.agents.contract import Outcome
from tallow.meter.halt import pause
from tallow.store.stories import Phase
from tallow.stories.endings import commit, defer, escalate, take_up_escalated
from tallow.stories.job import Job
from tallow.stories.prompts import develop_prompt, review_prompt
from tallow.stories.replies import blocked_reason, parse_review
from tallow.stories.sessions import session_result
from tallow.stories.verify import Failure, run_checks


def take_step(job: Job) -> None:
    began_on, now_on = job.progress.branch, job.workspace.git.branch()
    if now_on != began_on:
        branch = began_on or "a detached HEAD"
        raise pause(f"{job.story.key} began on {branch}. Switch back to it, then resume.")
    _STEPS[job.progress.phase](job)


def develop(job: Job) -> None:
    result = session_result(job, "repair" if job.progress.feedback else "develop", develop_prompt)
    if result.outcome is not Outcome.COMPLETED:
        summary = f"The session ended early ({result.outcome}). {result.cause}".strip()
        _fail_attempt(job, Failure(summary, job.progress.feedback))
    elif reason := blocked_reason(result.reply):
        escalate(job, reason)
    else:
        job.save(phase=Phase.VERIFYING, session_id=None)


def verify(job: Job) -> None:
    changed = job.workspace.work_since(job.progress.baseline)
    if failure := run_checks(job) if changed else Failure("The session changed no file."):
        _fail_attempt(job, failure)
        return
    tree = job.workspace.git.snapshot()
    with job.store.write():
        job.note("verify-passed", "verified")
        phase = Phase.REVIEWING if job.settings.stories.review else Phase.COMMITTING
        job.save(phase=phase, verified_tree=tree, feedback="")


def review(job: Job) -> None:
    result = session_result(job, "review", review_prompt)
    found = parse_review(result.reply) if result.outcome is Outcome.COMPLETED else None
    if found is None:
        _fail_review(job, f"The review gave no verdict. {result.cause}".strip(), Phase.REVIEWING)
    elif found.verdict == "escalate":
        escalate(job, "; ".join(found.findings) or "The reviewer gave no reason.")
    elif found.verdict == "changes":
        findings = "".join(f"\n- {finding}" for finding in found.findings)
        _fail_review(job, f"The review asked for changes.{findings}", Phase.DEVELOPING)
    else:
        with job.store.write():
            job.note("review-approved", "review approved")
            job.save(phase=Phase.COMMITTING, session_id=None)


def verify_again_and_commit(job: Job) -> None:
    """A reviewer, or a person during a pause, may have edited what was verified."""
    edited = job.workspace.work_since(job.progress.verified_tree or job.progress.baseline)
    if edited and (failure := run_checks(job)):
        _fail_attempt(job, failure)
    else:
        commit(job)


def _fail_attempt(job: Job, failure: Failure) -> None:
    failed, allowed = job.progress.failed_attempts + 1, job.settings.limits.max_dev_attempts
    with job.store.write():
        title = f"attempt {failed} of {allowed} failed"
        job.note("attempt-failed", title, failure.summary, attempt=failed, output=failure.output)
        feedback = f"{failure.summary}\n{failure.output}".strip()
        next_phase = Phase.DEVELOPING if failed < allowed else Phase.DEFERRING
        _retry(job, next_phase, failure.summary, failed_attempts=failed, feedback=feedback)


def _fail_review(job: Job, reason: str, retry_in: Phase) -> None:
    failed, allowed = job.progress.failed_reviews + 1, job.settings.limits.max_review_cycles
    with job.store.write():
        title = f"review {failed} of {allowed} did not approve"
        job.note("review-failed", title, reason, cycle=failed, output=reason)
        next_phase = retry_in if failed < allowed else Phase.DEFERRING
        _retry(job, next_phase, reason, failed_reviews=failed, feedback=reason)


def _retry(job: Job, phase: Phase, reason: str, **changes: Any) -> None:
    job.save(phase=phase, reason=reason, session_id=None, **changes)


_STEPS: dict[Phase, Callable[[Job], None]] = {
    Phase.DEVELOPING: develop,
    Phase.VERIFYING: verify,
    Phase.REVIEWING: review,
    Phase.COMMITTING: verify_again_and_commit,
    Phase.DEFERRING: defer,
    Phase.ESCALATED: take_up_escalated,
}
