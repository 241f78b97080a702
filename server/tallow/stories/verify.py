"""Run the user's verify commands."""

from dataclasses import dataclass

from tallow.meter.halt import pause
from tallow.stories.job import Job
from tallow.stories.owner import require_its_branch
from tallow.stories.set_up import require_its_own_code, set_up_again_if_due
from tallow.stories.work_environment import runner


@dataclass(frozen=True)
class Failure:
    summary: str
    output: str = ""


def run_checks(job: Job) -> Failure | None:
    """Return the first command that fails, if one does."""
    if job.is_isolated:
        if (set_up := set_up_again_if_due(job)) and set_up.failure:
            return Failure(f"The set-up (worktree_setup) failed. {set_up.failure}", set_up.output)
        require_its_own_code(job)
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
