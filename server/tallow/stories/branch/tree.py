"""Make a work tree with a branch's work, the user's newer commits and their backlog."""

import os
from pathlib import Path

from tallow.backlog.files import status_files
from tallow.backlog.trackers import owned_paths
from tallow.store.database import Store
from tallow.stories.branch.choice import Branch, unmerged_branch
from tallow.stories.branch.marks import Marks, apply_marks, marks_ahead
from tallow.stories.workspace import Workspace
from tallow.system.errors import RefusedError
from tallow.system.files import copy_over, write_atomically
from tallow.system.git import Git
from tallow.system.text import listing


def make_tree(
    store: Store, project_id: str | None, checkout: Workspace, home: Workspace, branch: Branch
) -> list[str]:
    """Make `home`, with a detached HEAD, and return what the user should be told of it."""
    git, notes = checkout.git, []
    _refuse_uncommitted_deferred_work(checkout)
    base = (branch.base and git.tip_of(branch.base)) or git.head()
    start = git.tip_of(branch.name)
    if start and not git.commit_of(f"refs/heads/{branch.name}"):
        notes.append("It carries on from the remote's branch of that name.")
    elif not start and (earlier := unmerged_branch(store, project_id, checkout)):
        start = git.tip_of(earlier.name)
        notes.append(f"It starts from {earlier.name}, whose stories are not merged yet.")
    marks = marks_ahead(store, project_id, checkout, start or base)
    git.remove_worktree(home.root)
    git.run("worktree", "add", "--force", "--detach", str(home.root), start or base)
    for name, commit in (_pushed_by_others(git, branch.name) | {branch.base: base}).items():
        subject = f"Merge branch '{name or 'HEAD'}' into {branch.name}"
        if conflicts := _merge(home, commit, subject, marks):
            notes.append(
                f"Newer commits of {name or 'yours'} conflict with it in {listing(conflicts)}, so "
                "the run goes on without them. Merge them in, or delete the branch if it is merged."
            )
    _bring_in_control_files(checkout, home)
    _mark(home, marks)
    return notes


def _pushed_by_others(git: Git, branch: str) -> dict[str, str]:
    """Return the remotes' versions of the branch, less any that was here and was rewritten."""
    if not git.commit_of(f"refs/heads/{branch}"):
        return {}
    was_here = {commit for move in git.moves_of(branch) for commit in move[:2]}
    return {name: tip for name, tip in git.fetched_tips(branch).items() if tip not in was_here}


def _merge(home: Workspace, commit: str, subject: str, marks: dict[str, Marks]) -> list[str]:
    """Merge the commit in. If files conflict, change nothing and return them."""
    merge = "merge", "--ff", "--no-commit", "--no-autostash", "--no-squash", commit
    if conflicts := _resolve_control_files(home, home.git.conflicts_of(*merge)):
        home.git.run("reset", "--hard")
    elif home.git.unfinished_operation():
        _mark(home, marks)
        home.git.run("commit", "--all", "--no-gpg-sign", "--message", subject)
    return conflicts


def _mark(home: Workspace, marks: dict[str, Marks]) -> None:
    for path in filter(Path.exists, home.marked_files.intersection(home.backlogs)):
        apply_marks(path, marks[_name(home, path)])


def _resolve_control_files(home: Workspace, conflicts: list[str]) -> list[str]:
    """Take the user's backlog, to be marked again, and both sides' deferred work.

    A tick and a new row on the next line always conflict. Returns the conflicts that are left.
    """
    git, left = home.git, []
    for name in conflicts:
        path = home.root / name
        sides = [git.text_at(f":{stage}", name) for stage in (2, 1, 3)]
        is_control_file = path in home.control_files or home.of_backlogs([name])
        if not is_control_file or sides[0] is None or sides[2] is None:
            left.append(name)
        elif path == home.deferred_work:
            write_atomically(path, os.fsencode(git.union(*(side or "" for side in sides))))
        else:
            write_atomically(path, os.fsencode(sides[2]))
    return left


def _bring_in_control_files(checkout: Workspace, home: Workspace) -> None:
    """Copy in the backlog where the user has changes that the branch lacks."""
    git, deferred_work = checkout.git, checkout.deferred_work_name
    shared = git.run("merge-base", "HEAD", home.git.head())
    for backlog in {*checkout.backlogs} - {checkout.deferred_work}:
        for path in filter(Path.is_file, (backlog, *status_files(backlog))):
            if git.differs_from(shared, name := _name(checkout, path)):
                copy_over(path, home.root / name)
        for name in [] if checkout.database else _changed_under(checkout, backlog, shared):
            (home.root / name).unlink(missing_ok=True)
            copy_over(checkout.root / name, home.root / name)
    if git.is_ignored(deferred_work):
        # No branch can hold it, so new entries go to the user's own file.
        (home.root / deferred_work).parent.mkdir(parents=True, exist_ok=True)
        (home.root / deferred_work).symlink_to(checkout.deferred_work)


def _changed_under(checkout: Workspace, backlog: Path, commit: str) -> list[str]:
    """Return the files of the backlog's tool that are untracked, or not as the commit has them."""
    if not (owned := sorted(checkout.names_of(*owned_paths(backlog)))):
        return []
    lists = ("diff", "--name-only", "--no-renames", "-z", commit), ("ls-files", "--others", "-z")
    names = (checkout.git.run("--literal-pathspecs", *args, "--", *owned) for args in lists)
    return "".join(names).split("\0")[:-1]


def _refuse_uncommitted_deferred_work(checkout: Workspace) -> None:
    if not checkout.git.is_clean([name := checkout.deferred_work_name]):
        raise RefusedError(
            f"With stories.branch, deferred work is kept on the branch. Commit {name} first."
        )


def _name(tree: Workspace, path: Path) -> str:
    return path.relative_to(tree.root).as_posix()
