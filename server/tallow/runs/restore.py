"""Put a deferred story's saved work back in the user's work tree, as uncommitted changes."""

import shlex
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from tallow.backlog.deferrals import deferred_stories, deferred_stories_in
from tallow.meter.in_force import settings_in_force
from tallow.runs.launch import sole_run
from tallow.runs.liveness import find_run, latest_runs, unfinished_story_run
from tallow.runs.project import Project
from tallow.store import journal, runs, stories
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import Run, RunKind, State
from tallow.store.stories import Phase, Progress
from tallow.stories.commands import restore_command
from tallow.stories.saved_work import SavedWork, saved_work
from tallow.stories.workspace import Workspace
from tallow.system import merging
from tallow.system.errors import RefusedError, TallowError
from tallow.system.git import Git, GitError
from tallow.system.text import listing, one_line

_MOST_FILES_NAMED = 20


class ConflictError(RefusedError):
    """The work conflicts with newer commits, and can only be restored with that marked."""

    def __init__(self, cause: str, command: str, notes: list[str]) -> None:
        advice = f"`{command}` restores it with the conflicts marked."
        super().__init__(" ".join([cause, advice, *notes]))
        self.cause = " ".join([cause, *notes])


@dataclass(frozen=True)
class Restored:
    key: str
    run: Run
    ref: str
    reason: str
    """Why the story was deferred."""
    files: list[str]
    """What was written or removed. Empty if the work was there already."""
    conflicts: list[str]
    notes: list[str]

    @property
    def summary(self) -> str:
        if not self.files:
            return f"The work of {self.key} is here already. Nothing was changed."
        files = listing(self.files, _MOST_FILES_NAMED)
        return f"The work of {self.key} is back, as uncommitted changes: {files}."

    @property
    def next_step(self) -> str:
        is_sweep = self.run.kind is RunKind.SWEEP
        again = "tallow sweep" if is_sweep else shlex.join(["tallow", "run", "--story", self.key])
        return self.what_next(f"`{again}`")

    def what_next(self, again: str) -> str:
        """Return what is left to do. `again` names what runs the story once more."""
        first = f"Resolve the conflicts in {listing(self.conflicts)}. " if self.conflicts else ""
        return (
            f"{first}Finish the work, commit it, and mark {self.key} done in "
            f"{self.run.options.backlog}. Or commit it as it is, and {again} goes on from there."
        )


def restore(
    store: Store,
    project: Project,
    key: str,
    run_name: str | None = None,
    *,
    with_conflicts: bool = False,
) -> Restored:
    """Restore all of the work, or refuse and change nothing. The ref is kept either way."""
    progress, notes = _choose(store, project, key, run_name)
    key, run = stories.get(store, progress.story_id).key, runs.get(store, progress.run_id)
    home = Workspace.of(project.root, run.options)
    git, work = home.git, saved_work(home, progress)
    if work is None:
        raise RefusedError(f"git no longer has {progress.saved_ref}, which held the work of {key}.")
    if operation := git.unfinished_operation():
        raise RefusedError(f"A {operation} is under way. Finish or abort it, then restore {key}.")
    with _keep_runs_out(store, project):
        head, submodules = git.head(), merging.moved_submodules(git, work.base, work.ref)
        if not (paths := [path for path in work.paths if path not in submodules]):
            raise RefusedError(f"{key} changed no file that can be restored. See {work.ref}.")
        notes += [*_what_is_missing(git, run, progress, work, submodules)]
        merged = merging.merge_over(git, head, work.base, git.tree_with(work.base, work.ref, paths))
        if merged.conflicts and not with_conflicts:
            conflict = (
                f"Nothing was restored: the work of {key} conflicts with your commits in "
                f"{listing(merged.conflicts, _MOST_FILES_NAMED)}."
            )
            command = restore_command(key, run_name and run.id, "--with-conflicts")
            raise ConflictError(conflict, command, notes)
        files, in_the_way = merging.compare_work_tree(git, head, merged.tree)
        if in_the_way:
            raise RefusedError(
                f"Nothing was restored: the work of {key} would overwrite your changes to "
                f"{listing(in_the_way, _MOST_FILES_NAMED)}. Commit, stash or move them, then "
                "restore it again."
            )
        if files:
            notes += _mind_an_unfinished_story(store, project)
            _write(git, head, merged.tree, files)
    deferrals = journal.alerts(store, run.id, EventKind.STORY_DEFERRED)
    journal.dismiss(store, project.id, [e.id for e in deferrals if e.fields["story"] == key])
    return Restored(key, run, work.ref, progress.reason, files, merged.conflicts, notes)


def _choose(
    store: Store, project: Project, key: str, run_name: str | None
) -> tuple[Progress, list[str]]:
    """Return the deferral to restore, by default the latest that saved work, and notes on it."""
    tries = stories.settled_tries(store, project.id, key) or _behind_entry(store, project, key)
    run_id = find_run(store, project, run_name).id if run_name else None
    deferred = [each for each in tries if each.is_deferred and run_id in (None, each.run_id)]
    if not deferred:
        whose = f"Run {run_id} has not" if run_id else "No run has"
        raise RefusedError(
            f"{whose} deferred a story {one_line(key, 80)}. {_on_offer(store, project)}"
        )
    if not (saved := [each for each in deferred if each.saved_ref]):
        raise RefusedError(f"{key} has no saved work: it changed no file, or its ref was pruned.")
    if not run_id and not tries[0].is_deferred:
        raise RefusedError(
            f"{key} has been done since, in run {tries[0].run_id}. "
            f"`{restore_command(key, saved[0].run_id)}` restores the earlier work all the same."
        )
    if others := [each.run_id for each in deferred if each is not saved[0]]:
        note = f"This is the work of run {saved[0].run_id}. {key} was also deferred by"
        return saved[0], [f"{note} {listing(others, 3)}, and `--run` chooses."]
    return saved[0], []


def _behind_entry(store: Store, project: Project, entry: str) -> list[Progress]:
    """Return the tries at the story whose deferral wrote this entry of deferred work."""
    for run in (each for each in latest_runs(store, project) if each.has_stories):
        home = Workspace.of(project.root, run.options)
        backlog = home.stories_name or home.backlog_name
        tip = run.options.branch and home.git.tip_of(run.options.branch)
        on_its_branch = (tip and home.git.text_at(tip, home.deferred_work_name)) or ""
        origins = deferred_stories_in(on_its_branch, backlog)
        if key := (origins | deferred_stories(home.deferred_work, backlog)).get(entry):
            return stories.settled_tries(store, project.id, key, backlog)
    return []


def _on_offer(store: Store, project: Project) -> str:
    keys = stories.keys_with_saved_work(store, project.id)
    return f"There is saved work of {listing(keys)}." if keys else "No story has saved work."


def _keep_runs_out(store: Store, project: Project) -> AbstractContextManager[object]:
    """Hold the project's lock, unless a live run has it whose agents work somewhere else."""
    run = unfinished_story_run(store, project)
    if run and run.state is State.RUNNING:
        is_isolated = settings_in_force(store, run.id).stories.isolation == "worktree"
        works_apart = (is_isolated or run.options.branch) and not _in_place(store, run)
        if works_apart or run.root != project.root:
            return nullcontext()
    return sole_run(store, project, RunKind.STORIES)


def _mind_an_unfinished_story(store: Store, project: Project) -> list[str]:
    """Refuse to mix the work with an unfinished story's. If that has none yet, return a warning."""
    run = unfinished_story_run(store, project)
    if not (run and run.root == project.root and (unfinished := _in_place(store, run))):
        return []
    other = stories.get(store, unfinished[0].story_id).key
    danger = (
        f"Run {run.id} is {run.state} in the middle of {other}, and a resume would take restored "
        "files for that story's."
    )
    if Workspace.of(project.root, run.options).uncommitted_work():
        raise RefusedError(
            f"Nothing was restored. {danger} Let `tallow resume` finish it first, or stash its "
            "changes."
        )
    return [f"{danger} Commit them first."]


def _in_place(store: Store, run: Run) -> list[Progress]:
    """Return the run's stories whose work is in the user's own work tree."""
    unsettled = stories.in_run(store, run.id, only_unsettled=True)
    return [p for p in unsettled if not (p.worktree or p.is_parked or p.phase is Phase.CARRIED)]


def _what_is_missing(
    git: Git, run: Run, progress: Progress, work: SavedWork, submodules: list[str]
) -> Iterator[str]:
    """Yield a note on each thing that the work was made with, and that the user does not get."""
    args = ("rev-list", "--count", "--ignore-missing", progress.baseline, "--not", "HEAD", "--")
    if lacking := int(git.run(*args)):
        commits = "a commit" if lacking == 1 else f"{lacking:,} commits"
        where = (
            f"of {run.options.branch}" if run.options.branch else f"up to {progress.baseline[:8]}"
        )
        yield (
            f"It was built on {commits} {where} that you do not have here, and may depend on that. "
            "Only its own change is restored."
        )
    if work.specs:
        yield f"{listing(work.specs)} holds a story's status, and is left in {work.ref}."
    if submodules:
        yield f"Its change to the submodule {listing(submodules)} is left in {work.ref}."


def _write(git: Git, head: str, tree: str, files: list[str]) -> None:
    try:
        merging.write_files(git, head, tree, files)
    except (GitError, OSError) as error:
        raise TallowError(f"The work could not be restored, and is still saved. {error}") from error
