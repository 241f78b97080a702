"""Set up a story's worktree, and run the user's verify commands on the story's own code."""

import os
from dataclasses import dataclass, replace
from functools import partial

from tallow.checkouts.commands import Runner
from tallow.checkouts.other_code import why_other_code
from tallow.checkouts.preparation import SetUp, prepare, refresh
from tallow.meter.halt import pause
from tallow.store.journal import EventKind
from tallow.store.stories import Phase
from tallow.stories.ignored_specs import lend_bmad
from tallow.stories.job import Job
from tallow.stories.owner import require_its_branch
from tallow.stories.work_environment import runner, worktree_of
from tallow.system.text import listing

_QUOTED_CHARS = 1_500


@dataclass(frozen=True)
class Failure:
    summary: str
    output: str = ""


def run_checks(job: Job) -> Failure | None:
    """Return the first command that fails, if one does."""
    if job.is_isolated:
        if (set_up := _set_up_again_if_due(job)) and set_up.failure:
            return Failure(f"The set-up (worktree_setup) failed. {set_up.failure}", set_up.output)
        _require_its_own_code(job)
    for command in job.settings.stories.verify:
        ran = runner(job, "verify").shell(command)
        if not job.is_isolated:
            require_its_branch(job)  # Otherwise it has tested another branch's code.
        if ran.could_not_start:
            said = ran.output[-300:].strip()
            raise pause(f"The verify command `{command}` could not be run: {said}")
        if not ran.passed:
            return Failure(f"`{command}` {ran.ending}.", ran.output)
    return None


def set_up_worktree(job: Job) -> None:
    """Make the story's worktree ready for a session, or pause the run."""
    if job.progress.phase is Phase.DEFERRING:
        return
    stories = job.settings.stories
    result = prepare(
        worktree_of(job),
        stories.worktree_setup,
        _runner(job),
        stories.worktree_seed,
        partial(lend_bmad, job),
    )
    if result and result.failure:
        raise pause(
            f"stories.worktree_setup failed for {job.story.key}. {result.failure} Put that right, "
            f"then resume.\n{result.output[-_QUOTED_CHARS:]}".strip()
        )
    _report(job, result)
    _require_its_own_code(job)


def _set_up_again_if_due(job: Job) -> SetUp | None:
    """Run the set-up again if the worktree's dependencies have changed, and return the result."""
    commands = job.settings.stories.worktree_setup
    result = refresh(worktree_of(job), commands, _runner(job), job.progress.baseline)
    _report(job, result)
    return result


def _require_its_own_code(job: Job) -> None:
    """Pause the run if the story's checks could test other code than its worktree's."""
    if cause := why_other_code(worktree_of(job), job.settings.stories.verify, os.environ):
        raise pause(cause)


def _runner(job: Job) -> Runner:
    return replace(runner(job, "setup"), environment=os.environ)


def _report(job: Job, result: SetUp | None) -> None:
    if result is None or result.failure or not job.settings.stories.worktree_setup:
        return
    said = []
    if result.left_out:
        said.append(f"worktree_setup changed {listing(result.left_out)}: left out of the commit.")
    if result.updated:
        said.append(f"worktree_setup updated {listing(result.updated)}: part of the story.")
    with job.store.write():
        job.note(EventKind.WORKTREE_SET_UP, "worktree set up", " ".join(said))
