"""Defer a story: save its work, take it out of the work tree, and commit an entry that says so."""

from tallow.backlog.model import Status
from tallow.checkouts.commits import Rejection, commit_through_hooks
from tallow.meter.halt import pause
from tallow.store.journal import EventKind
from tallow.store.stories import Phase
from tallow.stories import worktrees
from tallow.stories.carrying import settle_carried
from tallow.stories.commands import restore_command
from tallow.stories.inspection import change_field
from tallow.stories.issues.closing_commits import warn_of_closing_commits
from tallow.stories.job import HOME_LOCK, Job
from tallow.stories.marking import record_deferral, undo_agents_tick
from tallow.stories.messages import commit_messages, find_commit
from tallow.stories.owner import require_its_branch
from tallow.stories.saving import commit_in_place, roll_back, save_work
from tallow.stories.trailers import Ending
from tallow.stories.work_environment import runner
from tallow.system.text import listing, one_line

_MOST_FILES_NAMED = 20
_MOST_FILES_STORED = 1_000


def defer(job: Job) -> None:
    with HOME_LOCK:
        require_its_branch(job)
        if not find_commit(job, job.home, Ending.DEFERRED):
            rejection = _defer_from_worktree(job) if job.is_isolated else _defer_in_place(job)
            if rejection:
                left = "has no entry for it" if job.has_own_branch else "is left for you to commit"
                message = f"{job.home.deferred_work.name} {left}. {rejection}"
                job.alert(EventKind.DEFERRAL_NOT_COMMITTED, "a deferral was not committed", message)
        _record(job)


def _defer_in_place(job: Job) -> Rejection | None:
    roll_back(job)
    undo_agents_tick(job, Status.IN_PROGRESS)
    record_deferral(job, job.home)
    rejection = commit_in_place(job, Ending.DEFERRED)
    if rejection and job.home.uncommitted_work():
        raise pause(f"The commits of {job.story.key} could not be undone. {rejection}")
    warn_of_closing_commits(job)
    return rejection


def _defer_from_worktree(job: Job) -> Rejection | None:
    """Commit the entry in the worktree, so that no hook meets the user's unfinished work."""
    home, workspace, rejection = job.home, job.workspace, None
    _save_what_the_worktree_holds(job)
    if home.backlog == home.database:  # The agent's marks in it do not go with the worktree.
        undo_agents_tick(job, Status.IN_PROGRESS)
    names = home.names_of(home.deferred_work)
    can_land = home.git.is_clean(sorted(names)) and not any(map(home.git.is_ignored, names))
    if names and can_land and not job.is_sweep:
        if ref := job.progress.saved_ref:
            workspace.git.run("reset", "--hard", ref)  # So that the files it added go too.
        workspace.git.run("reset", "--hard", home.git.head())
        record_deferral(job, workspace)
        rejection = commit_through_hooks(
            runner(job, "hooks"),
            lambda tree: [path for path in workspace.to_commit(tree) if path in names],
            commit_messages(job, Ending.DEFERRED),
        )
        if not rejection:
            worktrees.land(job, workspace.git.head())
    if not (rejection and job.has_own_branch):  # There it would only keep later entries out.
        record_deferral(job, home)
    return rejection


def _save_what_the_worktree_holds(job: Job) -> None:
    """Save the worktree's changes to a ref, with the agent's notes in deferred work."""
    workspace = job.workspace
    # A worker that died here may have moved the worktree on to a newer commit already.
    start = workspace.git.run("merge-base", "HEAD", job.home.git.head())
    changed = {*workspace.git.changed_paths(start, workspace.snapshot())}
    if changed - {*workspace.of_backlogs(changed)} and not job.progress.saved_ref:
        job.save(saved_ref=save_work(job, "deferred"))


def _record(job: Job) -> None:
    ref, reason = job.progress.saved_ref, job.progress.reason
    undone = job.home.work_between(f"{ref}^", ref) if ref and not job.is_isolated else []
    command = restore_command(job.story.key)
    message = f"{one_line(reason)} `{command}` brings back its work" if ref else reason
    if undone:
        names = listing(undone, _MOST_FILES_NAMED)
        message += f" (rolled back, with any edit of yours during the story: {names})"
    change = change_field(job, f"{ref}^", ref) if ref else None
    with job.store.write():
        with_it = f"Deferred with {job.story.key}, which was to make its tests pass."
        settle_carried(job, phase=Phase.DEFERRED, reason=with_it)
        fields = {"reason": reason, "ref": ref, "rolled_back": undone[:_MOST_FILES_STORED]}
        job.alert(EventKind.STORY_DEFERRED, "story deferred", message, **fields, change=change)
        job.save(phase=Phase.DEFERRED)
