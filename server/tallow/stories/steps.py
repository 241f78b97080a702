"""The story state machine: a function a phase, each ending in one committed transition.

A step may be cut short at any line, and is then run again from its start.
"""

from collections.abc import Callable

from tallow.agents.contract import Outcome, SessionResult
from tallow.backlog.files import read_backlog
from tallow.backlog.specs import spec_path, story_files
from tallow.config.agents import Stage
from tallow.config.limits import Limits
from tallow.meter.budget_status import story_budget
from tallow.meter.halt import halt_if_due
from tallow.store import sessions, stories
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.stories import Phase, StoredStory
from tallow.stories import worktrees
from tallow.stories.attempts import (
    fail_attempt,
    fail_checks,
    fail_review,
    give_up,
    has_met_red_checks,
)
from tallow.stories.carrying import carry_on, own_work
from tallow.stories.committing import commit
from tallow.stories.deferring import defer
from tallow.stories.escalation import NeedsPerson, escalate, take_up_escalated
from tallow.stories.ignored_specs import share_specs
from tallow.stories.job import HOME_LOCK, Job
from tallow.stories.marking import left_in_spec
from tallow.stories.owner import require_its_branch, work_base
from tallow.stories.prompts import (
    blocked_reason,
    parse_review,
    plan_prompt,
)
from tallow.stories.saving import bring_back, unparked
from tallow.stories.sessions import session_result
from tallow.stories.templates import prompt_to_develop, prompt_to_review
from tallow.stories.triage import triage
from tallow.stories.verify import Failure, run_checks, set_up_worktree
from tallow.system.text import listing


def run_to_end(job: Job) -> None:
    """Take steps until the story is over or parked, or something halts it."""
    if job.is_isolated:
        worktrees.prepare(job)
        set_up_worktree(job)
        share_specs(job, landing=False)
    try:
        _step(job)
        while not job.progress.is_over:
            _step(job)
    except NeedsPerson:
        if not job.progress.is_parked:
            raise
        return
    if job.is_isolated:
        worktrees.remove(job)


def over_its_cap(store: Store, story: StoredStory, limits: Limits) -> str | None:
    """Return the reason to defer a story, if it has passed a cap that is enforced."""
    if limits.story_budget_mode != "enforce":
        return None
    budget = story_budget(store, stories.get(store, story.id), limits)
    return f"It passed max_tokens_per_story: {budget}." if budget.is_over else None


def _step(job: Job) -> None:
    halt_if_due(job.store, job.run_id)
    if not job.is_isolated:
        require_its_branch(job)
    try:
        bring_back(job)
        _STEPS[job.progress.phase](job)
    finally:
        job.flush_alerts()


def plan(job: Job) -> None:
    story = read_backlog(job.home.backlog).find(job.story.key)
    if story is None:
        job.save(phase=Phase.DEVELOPING)
        return
    path = spec_path(job.workspace.root, job.workspace.backlog, story)
    if not (result := _session(job, "plan", lambda job: plan_prompt(job, path))):
        return
    written = spec_path(job.workspace.root, job.workspace.backlog, story)
    if result.outcome is not Outcome.COMPLETED:
        fail_attempt(job, _ended_early(job, result), retry_in=Phase.PLANNING)
    elif reason := _why_blocked(job, result):
        escalate(job, reason)
    elif not written.exists():
        fail_attempt(job, Failure("The session wrote no plan."), retry_in=Phase.PLANNING)
    else:
        job.save(phase=Phase.DEVELOPING, session_id=None, feedback="")
        raise NeedsPerson(f"{job.story.key} is planned. Read or edit {written}, then resume.")


def develop(job: Job) -> None:
    stage: Stage = "repair" if job.progress.feedback else "develop"
    if not (result := _session(job, stage, prompt_to_develop)):
        return
    if reason := over_its_cap(job.store, job.story, job.settings.limits):
        # The agent was told to wrap up, so its work may be unfinished even if the checks pass.
        give_up(job, reason)
    elif result.outcome is not Outcome.COMPLETED:
        fail_attempt(job, _ended_early(job, result))
    elif reason := _why_blocked(job, result):
        escalate(job, reason)
    else:
        job.save(phase=Phase.VERIFYING, session_id=None)


def verify(job: Job) -> None:
    workspace = job.workspace
    if job.is_isolated and has_met_red_checks(job):
        with HOME_LOCK:
            worktrees.catch_up(job)  # The user may have committed what mends them.
    changed = own_work(job)
    specs = story_files(workspace.root, workspace.backlog, job.story.key)
    is_unchanged = not changed - workspace.names_of(*specs)
    if is_unchanged and not _may_change_nothing(job):
        fail_attempt(job, _changed_nothing(job))
    elif is_unchanged and not job.settings.stories.verify:
        give_up(job, "It changed no file, and there is no verify command to show that it is done.")
    elif conflicts := worktrees.unresolved_conflicts(job):
        fail_attempt(job, Failure(f"Conflict markers are left in {listing(conflicts)}."))
    elif failure := run_checks(job):
        if not carry_on(job):
            fail_checks(job, failure)
    else:
        # A story that rightly changed nothing has no work to review, or to lose.
        has_work = changed or workspace.work_since(work_base(job))
        tree = workspace.git.snapshot() if has_work else None
        with job.store.write():
            job.note(EventKind.VERIFY_PASSED, "verified")
            phase = Phase.REVIEWING if tree and job.settings.stories.review else Phase.COMMITTING
            job.save(phase=phase, verified_tree=tree, feedback="", conflicts=())


def _changed_nothing(job: Job) -> Failure:
    """Name what others have committed, since that may be an agent that drops the reflog's mark."""
    words, base = "The session changed no file.", work_base(job)
    if others := job.workspace.work_between(job.progress.baseline, base):
        words += (
            f" The commits that changed {listing(others)} are not marked as its own, and do not "
            "count. Uncommitted changes do."
        )
    return Failure(words)


def _may_change_nothing(job: Job) -> bool:
    story = read_backlog(job.home.backlog).find(job.story.key)
    return story is not None and story.may_change_nothing


def review(job: Job) -> None:
    if not (result := _session(job, "review", prompt_to_review)):
        return
    found = parse_review(result.reply) if result.outcome is Outcome.COMPLETED else None
    if found is None:
        fail_review(job, f"The review gave no verdict. {result.cause}".strip(), Phase.REVIEWING)
    elif found.verdict == "escalate":
        escalate(job, "; ".join(found.findings) or "The reviewer gave no reason.")
    elif found.verdict == "changes":
        findings = "".join(f"\n- {finding}" for finding in found.findings)
        fail_review(job, f"The review asked for changes.{findings}", Phase.DEVELOPING)
    else:
        with job.store.write():
            job.note(EventKind.REVIEW_APPROVED, "review approved", findings=found.findings)
            job.save(phase=Phase.COMMITTING, session_id=None)


def take_up_carried(job: Job) -> None:
    """Send carried work to a repair, since no later task is left to make its checks pass."""
    changes = unparked(job)
    with job.store.write():
        job.save(**changes)
        fail_attempt(job, Failure("The checks fail, and no later task is left to make them pass."))


def _session(job: Job, stage: Stage, prompt: Callable[[Job], str]) -> SessionResult | None:
    """Return the result of this phase's session, or None if the story is deferred instead."""
    is_new = job.progress.session_id is None
    if is_new and (reason := over_its_cap(job.store, job.story, job.settings.limits)):
        give_up(job, reason)
        return None
    result = session_result(job, stage, prompt)
    if result.outcome is Outcome.REFUSED:
        give_up(job, result.cause)
        return None
    return result


def _why_blocked(job: Job, result: SessionResult) -> str | None:
    left = left_in_spec(job, sessions.get(job.store, job.progress.session_id or "").started_at)
    in_spec = (left.detail or "Its spec says so.") if left and left.status == "blocked" else None
    return blocked_reason(result.reply) or in_spec


def _ended_early(job: Job, result: SessionResult) -> Failure:
    summary = f"The session ended early ({result.outcome}). {result.cause}".strip()
    return Failure(summary, job.progress.feedback)


_STEPS: dict[Phase, Callable[[Job], None]] = {
    Phase.TRIAGING: triage,
    Phase.PLANNING: plan,
    Phase.DEVELOPING: develop,
    Phase.VERIFYING: verify,
    Phase.REVIEWING: review,
    Phase.COMMITTING: commit,
    Phase.DEFERRING: defer,
    Phase.ESCALATED: take_up_escalated,
    Phase.CARRIED: take_up_carried,
}
