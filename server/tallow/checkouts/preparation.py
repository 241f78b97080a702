"""Prepare a new worktree for its sessions, checks and hooks, and keep its dependencies current."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from tallow.checkouts import stand_in
from tallow.checkouts.commands import Runner
from tallow.checkouts.hooks import copy_hooks, private_git_settings, share_git_settings
from tallow.checkouts.other_code import named_environments
from tallow.checkouts.python_environments import (
    default_environment,
    is_environment,
    python_on_path,
)
from tallow.checkouts.seeds import redirect_seeds
from tallow.checkouts.trees import Worktree
from tallow.checkouts.variables import corrections
from tallow.system.files import write_atomically

LOCK_FILE = re.compile(r"(.*[.-]lock(b|\.json|\.ya?ml|\.toml)?|npm-shrinkwrap\.json|go\.sum)$")
MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|Pipfile|environment\.ya?ml|pixi\.toml"
    r"|[^/]*(requirements|constraints)[^/]*(/[^/]+)?\.(txt|in)"
    r"|package\.json|pnpm-workspace\.yaml|Cargo\.toml|go\.(mod|work)|Gemfile|[^/]*\.gemspec"
    r"|composer\.json|mix\.exs|pom\.xml|build\.gradle(\.kts)?|[^/]*\.csproj|\.gitmodules)$"
)
# These are files in the annex.
_PREPARED, _INSTALLED, _WORK_BEFORE = "prepared", "installed", "work-before.json"


@dataclass(frozen=True)
class SetUp:
    """What came of running a worktree's set-up commands."""

    failure: str = ""
    """A sentence that says which command failed and how, or nothing if none did."""
    output: str = ""
    left_out: tuple[str, ...] = ()
    """Files that it changed and git does not ignore. They are no part of any snapshot."""
    updated: tuple[str, ...] = ()
    """Files that it changed as part of the work, such as the lock file of a changed manifest."""


def prepare(
    worktree: Worktree,
    commands: Sequence[str],
    runner: Runner,
    seeds: Sequence[str] = (),
    copy_more: Callable[[], None] = lambda: None,
) -> SetUp | None:
    """Prepare a worktree whose seeds are in place. Return None if that was done before.

    `runner` has the user's own variables, uncorrected. `copy_more` may add files that are no part
    of the work. What fails or is cut short is done again at the next call.
    """
    worktree.annex.mkdir(parents=True, exist_ok=True)
    _recover_from_a_kill(worktree)
    if _read(worktree, _PREPARED) == (wanted := json.dumps(list(commands))):
        return None
    with _changes_left_out(worktree, "HEAD"):
        redirect_seeds(worktree, seeds)
        copy_hooks(worktree)
        copy_more()
    result = _stand_in_for_python(worktree, commands, runner) or _run(
        worktree, commands, runner, "HEAD"
    )
    if not result.failure:
        write_atomically(worktree.annex / _PREPARED, wanted)
    return result


def refresh(
    worktree: Worktree, commands: Sequence[str], runner: Runner, baseline: str
) -> SetUp | None:
    """Run the set-up again if a manifest or lock file has changed. Return None if none has.

    `baseline` is the commit that the work in the worktree began from.
    """
    if not commands or _read(worktree, _INSTALLED) == _dependencies(worktree):
        return None
    return _run(worktree, commands, runner, baseline)


def _stand_in_for_python(
    worktree: Worktree, commands: Sequence[str], runner: Runner
) -> SetUp | None:
    """Make a stand-in where the user's Python imports their checkout, or may be installed in."""
    variables = {**runner.environment, **corrections(worktree, runner.environment)}
    python = python_on_path(variables)
    if python is None or worktree.owns(python.parent):
        return None
    if not worktree.checkout.has_python and not (commands and is_environment(python.parents[1])):
        return None
    users = default_environment(variables, worktree.root)
    if users and (commands or any(map(worktree.checkout.is_source, users.editable_sources()))):
        ran = stand_in.make(worktree, users, python.parent, runner)
        if not ran.passed:
            return SetUp(f"`{users.python} -m venv` {ran.ending}.", ran.output)
    return None


def _run(worktree: Worktree, commands: Sequence[str], runner: Runner, baseline: str) -> SetUp:
    if not commands:
        return SetUp()
    (worktree.annex / _INSTALLED).unlink(missing_ok=True)
    result = SetUp()
    with _changes_left_out(worktree, baseline) as changes, private_git_settings(worktree):
        for command in commands:
            # One command may make the environment that the next should use.
            ran = _corrected(worktree, runner).shell(command)
            if not ran.passed:
                result = SetUp(f"`{command}` {ran.ending}.", ran.output)
                break
    if not result.failure:
        result = SetUp(_harm_done(worktree, commands, runner))
    if not result.failure:
        write_atomically(worktree.annex / _INSTALLED, _dependencies(worktree))
    return replace(result, left_out=tuple(changes.left_out), updated=tuple(changes.updated))


def _corrected(worktree: Worktree, runner: Runner) -> Runner:
    variables = runner.environment
    return replace(runner, environment={**variables, **corrections(worktree, variables)})


def _harm_done(worktree: Worktree, commands: Sequence[str], runner: Runner) -> str:
    """Report a set-up that changed the user's environment by naming it outright."""
    for environment in named_environments(commands, {**runner.environment, "PWD": "."}):
        if any(map(worktree.owns, environment.editable_sources())):
            return (
                f"It installed the worktree in {environment.prefix}, which is not the worktree's "
                "own. Install your checkout there again, and name no environment by its full path."
            )
    return ""


@dataclass
class _Changes:
    left_out: Sequence[str] = ()
    updated: Sequence[str] = ()


@contextmanager
def _changes_left_out(worktree: Worktree, baseline: str) -> Iterator[_Changes]:
    """Keep what changes meanwhile out of the work. What is work is written down, for a kill."""
    git, changes = worktree.git, _Changes()
    before = git.snapshot()
    follows_manifests = any(map(MANIFEST.search, git.changed_paths(baseline, before)))
    record = json.dumps([git.changed_paths("HEAD", before), follows_manifests])
    write_atomically(worktree.annex / _WORK_BEFORE, record)
    try:
        yield changes
    finally:
        changes.left_out = _leave_out_changes(worktree)
        changes.updated = git.changed_paths(before, git.snapshot())


def _leave_out_changes(worktree: Worktree) -> list[str]:
    git, record = worktree.git, worktree.annex / _WORK_BEFORE
    work, follows_manifests = json.loads(record.read_text())
    git.leave_out([])
    changed = set(git.changed_paths("HEAD", git.snapshot())) - set(work)
    if follows_manifests:
        changed -= {name for name in changed if LOCK_FILE.match(name) and git.is_tracked(name)}
    git.leave_out(left_out := sorted(changed))
    record.unlink()
    return left_out


def _recover_from_a_kill(worktree: Worktree) -> None:
    if (worktree.annex / _WORK_BEFORE).exists():
        share_git_settings(worktree)
        _leave_out_changes(worktree)


def _dependencies(worktree: Worktree) -> str:
    """Return a digest of the manifests and lock files."""
    entries = worktree.git.run("ls-tree", "-r", "-z", worktree.git.snapshot()).split("\0")
    chosen = (e for e in entries if LOCK_FILE.match(e) or MANIFEST.search(e.partition("\t")[2]))
    return hashlib.sha256(os.fsencode("\0".join(chosen))).hexdigest()


def _read(worktree: Worktree, name: str) -> str | None:
    path = worktree.annex / name
    return path.read_text() if path.exists() else None
