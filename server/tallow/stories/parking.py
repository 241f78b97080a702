"""Set an unfinished story's work aside so that others can run, and take it up again."""

from tallow.checkouts.commits import Rejection, commit_through_hooks
from tallow.meter.halt import pause
from tallow.stories.job import Job
from tallow.stories.messages import Ending, commit_messages
from tallow.stories.owner import own_git_variables
from tallow.stories.plan import dirty_tree_message
from tallow.stories.saving import bring_back, save_work, set_aside
from tallow.stories.work_environment import runner


def park_work(job: Job) -> dict[str, str | None]:
    """Save the work, and return the changes to the story's progress that record it as parked."""
    if job.is_isolated:
        ref = save_work(job, "parked")
    else:
        ref = set_aside(job, "parked")
        if job.home.uncommitted_work() and (rejection := commit_in_place(job, Ending.SET_ASIDE)):
            bring_back(job)
            raise pause(f"The commits of {job.story.key} could not be set aside. {rejection}")
    return {"saved_ref": ref, "aside_ref": None, "unmarked_commits": ""}


def unparked(job: Job) -> dict[str, str | None]:
    """Return the changes to the story's progress that make its parked work due to come back."""
    ref, baseline = job.progress.saved_ref, job.progress.baseline
    if not ref or (job.is_isolated and job.workspace.work_since(baseline)):
        return {"saved_ref": None}
    if not job.is_isolated:
        if message := dirty_tree_message(job.home):
            raise pause(message)
        baseline = job.home.git.head()
    return {"saved_ref": None, "aside_ref": ref, "baseline": baseline, "verified_tree": None}


def commit_in_place(job: Job, ending: Ending) -> Rejection | None:
    """Commit the user's work tree after a rollback, which also undoes the agent's own commits."""
    hooks = runner(job, "hooks").with_variables(own_git_variables(job))
    return commit_through_hooks(hooks, job.home.to_commit, commit_messages(job, ending))
