"""Make a checkout of a task's parent from which its answer cannot be reached."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from tallow.checkouts.commands import Runner
from tallow.checkouts.other_code import why_other_code
from tallow.checkouts.preparation import prepare
from tallow.checkouts.trees import Worktree
from tallow.checkouts.variables import corrections
from tallow.config.models import Settings
from tallow.config.trials import EXAMPLE_TEST
from tallow.system.errors import RefusedError, TallowError
from tallow.system.files import copy_over
from tallow.system.git import Git, GitError
from tallow.trials.files import remove
from tallow.trials.instructions import replace_instructions
from tallow.trials.task import TrialTask

_HISTORY_DEPTH = 50
_CHOOSE_A_REPOSITORY = (
    *("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES"),
)
_NEUTRAL_MESSAGE = "Update project files"


class SetUpError(TallowError):
    """A checkout could not be made ready, which says nothing of any agent."""

    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output


@dataclass(frozen=True)
class Source:
    """The project that checkouts are made from, and what its commands run under."""

    root: Path
    settings: Settings
    held_locks: tuple[int, ...] = ()
    raise_if_stopped: Callable[[], None] = lambda: None

    @property
    def test_command(self) -> str:
        if not (command := self.settings.trials.test):
            raise RefusedError(
                "Trials need trials.test, a command that runs test files and writes JUnit XML. "
                f'In tallow.toml, under [trials], write for example: test = "{EXAMPLE_TEST}"'
            )
        return command

    @property
    def setup(self) -> tuple[str, ...]:
        own = self.settings.trials.setup
        return self.settings.stories.worktree_setup if own is None else own

    @property
    def seeds(self) -> tuple[str, ...]:
        own = self.settings.trials.seed
        return self.settings.stories.worktree_seed if own is None else own


@dataclass(frozen=True)
class TrialCheckout:
    root: Path
    variables: Mapping[str, str]
    """What the agent and the tests must run with, on top of this process's own variables."""


def make_checkout(
    source: Source,
    task: TrialTask,
    folder: Path,
    instructions: Mapping[str, str],
    compared: Collection[str] = (),
) -> TrialCheckout:
    """Return a set-up checkout of the task's parent, with these instruction files and no others.

    A file that is `compared` counts as one, whatever its name.
    `folder` is emptied first, and holds all that is made: `files.remove` it afterwards.
    """
    worktree = fetch_parent(source, task.parent, folder, _HISTORY_DEPTH)
    git = worktree.git
    if git.commit_of(task.commit):
        raise SetUpError(f"The answer to task {task.id} can be reached from its parent.")
    changed = replace_instructions(source.root, worktree.root, instructions, compared)
    git.run("read-tree", git.snapshot(even_if_ignored=changed))
    commit_index(git)
    return TrialCheckout(worktree.root, set_up(source, worktree))


def fetch_parent(source: Source, parent: str, folder: Path, depth: int = 1) -> Worktree:
    """Return a new repository in the folder, which has this commit and nothing later."""
    if name := next(filter(os.environ.get, _CHOOSE_A_REPOSITORY), None):
        raise RefusedError(f"{name} is set, so a trial's git would use your repository. Unset it.")
    remove(folder)
    (root := folder / source.root.name).mkdir(parents=True)
    worktree = Worktree.of(source.root, root)
    git, kind = worktree.git, Git(source.root).run("rev-parse", "--show-object-format")
    try:
        git.run("init", "-q", "--template=", "--initial-branch=main", f"--object-format={kind}")
        # A linked worktree, or a clone by path, would have every object of the user's.
        git.run(
            *("-c", "protocol.version=2", "-c", "protocol.file.allow=always", "fetch", "--quiet"),
            *("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"),
            *(f"--depth={depth}", source.root.absolute().as_uri(), parent),
        )
        git.run("reset", "--quiet", "--hard", "--no-recurse-submodules", parent)
    except GitError as error:
        raise SetUpError(f"Commit {parent[:12]} could not be checked out.", str(error)) from error
    return worktree


def commit_index(git: Git) -> None:
    """Commit under a message that is always the same, since agents are shown recent subjects."""
    commit = git.commit_tree(git.run("write-tree"), ["HEAD"], f"{_NEUTRAL_MESSAGE}\n")
    git.run("reset", "--quiet", commit)


def set_up(source: Source, worktree: Worktree) -> dict[str, str]:
    """Seed and set up a checkout, and return the variables that keep programs to its own code."""
    # A seed that git tracks would bring today's code, and with it the answer.
    seeds = [
        name for name in source.seeds if os.path.normpath(name) not in worktree.checkout.tracked
    ]
    for name in seeds:
        copy_over(source.root / name, worktree.root / name)
    runner = replace(runner_in(source, worktree, {}), log_prefix=worktree.annex / "logs" / "setup")
    result = prepare(worktree, source.setup, runner, seeds)
    if result and result.failure:
        raise SetUpError(f"The set-up (trials.setup) failed. {result.failure}", result.output)
    if cause := why_other_code(worktree, [source.test_command], os.environ):
        raise SetUpError("The tests (trials.test) could run code from outside the checkout.", cause)
    return corrections(worktree, os.environ)


def runner_in(source: Source, worktree: Worktree, variables: Mapping[str, str]) -> Runner:
    return Runner(
        root=worktree.root,
        log_prefix=worktree.annex / "logs" / "tests",
        timeout_seconds=source.settings.trials.test_timeout_min * 60,
        environment={**os.environ, **variables},
        held_locks=source.held_locks,
        raise_if_stopped=source.raise_if_stopped,
    )
