"""How a story ends: committed, or deferred."""

from tallow.backlog.files import read_backlog
from tallow.backlog.model import Status
from tallow.store.stories import Phase
from tallow.stories import worktrees
from tallow.stories.ignored_specs import share_specs
from tallow.stories.job import Job
from tallow.stories.marking import (
    AWAITING_OPERATOR,
    left_in_spec,
    mark_finished,
    record_deferral,
    undo_agents_tick,
)
from tallow.stories.saving import roll_back, save_work
from tallow.stories.workspace import Workspace
from tallow.system.text import one_line

_DONE, _DEFERRED = "Done", "Deferred"


def finished_commit(job: Job) -> str | None:
    """The commit of a worker that died before it could record it."""
    return _own_commit(job, job.home, _DONE)


def commit(job: Job) -> None:
    commit_id = finished_commit(job) or _commit_and_land(job)
    if job.is_isolated:
        share_specs(job, landing=True)
        mark_finished(job, job.home)
    result = left_in_spec(job, job.progress.started_at)
    row = read_backlog(job.home.backlog).find(job.story.key)
    with job.store.write():
        message = f"committed {commit_id[:8]}" if commit_id != job.progress.baseline else ""
        job.note("story-done", "story done", message, commit=commit_id)
        if result and result.status == AWAITING_OPERATOR:
            job.alert("story-awaiting-operator", "story needs an action of yours", result.detail)
        elif row and row.status is Status.SKIPPED:
            message = f"{job.story.backlog} has it as {row.written_status}. Mark it done yourself."
            job.alert("story-not-marked", "story is committed, but not marked", message)
        job.save(phase=Phase.DONE, commit_id=commit_id, reason="", saved_ref=None)


def defer(job: Job) -> None:
    home = job.home
    if not _own_commit(job, home, _DEFERRED):
        roll_back(job)
        _save_notes_left_in_a_worktree(job)
        undo_agents_tick(job, Status.IN_PROGRESS)
        record_deferral(job)
        tree = home.git.snapshot()
        paths = home.to_commit(tree)
        if job.is_isolated:  # All else in the user's tree is the user's.
            paths = [path for path in paths if path in home.names_of(home.deferred_work)]
        if paths:
            home.git.commit(tree, paths, _message(job, _DEFERRED, f"Defer {job.story.key}"))
    ref, reason = job.progress.saved_ref, job.progress.reason
    with job.store.write():
        message = f"{reason} Its work is in {ref}" if ref else reason
        job.alert("story-deferred", "story deferred", message, reason=reason, ref=ref)
        job.save(phase=Phase.DEFERRED)


def _save_notes_left_in_a_worktree(job: Job) -> None:
    """Deferred work is never rolled back, but it goes with the worktree."""
    if job.is_isolated and not job.is_sweep and not job.progress.saved_ref:
        workspace = job.workspace
        changed = workspace.git.changed_paths(job.progress.baseline, workspace.snapshot())
        if workspace.names_of(workspace.deferred_work) & {*changed}:
            job.save(saved_ref=save_work(job, "deferred"))


def _commit_and_land(job: Job) -> str:
    key, title, workspace = job.story.key, job.progress.title, job.workspace
    if job.is_isolated:
        worktrees.reset_backlog(job)
    # A mark cannot land on a backlog that the user is editing. It is then made there, uncommitted.
    if not job.is_isolated or (job.home.paperwork_is_committed() and workspace.backlog.exists()):
        mark_finished(job, workspace)
    tree = workspace.git.snapshot()
    if paths := workspace.to_commit(tree):
        subject = title if job.is_triage else f"{key}: {title}" if title not in ("", key) else key
        workspace.git.commit(tree, paths, _message(job, _DONE, subject))
    commit_id = workspace.git.head()
    if job.is_isolated:
        worktrees.land(job, commit_id)
    return commit_id


def _own_commit(job: Job, tree: Workspace, ending: str) -> str | None:
    return tree.git.find_commit(job.progress.baseline, _trailer(job, ending))


def _message(job: Job, ending: str, subject: str) -> str:
    return f"{one_line(subject, 72)}\n\n{_trailer(job, ending)}"


def _trailer(job: Job, ending: str) -> str:
    return f"Tallow-{ending}: {one_line(job.story.key)} (run {job.run_id})"
