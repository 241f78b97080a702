"""Inspect a story's change: for its reviewer, and for the journal, from which the report reads."""

from collections.abc import Sequence

from tallow.stories.flags.find import inspect_change
from tallow.stories.flags.model import Change
from tallow.stories.job import Job
from tallow.stories.owner import work_base
from tallow.stories.workspace import Workspace
from tallow.system.git import GitError


def change_between(
    tree: Workspace, before: str, after: str, verify: Sequence[str], *, with_settings: bool = False
) -> Change | None:
    """Return the change less the control files, or None if git no longer has it.

    `with_settings` keeps tallow.toml in, where a change to it cannot be the user's own edit.
    """
    left_out = tree.names_of(*tree.control_files) if with_settings else tree.control_names()
    try:
        return inspect_change(tree.git, before, after, verify, left_out)
    except GitError:
        return None


def change_field(job: Job, before: str, after: str) -> dict[str, object] | None:
    """Return the `change` of the event that ends a story. It outlasts the commit or the ref."""
    change = change_between(
        job.home, before, after, job.settings.stories.verify, with_settings=True
    )
    return change.as_json() if change else None


def flags_paragraph(job: Job) -> str:
    """Return what a review's prompt says of the flags, with a blank line after it, or nothing."""
    tree = job.progress.verified_tree or job.workspace.snapshot()
    base = work_base(job)
    verify, workspace = job.settings.stories.verify, job.workspace
    is_committed = not workspace.settings_names().isdisjoint(
        workspace.git.changed_paths(base, "HEAD")
    )
    change = change_between(workspace, base, tree, verify, with_settings=is_committed)
    if not (change and change.flags):
        return ""
    lines = "".join(f"- {flag.message}\n" for flag in change.flags)
    return (
        "Tallow flagged these in the diff. Look at each. Ask for changes if one weakens the tests "
        "or the checks and the story does not call for it. If you approve, say in the findings "
        f"why each is right.\n<flags>\n{lines}</flags>\n\n"
    )
