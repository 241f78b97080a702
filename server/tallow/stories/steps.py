"""The story state machine: a function a phase, each ending in one committed transition.

A step may be cut short at any line, and is then run again from its start.
"""

from collections.abc import Callable
from typing import Any

from tallow.agents.contract import Outcome, SessionResult
from tallow.backlog.files import read_backlog
from tallow.backlog.specs import spec_path, story_files
from tallow.meter.halt import halt_if_due, pause
from tallow.store import sessions
from tallow.store.stories import Phase
from tallow.stories import endings, worktrees
from tallow.stories.escalation import NeedsPerson, escalate, take_up_escalated
from tallow.stories.ignored_specs import share_specs
from tallow.stories.job import Job
from tallow.stories.marking import left_in_spec
from tallow.stories.prompts import develop_prompt, plan_prompt, review_prompt
from tallow.stories.replies import blocked_reason, parse_review
from tallow.stories.sessions import session_result
from tallow.stories.set_up import set_up_worktree
from tallow.stories.triage import triage
from tallow.stories.verify import Failure, run_checks
from tallow.system.places import full_disk
from tallow.system.text import listing


def see_through(job: Job) -> None:
    """Until the story is done or deferred, or something halts it."""
    if job.is_isolated:
        worktrees.prepare(job)
        set_up_worktree(job)
        share_specs(job, landing=False)
    else:
        _keep_commits_made_meanwhile(job)
    while not job.progress.is_settled:
        halt_if_due(job.store, job.run_id)
        if not job.is_isolated:
            _require_its_branch(job)
        try:
            _STEPS[job.progress.phase](job)
        finally:
            job.flush_alerts()
    if job.is_isolated:
        worktrees.remove(job)


def plan(job: Job) -> None:
    story = read_backlog(job.home.backlog).find(job.story.key)
    if story is None:
        job.save(phase=Phase.DEVELOPING)
        return
    path = spec_path(job.workspace.root, job.workspace.backlog, story)
    result = session_result(job, "plan", lambda job: plan_prompt(job, path))
    written = spec_path(job.workspace.root, job.workspace.backlog, story)
    if result.outcome is not Outcome.COMPLETED:
        _fail_attempt(job, _ended_early(job, result), retry_in=Phase.PLANNING)
    elif reason := _why_blocked(job, result):
        escalate(job, reason)
    elif not written.exists():
        _fail_attempt(job, Failure("The session wrote no plan."), retry_in=Phase.PLANNING)
    else:
        job.save(phase=Phase.DEVELOPING, session_id=None, feedback="")
        raise NeedsPerson(f"{job.story.key} is planned. Read or edit {written}, then resume.")


def develop(job: Job) -> None:
    result = session_result(job, "repair" if job.progress.feedback else "develop", develop_prompt)
    if result.outcome is not Outcome.COMPLETED:
        _fail_attempt(job, _ended_early(job, result))
    elif reason := _why_blocked(job, result):
        escalate(job, reason)
    else:
        job.save(phase=Phase.VERIFYING, session_id=None)


def verify(job: Job) -> None:
    workspace = job.workspace
    changed = set(workspace.work_since(job.progress.baseline))
    specs = story_files(workspace.root, workspace.backlog, job.story.key)
    if not changed - workspace.names_of(*specs):
        _fail_attempt(job, Failure("The session changed no file."))
    elif conflicts := worktrees.unresolved_conflicts(job):
        _fail_attempt(job, Failure(f"Conflict markers are left in {listing(conflicts)}."))
    elif failure := run_checks(job):
        _fail_attempt(job, failure)
    else:
        tree = workspace.git.snapshot()
        with job.store.write():
            job.note("verify-passed", "verified")
            phase = Phase.REVIEWING if job.settings.stories.review else Phase.COMMITTING
            job.save(phase=phase, verified_tree=tree, feedback="", conflicts=())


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


def commit(job: Job) -> None:
    with worktrees.HOME_LOCK:
        _require_its_branch(job)
        if endings.finished_commit(job) or _is_still_sound(job):
            endings.commit(job)


def defer(job: Job) -> None:
    with worktrees.HOME_LOCK:
        _require_its_branch(job)
        endings.defer(job)


def _is_still_sound(job: Job) -> bool:
    """Other stories may have landed, and a reviewer or a person may have edited the work."""
    if _has_lost_its_work(job):
        with job.store.write():
            job.alert("work-gone", "work was taken away, and starts again", "")
            job.save(phase=Phase.DEVELOPING, verified_tree=None)
        return False
    if job.is_isolated:
        worktrees.catch_up(job)
    if conflicts := job.progress.conflicts:
        escalate(
            job,
            f"Its work conflicts with newer commits in {listing(conflicts)}. Resolve that in "
            f"{job.workspace.root}, or resume and the agent will.",
        )
    edited = job.workspace.work_since(job.progress.verified_tree or job.progress.baseline)
    if edited and not job.is_triage and (failure := run_checks(job)):
        _fail_attempt(job, failure)
        return False
    return True


def _has_lost_its_work(job: Job) -> bool:
    """During a pause a person may stash the work, or remove its worktree."""
    progress = job.progress
    if not progress.verified_tree or progress.catch_up_ref or progress.conflicts:
        return False
    return not job.workspace.work_since(progress.baseline)


def _why_blocked(job: Job, result: SessionResult) -> str | None:
    left = left_in_spec(job, sessions.get(job.store, job.progress.session_id or "").started_at)
    in_spec = (left.detail or "Its spec says so.") if left and left.status == "blocked" else None
    return blocked_reason(result.reply) or in_spec


def _ended_early(job: Job, result: SessionResult) -> Failure:
    summary = f"The session ended early ({result.outcome}). {result.cause}".strip()
    return Failure(summary, job.progress.feedback)


def _require_its_branch(job: Job) -> None:
    if job.home.git.branch() != job.progress.branch:
        branch = job.progress.branch or "a detached HEAD"
        raise pause(f"{job.story.key} began on {branch}. Switch back to it, then resume.")


def _keep_commits_made_meanwhile(job: Job) -> None:
    """They may be the user's, so a deferral must not undo them."""
    git = job.home.git
    if git.branch() == job.progress.branch and (head := git.head()) != job.progress.seen_head:
        job.save(restore_point=head, seen_head=head)


def _fail_attempt(job: Job, failure: Failure, retry_in: Phase = Phase.DEVELOPING) -> None:
    if message := full_disk(job.workspace.root, job.run_folder):
        job.save(session_id=None)
        raise pause(message)
    failed, allowed = job.progress.failed_attempts + 1, job.settings.limits.max_dev_attempts
    with job.store.write():
        title = f"attempt {failed} of {allowed} failed"
        job.note("attempt-failed", title, failure.summary, attempt=failed, output=failure.output)
        feedback = f"{failure.summary}\n{failure.output}".strip()
        next_phase = retry_in if failed < allowed else Phase.DEFERRING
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
    Phase.TRIAGING: triage,
    Phase.PLANNING: plan,
    Phase.DEVELOPING: develop,
    Phase.VERIFYING: verify,
    Phase.REVIEWING: review,
    Phase.COMMITTING: commit,
    Phase.DEFERRING: defer,
    Phase.ESCALATED: take_up_escalated,
}
