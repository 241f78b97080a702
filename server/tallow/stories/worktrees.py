"""Make a story's worktree, keep it up with the user's branch, and remove it."""

import re
import shutil
from pathlib import Path

from tallow.checkouts.commits import run_with_hooks
from tallow.stories.job import HOME_LOCK, Job
from tallow.stories.owner import require_its_branch
from tallow.stories.saving import save_work
from tallow.stories.work_environment import runner, worktree_of
from tallow.stories.workspace import Workspace
from tallow.system.files import copy_over

_CONFLICT_MARKER = re.compile(rb"^(<{7}|>{7}) ", re.MULTILINE)


def prepare(job: Job) -> None:
    root, git = job.workspace.root, job.home.git
    with HOME_LOCK:
        if ready_mark(job).exists() and root.exists():
            # The project may have moved. A repair touches every worktree, so only then is one made.
            if not job.workspace.git.succeeds("rev-parse", "--git-dir"):
                git.run("worktree", "repair", str(root))
            job.workspace.remove_drafts()
            return
        remove(job)
        add = ("worktree", "add", "-B", _branch(job), str(root), job.progress.baseline)
        run_with_hooks(runner(job, "hooks", at_home=True), *add)
    for name in job.settings.stories.worktree_seed:
        copy_over(job.checkout.root / name, root / name)
    job.home.copy_backlog_to(job.workspace)
    ready_mark(job).touch()


def remove(job: Job) -> None:
    """Remove the worktree and its branch. Its work must be committed or saved first."""
    with HOME_LOCK:
        job.home.git.remove_worktree(job.workspace.root)
        job.home.git.succeeds("branch", "--delete", "--force", _branch(job))  # It may be gone.
        shutil.rmtree(worktree_of(job).annex, ignore_errors=True)
        ready_mark(job).unlink(missing_ok=True)


def catch_up(job: Job) -> None:
    """Move the story's work on to the user's latest commit, and note what conflicts.

    The work becomes uncommitted changes again, conflict markers and all, which is the state that
    every other step expects.
    """
    git, head = job.workspace.git, job.home.git.head()
    # An agent may have amended the commit that it started from.
    follows_on = git.succeeds("merge-base", "--is-ancestor", head, "HEAD")
    if head == job.progress.baseline and follows_on and not job.progress.catch_up_ref:
        return
    if not (ref := job.progress.catch_up_ref):
        reset_backlog(job)
        job.save(catch_up_ref=(ref := save_work(job, "merged")))
    git.run("reset", "--hard", ref)  # So that files the story added are tracked, and go too.
    git.run("reset", "--hard", head)
    conflicts = git.merge_into_work_tree(job.progress.baseline, "HEAD", ref)
    job.home.copy_backlog_to(job.workspace)
    job.save(baseline=head, restore_point=head, catch_up_ref=None, conflicts=tuple(conflicts))


def unresolved_conflicts(job: Job) -> list[str]:
    paths = {name: job.workspace.root / name for name in job.progress.conflicts}
    return [n for n, p in paths.items() if p.is_file() and _CONFLICT_MARKER.search(p.read_bytes())]


def reset_backlog(job: Job) -> None:
    """Undo changes to the worktree's backlog, which is only a copy for the agent to read."""
    workspace, baseline = job.workspace, job.progress.baseline
    tree = workspace.git.snapshot()
    if changed := workspace.of_backlogs(workspace.git.changed_paths(baseline, tree)):
        workspace.git.restore(baseline, tree, changed)


def land(job: Job, commit: str) -> None:
    """Fast-forward the branch. git refuses if that would overwrite an edit of the user's."""
    require_its_branch(job)  # The checks and hooks may have taken minutes.
    merge = ("merge", "--ff-only", "--no-autostash", "--no-overwrite-ignore", commit)
    if job.has_own_branch:
        # Nobody works in that tree. What is uncommitted is a copy, and no hook has to refresh it.
        git = job.home.git
        for name in {*git.changed_paths("HEAD", commit)} & {*git.uncommitted_paths()}:
            (git.root / name).unlink(missing_ok=True)
        git.run(*merge)
    else:
        _make_way_for_an_export(job.home, commit)
        run_with_hooks(runner(job, "hooks", at_home=True), *merge)


def _make_way_for_an_export(home: Workspace, commit: str) -> None:
    """Let a database's export land, which a hook has committed and its tool has since rewritten.

    git leaves a file alone where the index already has it as the commit does.
    """
    if home.database:
        changed = {*home.of_backlogs(home.git.changed_paths("HEAD", commit))}
        if exports := changed - home.names_of(home.deferred_work):
            home.git.stage(commit, sorted(exports.intersection(home.git.uncommitted_paths())))


def _branch(job: Job) -> str:
    return f"tallow/{job.run_id}/{job.name}"


def ready_mark(job: Job) -> Path:
    """Return the file that marks a whole worktree. It is made last, and removed last."""
    return job.workspace.root.with_name(f"{job.workspace.root.name}.ready")
