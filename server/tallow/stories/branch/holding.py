"""Hold a run's branch in a work tree of Tallow's own while the run is live.

That work tree takes the place of the user's checkout: stories start from it and land in it.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tallow.backlog.files import read_backlog
from tallow.backlog.model import Status
from tallow.checkouts.commands import Runner
from tallow.checkouts.commits import run_with_hooks
from tallow.meter.in_force import settings_in_force
from tallow.store import journal, runs, stories
from tallow.store.database import Store
from tallow.store.journal import EventKind, Urgency
from tallow.store.runs import Run
from tallow.store.stories import Phase
from tallow.stories.branch.choice import Branch
from tallow.stories.branch.tree import make_tree
from tallow.stories.workspace import Workspace
from tallow.system.errors import InputError, Problem, RefusedError
from tallow.system.git import Git
from tallow.system.text import listing


def home_of(store: Store, run: Run) -> Workspace:
    """Return the work tree that the run's stories land in."""
    root = _folder(store, run.project_id) if run.options.branch else run.root
    return Workspace.of(root, run.options)


def refuse_a_branch_in_use(store: Store, project_id: str, checkout: Path, name: str) -> None:
    """Refuse to move a branch under a work tree of the user's."""
    holder = Git(checkout).work_tree_on(name) if name else None
    if holder and holder.resolve() != _folder(store, project_id):
        raise RefusedError(
            f"The run lands its work on {name} (stories.branch), which is checked out in {holder}. "
            "Switch to another branch there, or use `git switch --detach`."
        )


@contextmanager
def preview(
    store: Store, project_id: str | None, checkout: Workspace, branch: Branch
) -> Iterator[Workspace]:
    """Yield a passing copy of the work tree that a run would have. No branch is changed."""
    with tempfile.TemporaryDirectory() as scratch:
        home = replace(checkout, root=Path(scratch, "branch").resolve())
        try:
            make_tree(store, project_id, checkout, home, branch)
            yield home
        except InputError as error:  # The user can only mend their own file.
            raise InputError([_in_checkout(p, home, checkout) for p in error.problems]) from error
        finally:
            checkout.git.remove_worktree(home.root)


@contextmanager
def on_its_branch(store: Store, run: Run, held_locks: tuple[int, ...]) -> Iterator[None]:
    """Keep the run's branch checked out for the body, and then free it for the user."""
    if not (name := run.options.branch):
        yield
        return
    checkout, home = Workspace.of(run.root, run.options), home_of(store, run)
    git, ref = checkout.git, f"refs/heads/{name}"
    refuse_a_branch_in_use(store, run.project_id, run.root, name)
    before = git.commit_of(ref)
    try:
        notes = make_tree(store, run.project_id, checkout, home, Branch(name, run.options.base))
        _sign_a_new_merge(store, run, home, held_locks)
        git.run("update-ref", "-m", f"tallow {run.id}", ref, home.git.head(), before or "")
        home.git.run("symbolic-ref", "HEAD", ref)
        if gone := _done_and_gone(store, run, home):
            notes.append(f"It no longer has {listing(gone)}, which a new run would do again.")
        told = {event.message for event in journal.alerts(store, run.id, EventKind.BRANCH)}
        for note in notes:
            if note not in told:
                journal.append(store, run.id, EventKind.BRANCH, name, note, Urgency.ATTENTION)
        yield
        if not before and not stories.in_run(store, run.id):
            git.run("update-ref", "-d", ref)
    finally:
        checkout.git.remove_worktree(home.root)


def _done_and_gone(store: Store, run: Run, home: Workspace) -> list[str]:
    """Return the run's finished stories that went with a branch that the user deleted."""
    done = (each for each in stories.in_run(store, run.id) if each.phase is Phase.DONE)
    keys = [stories.get(store, each.story_id).key for each in done]
    rows = filter(None, map(read_backlog(home.backlog).find, keys)) if keys else ()
    return [row.key for row in rows if row.status is Status.TODO]


def _in_checkout(problem: Problem, home: Workspace, checkout: Workspace) -> Problem:
    path = Path(str(problem.path).replace(str(home.root), str(checkout.root)))
    return replace(problem, path=path)


def _folder(store: Store, project_id: str) -> Path:
    return (store.directory / "branches" / project_id).resolve()


def _sign_a_new_merge(store: Store, run: Run, home: Workspace, held_locks: tuple[int, ...]) -> None:
    """Commit Tallow's merge again under the guard, since a signing program may hang."""
    git = home.git
    is_new = not git.run(
        "for-each-ref", "--count=1", "--contains=HEAD", "refs/heads", "refs/remotes"
    )
    signs = git.run("config", "--type=bool", "--default=false", "commit.gpgSign") == "true"
    if signs and is_new and git.head() != Git(run.root).head():
        seconds = settings_in_force(store, run.id).stories.verify_timeout_min * 60
        logs = runs.folder(store, run.id) / "hooks/branch"
        runner = Runner(home.root, logs, seconds, os.environ, held_locks)
        run_with_hooks(runner, "commit", "--amend", "--only", "--no-edit", "--no-verify")
