"""Try a project's set-up, checks and hooks as a run would, in a scratch worktree."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tallow.checkouts.commands import Runner
from tallow.checkouts.commits import run_with_hooks
from tallow.checkouts.hooks import hook_variables, private_refs
from tallow.checkouts.other_code import why_other_code, why_other_code_in_any_worktree
from tallow.checkouts.preparation import prepare
from tallow.checkouts.python_environments import is_environment
from tallow.checkouts.trees import Worktree
from tallow.checkouts.variables import corrections
from tallow.config.stories import Stories
from tallow.onboarding.check import Check, Level, with_output
from tallow.onboarding.hook_checks import has_hooks, try_hooks
from tallow.system import locks
from tallow.system.deadline import Deadline
from tallow.system.errors import RefusedError, TallowError
from tallow.system.files import copy_over
from tallow.system.git import Git
from tallow.system.places import data_dir
from tallow.system.text import listing

SETUP_SECONDS = 300
COMMAND_SECONDS = 60
_CHECKOUT_SECONDS = 300
_DEPENDENCIES = ("node_modules", "vendor", "deps", ".env")
# The guard of a doctor that was killed takes up to a second to end its command.
_LOCK_SECONDS = 3


class _OutOfPatienceError(Exception):
    pass


def rehearse(root: Path, stories: Stories, backlog: Path | None) -> list[Check]:
    """Return what came of the set-up, each verify command and the hooks."""
    is_isolated = stories.isolation == "worktree"
    if not (stories.verify or (is_isolated and stories.worktree_setup) or has_hooks(root)):
        return []
    try:
        with scratch_worktree(root) as (worktree, lock):
            logs = worktree.annex / "logs" / "doctor"
            runner = Runner(worktree.root, logs, COMMAND_SECONDS, os.environ, (lock,))
            checks = list(_steps(worktree, runner, stories, backlog))
    except RefusedError as error:
        return [Check("verify", "warning", f"Not tried. {error}")]
    except (TallowError, OSError) as error:
        level: Level = "error" if is_isolated else "warning"
        return [Check("set-up", level, f"No scratch worktree could be prepared: {error}")]
    if is_isolated:
        return checks
    # The run will use the user's own files, which may have what the copy lacks.
    return [replace(c, level="warning") if c.level == "error" else c for c in checks]


def _steps(
    worktree: Worktree, runner: Runner, stories: Stories, backlog: Path | None
) -> Iterator[Check]:
    is_isolated = stories.isolation == "worktree"
    if backlog:
        copy_over(backlog.resolve(), worktree.root / backlog.relative_to(worktree.checkout.root))
    if is_isolated:
        set_up = _set_up(worktree, runner, stories.worktree_setup, stories.worktree_seed)
    else:
        set_up = _set_up(worktree, runner, (), _ignored_but_needed(worktree, stories))
    if set_up.level != "ok" or (is_isolated and stories.worktree_setup):
        yield set_up
    if set_up.level == "ok":
        with private_refs(worktree):
            yield from _checks_and_hooks(worktree, runner, stories, backlog)


def _checks_and_hooks(
    worktree: Worktree, runner: Runner, stories: Stories, backlog: Path | None
) -> Iterator[Check]:
    is_isolated = stories.isolation == "worktree"
    variables = {**os.environ, **corrections(worktree, os.environ)}
    if not (cause := _why_other_code(worktree, stories)):
        for command in stories.verify:
            yield _verify(command, replace(runner, environment=variables), is_isolated)
    elif is_isolated:
        yield Check("verify", "error", cause)
    else:
        yield Check("verify", "ok", "Not tried, since the checks would reach your own files.")
    variables |= hook_variables(worktree, os.environ)
    yield from try_hooks(replace(runner, environment=variables), stories, backlog)


def _set_up(
    worktree: Worktree, runner: Runner, commands: tuple[str, ...], seeds: tuple[str, ...]
) -> Check:
    for name in seeds:
        copy_over(worktree.checkout.root / name, worktree.root / name)
    deadline = Deadline(SETUP_SECONDS)

    def give_up_if_slow() -> None:
        if deadline.passed():
            raise _OutOfPatienceError

    patient = replace(runner, timeout_seconds=0, raise_if_stopped=give_up_if_slow)
    try:
        result = prepare(worktree, commands, patient, seeds)
    except _OutOfPatienceError:
        advice = f"It was ended after {SETUP_SECONDS} s, so the checks and hooks were not tried."
        return Check("set-up", "warning", f"worktree_setup started. {advice}")
    if result and result.failure:
        cause = f"{result.failure} A run would pause. Correct worktree_setup under [stories]."
        return Check("set-up", "error", with_output(cause, result.output))
    lines = [f"`{command}` passed." for command in commands]
    if result and result.left_out:
        lines.append(f"Commits will leave out what it changed: {listing(result.left_out)}.")
    return Check("set-up", "ok", "\n".join(lines))


def _ignored_but_needed(worktree: Worktree, stories: Stories) -> tuple[str, ...]:
    """Return what a copy of the user's checkout needs, besides its commit, to run their checks."""
    checkout = worktree.checkout
    return tuple(
        path.relative_to(checkout.root).as_posix()
        for path in Worktree(checkout, checkout.root).ignored()
        if path.name in _DEPENDENCIES
        or is_environment(path)
        or any(path.name in command for command in stories.verify)
    )


def _why_other_code(worktree: Worktree, stories: Stories) -> str | None:
    """Return why the checks would test other code, asking both of the questions that a run does."""
    installs = bool(stories.worktree_setup or stories.worktree_seed) or stories.isolation == "none"
    return why_other_code_in_any_worktree(
        worktree.checkout.root, stories.verify, os.environ, installs=installs
    ) or why_other_code(worktree, stories.verify, os.environ)


def _verify(command: str, runner: Runner, is_isolated: bool) -> Check:
    ran = runner.shell(command)
    if ran.passed:
        return Check("verify", "ok", f"`{command}` passed.")
    if ran.exit_code is None:
        said = f"`{command}` started, and was ended after {runner.timeout_seconds:g} s."
        return Check("verify", "warning", f"{said} See that it is not waiting for changes.")
    where = "a worktree" if is_isolated else "a copy of your last commit"
    if ran.could_not_start:
        settings = "verify or worktree_setup" if is_isolated else "verify"
        cause = f"`{command}` could not start in {where}. Correct {settings} under [stories]."
        return Check("verify", "error", with_output(cause, ran.output))
    cause = f"`{command}` {ran.ending} in {where}. No story lands until it passes."
    return Check("verify", "warning", with_output(cause, ran.output))


@contextmanager
def scratch_worktree(root: Path) -> Iterator[tuple[Worktree, int]]:
    """Yield a worktree of HEAD, and the lock that its programs should hold.

    A project always gets the same folder, so what a killed doctor leaves goes at the next one.
    """
    folder = data_dir() / "doctor" / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
    folder.parent.mkdir(parents=True, exist_ok=True)
    worktree = Worktree.of(root, folder / root.name)
    try:
        with locks.hold(folder.with_suffix(".lock"), timeout_seconds=_LOCK_SECONDS) as lock:
            _remove(worktree)
            try:
                runner = Runner(root, folder / "checkout", _CHECKOUT_SECONDS, os.environ, (lock,))
                add = "worktree", "add", "--force", "--detach", str(worktree.root), "HEAD"
                run_with_hooks(runner, *add)
                yield worktree, lock
            finally:
                _remove(worktree)
    except locks.LockBusyError as error:
        raise RefusedError("Another `tallow doctor` is trying this project's commands.") from error


def _remove(worktree: Worktree) -> None:
    shutil.rmtree(worktree.root.parent, ignore_errors=True)
    # git refuses a half-made worktree while its folder is there, but forgets one that is gone.
    Git(worktree.checkout.root).succeeds(
        "worktree", "remove", "--force", "--force", str(worktree.root)
    )
