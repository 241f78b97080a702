"""Commit a finished story with its mark in the backlog. What is committed has passed the checks."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tallow.backlog.files import read_backlog
from tallow.backlog.model import Status
from tallow.backlog.story_status import mark_story_file
from tallow.backlog.trackers import source_paths
from tallow.checkouts.commits import (
    COMMIT_MSG,
    PRE_COMMIT,
    Rejection,
    commit_through_hooks,
    try_pre_commit,
)
from tallow.meter.halt import pause
from tallow.store.journal import EventKind
from tallow.store.stories import Phase
from tallow.stories import worktrees
from tallow.stories.attempts import fail_attempt, fail_checks
from tallow.stories.branch.marks import FINISHES
from tallow.stories.carrying import settle_carried
from tallow.stories.escalation import escalate
from tallow.stories.ignored_specs import share_specs
from tallow.stories.inspection import change_field
from tallow.stories.job import HOME_LOCK, Job
from tallow.stories.marking import (
    AWAITING_OPERATOR,
    close_entries,
    close_in_database,
    finished_behind,
    left_in_spec,
    mark_finished,
    own_files_are_committed,
    undo_agents_tick,
)
from tallow.stories.messages import commit_messages, find_commit, needs_its_message
from tallow.stories.owner import require_its_branch, unmarked_work, work_base
from tallow.stories.saving import without_work
from tallow.stories.story_file_marks import story_files_to_mark
from tallow.stories.trailers import Ending
from tallow.stories.verify import Failure, run_checks
from tallow.stories.work_environment import runner
from tallow.system.files import write_atomically
from tallow.system.text import listing


class _ChecksFailed(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class _Rejected(Exception):
    def __init__(self, rejection: Rejection) -> None:
        self.rejection = rejection


def commit(job: Job) -> None:
    with HOME_LOCK:
        require_its_branch(job)
        _tidy_after_a_dead_worker(job)
        try:
            if commit_id := find_commit(job, job.home, Ending.DONE) or _commit_and_land(job):
                _record(job, commit_id)
        except _ChecksFailed as failed:
            fail_checks(job, failed.failure)
        except _Rejected as rejected:
            _act_on(job, rejected.rejection)


def _tidy_after_a_dead_worker(job: Job) -> None:
    """Take back a dead worker's commit if a hook changed it and it was not verified again."""
    workspace, verified = job.workspace, job.progress.verified_tree
    if not verified or find_commit(job, workspace, Ending.DONE) != workspace.git.head():
        return
    has_landed = job.is_isolated and find_commit(job, job.home, Ending.DONE)
    if workspace.work_between(verified, "HEAD") and not has_landed:
        workspace.git.take_back_commit("HEAD^")
    else:
        workspace.git.stage("HEAD", workspace.git.changed_paths("HEAD^", "HEAD"))


def _commit_and_land(job: Job) -> str | None:
    """Commit the work on the user's latest commit, verifying it again if anything has changed."""
    if _has_lost_its_work(job):
        with job.store.write():
            job.alert(EventKind.WORK_GONE, "work was taken away, and starts again", "")
            job.save(phase=Phase.DEVELOPING, verified_tree=None)
        return None
    workspace = job.workspace
    if job.is_isolated:
        worktrees.catch_up(job)
    if conflicts := job.progress.conflicts:
        reason = (
            f"Its work conflicts with newer commits in {listing(conflicts)}. Resolve that in "
            f"{workspace.root}, or resume and the agent will."
        )
        escalate(job, reason, is_a_question=False)
    _verify_any_edits(job)
    if job.is_isolated:
        worktrees.reset_backlog(job)
    if not find_commit(job, workspace, Ending.DONE):
        with _marked(job):
            _commit_through_hooks(job)
    commit_id = workspace.git.head()
    if job.is_isolated:
        worktrees.land(job, commit_id)
    return commit_id


def _commit_through_hooks(job: Job) -> None:
    """Commit the work, less any control file that a hook rejects, which would fail every story."""

    def attempt(left_out: Collection[str] = ()) -> Rejection | None:
        return commit_through_hooks(
            runner(job, "hooks"),
            lambda tree: [path for path in job.workspace.to_commit(tree) if path not in left_out],
            commit_messages(job, Ending.DONE),
            partial(_verify_any_edits, job, "After a hook changed files, "),
            even_if_empty=needs_its_message(job),
        )

    if not (rejection := attempt()):
        return
    if not (blamed := _blamed_control_files(job, rejection)):
        raise _Rejected(rejection)
    if again := attempt(blamed):
        raise _Rejected(again)
    left = "has no mark for it on the branch" if job.has_own_branch else "is left for you to commit"
    message = f"{listing(blamed)} {left}. {rejection}"
    job.alert(EventKind.CONTROL_FILE_NOT_COMMITTED, "a hook rejected a file beside", message)


def _blamed_control_files(job: Job, rejection: Rejection) -> list[str]:
    """Return those that the hook names. A worktree's deferred work would be lost if left out."""
    if rejection.hook != PRE_COMMIT or job.is_triage:
        return []
    workspace = job.workspace
    changed = workspace.to_commit(workspace.git.snapshot())
    names = {*workspace.of_backlogs(changed)}
    names |= set() if job.is_isolated else workspace.names_of(workspace.deferred_work)
    return [name for name in changed if name in names and Path(name).name in rejection.output]


def _has_lost_its_work(job: Job) -> bool:
    """Return whether the verified work is gone, as when a person stashed it during a pause."""
    progress = job.progress
    if not progress.verified_tree or progress.catch_up_ref or progress.conflicts:
        return False
    # A commit that the user has made since is no substitute for it.
    verified = job.workspace.work_between(progress.baseline, progress.verified_tree)
    return {*verified}.isdisjoint(job.workspace.work_since(progress.baseline))


def _verify_any_edits(job: Job, circumstance: str = "") -> None:
    progress, workspace = job.progress, job.workspace
    if job.is_triage or not workspace.work_since(progress.verified_tree or progress.baseline):
        return
    if failure := run_checks(job):
        raise _ChecksFailed(Failure(circumstance + failure.summary, failure.output))
    job.save(verified_tree=workspace.git.snapshot())


@contextmanager
def _marked(job: Job) -> Iterator[None]:
    """Mark the story done for its commit, and take the marks back if no commit comes of it."""
    workspace = job.workspace
    # A mark cannot land on a backlog that the user is editing. It is then made there, uncommitted.
    can_land = not job.is_isolated or (
        job.home.control_files_are_committed()
        and workspace.backlog.exists()
        and own_files_are_committed(job)
    )
    own_files = story_files_to_mark(job, workspace)
    files = {
        *own_files,
        *workspace.control_files,
        *(p for b in workspace.backlogs for p in source_paths(b)),
    }
    before = {path: path.read_bytes() for path in files if path.is_file()}
    if job.has_own_branch:  # What is not committed there is gone when the run ends.
        close_entries(job, workspace, finished_behind(job, job.home))
    if can_land:
        mark_finished(job, workspace)
    for path in own_files:
        mark_story_file(path)
    marked = {path: path.read_bytes() for path in before}
    try:
        yield
    except Exception:
        if not find_commit(job, workspace, Ending.DONE):
            for path, content in before.items():
                if path.exists() and path.read_bytes() == marked[path] != content:
                    write_atomically(path, content)
            if can_land:
                undo_agents_tick(job)
        raise


def _act_on(job: Job, rejection: Rejection) -> None:
    """Send a hook's rejection of the work to a repair. Pause at any other failure."""
    if rejection.hook == COMMIT_MSG:
        advice = "Set commit_subject under [stories] to a form that it takes, then resume."
        raise pause(f"{advice} {rejection}")
    if rejection.hook != PRE_COMMIT or job.is_triage:
        raise pause(str(rejection))
    with without_work(job):
        regardless = try_pre_commit(runner(job, "hooks"))
    if regardless:
        timeout = " Raise verify_timeout_min if it needs longer." * (not regardless.ran.exit_code)
        raise pause(f"A hook fails without the work of {job.story.key} too.{timeout} {regardless}")
    fail_attempt(job, Failure(rejection.summary, rejection.output))


def _record(job: Job, commit_id: str) -> None:
    if job.is_isolated:
        share_specs(job, landing=True)
        for path in story_files_to_mark(job, job.home):
            mark_story_file(path)
        mark_finished(job, job.home)
    close_in_database(job, commit_id)
    result = left_in_spec(job, job.progress.started_at)
    row = read_backlog(job.home.backlog).find(job.story.key)
    base = work_base(job, commit_id)
    fields = {"commit": commit_id, "change": change_field(job, base, commit_id)}
    more, unmarked = {}, unmarked_work(job, commit_id)
    if job.has_own_branch and (behind := finished_behind(job, job.home)):
        more[FINISHES] = {story.key: story.title for story in behind}
    with job.store.write():
        message = f"committed {commit_id[:8]}" if commit_id != job.progress.baseline else ""
        settle_carried(job, phase=Phase.DONE, commit_id=commit_id, reason="", saved_ref=None)
        job.note(EventKind.STORY_DONE, "story done", message, **fields, **more)
        if unmarked:
            message = f"Check that its agent made the commits that changed {listing(unmarked)}."
            job.alert(
                EventKind.UNMARKED_WORK,
                "story is done on unmarked commits alone",
                message,
                paths=unmarked,
            )
        if result and result.status == AWAITING_OPERATOR:
            job.alert(
                EventKind.STORY_AWAITING_OPERATOR, "story needs an action of yours", result.detail
            )
        elif row and row.status is Status.SKIPPED:
            message = f"{job.story.backlog} has it as {row.written_status}. Mark it done yourself."
            job.alert(EventKind.STORY_NOT_MARKED, "story is committed, but not marked", message)
        job.save(phase=Phase.DONE, commit_id=commit_id, reason="", saved_ref=None)
