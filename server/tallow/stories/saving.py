"""Nothing is rolled back until it is safe in a git ref."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from tallow.meter.halt import pause
from tallow.stories.job import Job
from tallow.system.text import listing, safe_name

# Undoing a change to .gitignore can bring more files to light.
_ROLLBACK_PASSES = 5


def save_work(job: Job, purpose: str, *, also: Sequence[str] = ()) -> str:
    return _save(job, purpose, job.workspace.git.snapshot(even_if_ignored=also))


def roll_back(job: Job) -> None:
    """Return the work tree to the story's restore point. Commits stay in the history."""
    workspace, restore_point = job.workspace, job.progress.restore_point
    for _ in range(_ROLLBACK_PASSES):
        tree = workspace.snapshot()
        work = workspace.work_between(restore_point, tree)
        if not work:
            return
        ref = _save(job, "deferred", tree)
        job.save(saved_ref=job.progress.saved_ref or ref)
        # Ignore rules go back first, or files of the user's that they hid would count as work.
        rules = [path for path in work if PurePosixPath(path).name == ".gitignore"]
        workspace.git.restore(restore_point, tree, rules or work)
    raise pause(f"{listing(work)} could not be put back as in {restore_point[:8]}. Do so by hand.")


def _save(job: Job, purpose: str, tree: str) -> str:
    """The ref is named after its content, so saving again can never replace other work."""
    ref = f"refs/tallow/{purpose}/{job.run_id}/{safe_name(job.story.key)}-{tree[:8]}"
    job.workspace.git.save(tree, ref, f"Work saved during {job.story.key}")
    return ref
