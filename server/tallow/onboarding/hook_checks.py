"""Check that a project's git hooks would run, and would take the commits that a run makes."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tallow.backlog.files import read_backlog
from tallow.backlog.model import Status
from tallow.checkouts.commands import Ran, Runner
from tallow.checkouts.commits import chore_subjects, story_subjects
from tallow.config.stories import Stories
from tallow.onboarding.check import Check, with_output
from tallow.onboarding.project_files import has_any
from tallow.onboarding.protections import CONVENTIONAL_SUBJECT
from tallow.system import posix
from tallow.system.errors import TallowError
from tallow.system.git import Git

_HOOKS = ("pre-commit", "commit-msg")
_INSTALLERS = {
    "pre-commit install": (".pre-commit-config.yaml",),
    "npx husky": tuple(f".husky/{name}" for name in _HOOKS),
    "lefthook install": ("lefthook.*", ".lefthook.*"),
}


def has_hooks(root: Path) -> bool:
    return bool(_installed(root))


def skipped_hooks(root: Path) -> Iterator[Check]:
    """Yield a warning for hooks that the project has, but that git would not run."""
    installed, folder = _installed(root), _folder(root)
    for name in _HOOKS:
        if name not in installed and (folder / name).is_file():
            yield Check("hooks", "warning", f"git skips {folder / name}: it is not executable.")
    for command, files in _INSTALLERS.items():
        if not installed and has_any(root, files):
            advice = f"The project's hooks are not installed, so commits skip them. Run: {command}"
            yield Check("hooks", "warning", advice)


def try_hooks(runner: Runner, stories: Stories, backlog: Path | None) -> Iterator[Check]:
    """Run the hooks without a commit, so that none that follows one, and may push, is started."""
    hooks = _installed(runner.root, runner)
    if hook := hooks.get("pre-commit"):
        ran = _run(runner, hook)
        passed = Check("hooks", "ok", "pre-commit passed, with nothing staged.")
        yield passed if ran.passed else _failure(hook, ran)
    if hook := hooks.get("commit-msg"):
        yield _try_subjects(runner, hook, stories.commit_subject, backlog)


def _try_subjects(runner: Runner, hook: Path, template: str, backlog: Path | None) -> Check:
    key, title = _next_story(backlog)
    subject, ran = _first_taken(runner, hook, story_subjects(template, key, title))
    if ran.passed:
        deferral, ran = _first_taken(runner, hook, chore_subjects(template, key, f"Defer {key}"))
        if ran.passed:
            return Check("commit subject", "ok", f'commit-msg takes "{subject}" and "{deferral}".')
        subject = deferral
    if ran.could_not_start or ran.exit_code is None:
        return _failure(hook, ran)
    cause = (
        f'The commit-msg hook rejects "{subject}". Set commit_subject under [stories] to a form '
        f'that it takes, such as "{CONVENTIONAL_SUBJECT}".'
    )
    return Check("commit subject", "warning", with_output(cause, ran.output))


def _first_taken(runner: Runner, hook: Path, subjects: Sequence[str]) -> tuple[str, Ran]:
    """Return the first subject that the hook takes, or else the last, and how the hook ended."""
    for subject in subjects:
        with tempfile.NamedTemporaryFile(dir=runner.root.parent) as message:
            Path(message.name).write_bytes(os.fsencode(f"{subject}\n"))
            ran = _run(runner, hook, message.name)
        if not ran.exit_code:
            break
    return subject, ran


def _next_story(backlog: Path | None) -> tuple[str, str]:
    with suppress(TallowError):
        for story in read_backlog(backlog).stories if backlog else ():
            if story.status is Status.TODO:
                return story.key, story.title
    return "T001", "Add the first thing"


def _failure(hook: Path, ran: Ran) -> Check:
    if ran.could_not_start:
        cause = f"{hook.name} could not start. In worktrees, worktree_setup installs what it needs."
        return Check("hooks", "error", with_output(cause, ran.output))
    return Check("hooks", "warning", with_output(f"{hook.name} {ran.ending}.", ran.output))


def _run(runner: Runner, hook: Path, *args: str) -> Ran:
    # Like git, the shell takes a hook with no #! line for a shell script.
    return runner.run([posix.SHELL, "-c", '"$0" "$@"', str(hook), *args])


def _installed(root: Path, runner: Runner | None = None) -> dict[str, Path]:
    folder = _folder(root, runner)
    return {name: folder / name for name in _HOOKS if os.access(folder / name, os.X_OK)}


def _folder(root: Path, runner: Runner | None = None) -> Path:
    variables = runner.environment if runner else None
    return (root / Git(root).run("rev-parse", "--git-path", "hooks", env=variables)).resolve()
