"""A deferred story's saved work: which change in its ref is the story's own."""

from dataclasses import dataclass
from pathlib import Path

from tallow.backlog.files import status_files
from tallow.store.stories import Progress
from tallow.stories.workspace import Workspace
from tallow.system.git import Git


@dataclass(frozen=True)
class SavedWork:
    ref: str
    base: str
    """The commit that the story's own change is measured from."""
    paths: list[str]
    """What the story changed, less the control files and `specs`."""
    specs: list[str]
    """The changed files that hold the statuses of a story list."""


def saved_work(home: Workspace, progress: Progress) -> SavedWork | None:
    """Return the story's saved work, or None if it had none or git no longer has it."""
    ref = progress.saved_ref
    if not ref or not home.git.succeeds("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}"):
        return None
    base = base_of(home.git, progress)
    changed = home.work_between(base, ref)
    folders = {path for backlog in home.backlogs for path in status_files(backlog)[:1]}
    specs = [p for p in changed if (home.root / p).parent in folders and Path(p).suffix == ".md"]
    return SavedWork(ref, base, [path for path in changed if path not in specs], specs)


def base_of(git: Git, progress: Progress) -> str:
    """Return the commit that the work in the story's saved ref began from.

    Before store format 3 a ref's parent held the agent's own commits, and so only the restore point
    tells. That has moved on if the work was parked long before it was deferred.
    """
    ref, point = str(progress.saved_ref), progress.restore_point
    is_beneath = git.succeeds("merge-base", "--is-ancestor", point, ref)
    return point if is_beneath else git.run("rev-parse", f"{ref}^")
