"""Take a story's work out of the work tree, and put it back. It is safe in a git ref meanwhile."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath

from tallow.checkouts.commits import Rejection, commit_through_hooks
from tallow.meter.halt import pause
from tallow.store.journal import EventKind
from tallow.store.stories import Changes
from tallow.stories.job import Job
from tallow.stories.messages import commit_messages
from tallow.stories.owner import own_git_variables, require_its_branch, update_restore_point
from tallow.stories.plan import dirty_tree_message
from tallow.stories.trailers import Ending
from tallow.stories.work_environment import runner
from tallow.system.text import listing, safe_name

# Undoing a change to .gitignore can bring more files to light.
_ROLLBACK_PASSES = 5


def save_work(job: Job, purpose: str, *, also: Sequence[str] = ()) -> str:
    return _save(job, purpose, job.workspace.git.snapshot(even_if_ignored=also))


def roll_back(job: Job) -> None:
    """Return the work tree to the story's restore point, with the work in `saved_ref`."""
    _tell_of_commits_that_stand(job, update_restore_point(job))
    for tree, _ in _undo_after_each(job):
        ref = _save(job, "deferred", tree)
        job.save(saved_ref=job.progress.saved_ref or ref)


def set_aside(job: Job, purpose: str) -> str:
    """Take the work out for a while. Until `aside_ref` is cleared, a resume brings it back."""
    update_restore_point(job)
    workspace = job.workspace
    for tree, work in _undo_after_each(job):
        if ref := job.progress.aside_ref:
            # These were hidden by the story's own ignore rules, and have to come back with them.
            come_to_light = {*work} - {*workspace.work_between(f"{ref}^", ref)}
            tree = workspace.git.tree_with(ref, tree, sorted(come_to_light))
        job.save(aside_ref=_save(job, purpose, tree))
    return job.progress.aside_ref or save_work(job, purpose)


def bring_back(job: Job) -> None:
    """Merge the work that was set aside into the work tree. Conflicts are left marked in it."""
    if not (ref := job.progress.aside_ref):
        return
    if not job.is_isolated:
        require_its_branch(job)
    update_restore_point(job)
    workspace, point = job.workspace, job.progress.restore_point
    paths = workspace.work_between(f"{ref}^", ref)
    tree = workspace.git.snapshot(
        even_if_ignored=[p for p in paths if (workspace.root / p).is_file()]
    )
    # A worker that died halfway leaves some of the work here, and a person may have edited that.
    if in_the_way := sorted({*paths} & {*workspace.work_between(point, tree)}):
        if edited := sorted({*in_the_way} & {*workspace.work_between(ref, tree)}):
            kept = _save(job, "replaced", tree)
            message = f"{listing(edited)} made way for its saved work. They are in {kept}"
            job.alert(EventKind.FILES_REPLACED, "files were replaced for", message, ref=kept)
        workspace.git.restore(point, tree, in_the_way)
    work = workspace.git.tree_with(f"{ref}^", ref, paths)
    conflicts = workspace.git.merge_into_work_tree(f"{ref}^", point, work)
    job.save(aside_ref=None, conflicts=tuple(dict.fromkeys([*job.progress.conflicts, *conflicts])))


@contextmanager
def without_work(job: Job) -> Iterator[None]:
    """Set the story's work aside for the body, which shows whose fault a failure is."""
    _wait_for_a_new_second()
    set_aside(job, "aside")
    try:
        yield
    finally:
        _wait_for_a_new_second()
        bring_back(job)


def _wait_for_a_new_second() -> None:
    """Wait, since Python's bytecode cache misses a change that keeps the size and the second."""
    time.sleep(1.02 - time.time() % 1)


def _tell_of_commits_that_stand(job: Job, built_on: list[str]) -> None:
    if built_on:
        message = (
            f"Later commits build on its changes to {listing(built_on)}, which are unverified."
        )
        job.alert(
            EventKind.COMMITS_STAND, "commits could not be undone for", message, paths=built_on
        )


def _undo_after_each(job: Job) -> Iterator[tuple[str, list[str]]]:
    """Yield each pass's snapshot and its work, for the caller to save before they are undone."""
    workspace, restore_point = job.workspace, job.progress.restore_point
    for _ in range(_ROLLBACK_PASSES):
        tree = workspace.snapshot()
        work = workspace.work_between(restore_point, tree)
        if not work:
            return
        yield tree, work
        # Ignore rules go back first, or files of the user's that they hid would count as work.
        rules = [path for path in work if PurePosixPath(path).name == ".gitignore"]
        workspace.git.restore(restore_point, tree, rules or work)
    raise pause(f"{listing(work)} could not be put back as in {restore_point[:8]}. Do so by hand.")


def _save(job: Job, purpose: str, tree: str) -> str:
    """Save the tree in a ref named after its content, so that it never replaces other work."""
    ref = f"refs/tallow/{purpose}/{job.run_id}/{safe_name(job.story.key)}-{tree[:8]}"
    message = f"Work saved during {job.story.key}"
    git, point = job.workspace.git, job.progress.restore_point
    if not job.is_isolated:  # The user's settings are never rolled back, and may hold addresses.
        settings = job.workspace.settings_names()
        if changed := sorted(settings.intersection(git.changed_paths(point, tree))):
            tree = git.tree_with(tree, point, changed)
    git.save(tree, point, ref, message)
    return ref


def park_work(job: Job) -> Changes:
    """Save the work, and return the changes to the story's progress that record it as parked."""
    if job.is_isolated:
        ref = save_work(job, "parked")
    else:
        ref = set_aside(job, "parked")
        if job.home.uncommitted_work() and (rejection := commit_in_place(job, Ending.SET_ASIDE)):
            bring_back(job)
            raise pause(f"The commits of {job.story.key} could not be set aside. {rejection}")
    return {"saved_ref": ref, "aside_ref": None, "unmarked_commits": ""}


def unparked(job: Job) -> Changes:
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
