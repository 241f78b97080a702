"""What the project's owner does with git while a story is under way, which Tallow must not undo."""

import re

from tallow.meter.halt import pause
from tallow.stories.job import Job
from tallow.stories.workspace import Workspace

_BRINGS_OTHERS_COMMITS = re.compile(r"Fast-forward|Merge made by")


def require_its_branch(job: Job) -> None:
    """Pause unless the user's checkout is at rest on the branch where the story began."""
    require_rest(job.home)
    if job.home.git.branch() != job.progress.branch:
        branch = job.progress.branch or "a detached HEAD"
        raise pause(f"{job.story.key} began on {branch}. Switch back to it, then resume.")


def require_rest(home: Workspace) -> None:
    """A commit made during a merge, rebase or the like would become part of it."""
    if operation := home.git.unfinished_operation():
        raise pause(
            f"A git {operation} is under way in {home.root}, and was left alone. "
            "Finish it or give it up, then resume."
        )


def own_git_variables(job: Job) -> dict[str, str]:
    """Return the variables that mark, in the reflog, the commits made for this story."""
    return {} if job.is_isolated else {"GIT_REFLOG_ACTION": _mark(job)}


def update_restore_point(job: Job) -> None:
    """Make it the latest commit less the story's own, so that the user's and pulled ones stand."""
    if job.is_isolated:
        return
    git, prefix = job.home.git, f"{_mark(job)}: "
    own_moves = [
        (before, after)
        for before, after, words in git.moves_of(job.progress.branch)
        if words.startswith(prefix) and not _BRINGS_OTHERS_COMMITS.match(words, len(prefix))
    ]
    if (point := git.head_without(own_moves)) != job.progress.restore_point:
        job.save(restore_point=point)


def _mark(job: Job) -> str:
    return f"tallow {job.run_id} {job.story.id}"
