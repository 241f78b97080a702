"""Commit through a project's own git hooks, which may reformat the work or reject its subject."""

import json
import os
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tallow.checkouts.commands import Ran, Runner
from tallow.system.git import Git, GitError
from tallow.system.redact import redact
from tallow.system.text import one_line

PRE_COMMIT, COMMIT_MSG = "pre-commit", "commit-msg"
_MOST_REFORMATS = 3
_QUOTED_CHARS = 700
# The guard would end the housekeeping that git starts in the background, half done.
_GIT = ("git", "-c", "gc.auto=0", "-c", "maintenance.auto=false")
PLAIN_TEMPLATE = "{key}: {title}"
_MAX_CHARS = 72
_CONVENTIONAL_TYPE = re.compile(r"[a-z]+(?:\([^()]*\))?!?: ")


@dataclass(frozen=True)
class Rejection:
    """Why git made no commit."""

    hook: str | None
    """The hook that failed or timed out. None if git itself failed."""
    ran: Ran

    @property
    def summary(self) -> str:
        return f"{f'The {self.hook} hook' if self.hook else 'git commit'} {self.ran.ending}."

    @property
    def output(self) -> str:
        """Return the output, redacted, since a hook that looks for secrets prints what it finds."""
        return redact(self.ran.output)

    def __str__(self) -> str:
        return f"{self.summary} {self.output[-_QUOTED_CHARS:].strip()}".strip()


def commit_through_hooks(
    runner: Runner,
    choose_paths: Callable[[str], list[str]],
    messages: Sequence[str],
    verify_again: Callable[[], None] = lambda: None,
    *,
    even_if_empty: bool = False,
) -> Rejection | None:
    """Commit the paths that `choose_paths` picks from a snapshot, if it picks any.

    Each message is tried in turn while the commit-msg hook rejects it. Whenever a hook has changed
    files, `verify_again` is called, and if it raises no commit is left behind.
    """
    git, untried, reformats = Git(runner.root), list(messages), 0
    parent, tree = git.head(), git.snapshot()
    while (paths := choose_paths(tree)) or even_if_empty:
        rejection = _commit(git, runner, tree, paths, untried[0])
        before, tree = tree, git.snapshot()
        reformats += tree != before
        may_stage_again = tree != before and reformats <= _MOST_REFORMATS
        if rejection is None:
            if tree == before:
                return None
            if not (may_stage_again and {*paths} & {*choose_paths(tree)}):
                _keep_if_verified(git, parent, verify_again)
                return None
            git.take_back_commit(parent)  # The hook passed, and did not stage what it changed.
        elif rejection.hook == COMMIT_MSG and rejection.ran.exit_code and len(untried) > 1:
            untried.pop(0)
        elif rejection.ran.exit_code is None or not may_stage_again:
            return rejection
        verify_again()
    return None


def try_pre_commit(runner: Runner) -> Rejection | None:
    """Run the pre-commit hook with nothing staged. A failing editor then abandons the commit."""
    git = Git(runner.root)
    with git.index_of("HEAD") as index:
        rejection = _run_commit(runner, ["--edit", "--message=-"], index | {"GIT_EDITOR": "false"})
    return rejection if rejection and rejection.hook == PRE_COMMIT else None


def run_with_hooks(runner: Runner, *args: str) -> None:
    """Run a git command that may start hooks. Raises GitError if it fails."""
    if not (ran := runner.run([*_GIT, *args])).passed:
        raise GitError(f"git {args[0]} {ran.ending}: {redact(ran.output)[-_QUOTED_CHARS:].strip()}")


def _keep_if_verified(git: Git, parent: str, verify_again: Callable[[], None]) -> None:
    commit = git.head()
    try:
        verify_again()
    except BaseException:
        if git.head() == commit:
            git.take_back_commit(parent)
        raise


def _commit(
    git: Git, runner: Runner, tree: str, paths: Sequence[str], message: str
) -> Rejection | None:
    """Commit `paths` as `tree` has them, whatever else the user has staged."""
    parent = git.head()
    git.stage(tree, paths)
    try:
        # `git commit --only` makes such an index itself, but fails on a file that became a folder.
        with git.index_of("HEAD") as index:
            git.stage(tree, paths, index)
            rejection = _run_commit(runner, [f"--message={message}"], index)
    finally:
        git.stage("HEAD", paths)
    if rejection and rejection.hook == "post-commit":
        rejection = None
    if rejection is None:
        git.stage("HEAD", git.changed_paths(parent, "HEAD"))  # A hook may have added files.
    return rejection


def _run_commit(
    runner: Runner, args: Sequence[str], variables: Mapping[str, str]
) -> Rejection | None:
    with tempfile.NamedTemporaryFile() as trace:
        argv = [*_GIT, "commit", "--allow-empty", "--cleanup=whitespace", *args]
        ran = runner.run(argv, {**variables, "GIT_TRACE2_EVENT": trace.name})
        return None if ran.passed else Rejection(_failed_hook(Path(trace.name)), ran)


def _failed_hook(trace: Path) -> str | None:
    """Return the hook that failed. git's exit code never says which, but its trace does."""
    unfinished: dict[int, str] = {}
    own_session = None
    with trace.open("rb") as lines:
        for line in lines:
            try:
                event = json.loads(os.fsdecode(line))
            except ValueError:
                continue
            own_session = own_session or event["sid"]
            if event["sid"] != own_session:  # The hooks' own git commands write here too.
                continue
            if event["event"] == "child_start" and "hook_name" in event:
                unfinished[event["child_id"]] = event["hook_name"]
            elif event["event"] == "child_exit" and event["code"] == 0:
                unfinished.pop(event["child_id"], None)
    return next(reversed(unfinished.values()), None)


def story_subjects(template: str, key: str, title: str) -> list[str]:
    """Return the subject as `template` has it, then the forms to try if a hook rejects that."""
    if template == PLAIN_TEMPLATE and title in ("", key):
        return [one_line(key, _MAX_CHARS)]
    subject = _filled(template, key, title or key)
    return [*dict.fromkeys([subject, *_fitted_to_commitlint(subject)])]


def chore_subjects(template: str, key: str, title: str) -> list[str]:
    """Return the subjects to try for a commit of Tallow's own, such as a deferral's."""
    chore = _filled("chore: {title}", key, title[:1].lower() + title[1:])
    if template == PLAIN_TEMPLATE:
        return [one_line(title, _MAX_CHARS), chore]
    like_a_story = story_subjects(template, key, title)
    # A release tool would take a `feat` for a feature, so every form of `chore` is tried first.
    chores = [*dict.fromkeys([chore, chore.lower()])]
    is_conventional = _CONVENTIONAL_TYPE.match(like_a_story[0])
    return [*chores, *like_a_story] if is_conventional else [*like_a_story, chore]


def _filled(template: str, key: str, title: str) -> str:
    values = {"{key}": key, "{title}": title}
    return one_line(re.sub(r"\{key}|\{title}", lambda name: values[name[0]], template), _MAX_CHARS)


def _fitted_to_commitlint(subject: str) -> list[str]:
    """Return forms of the subject that commitlint's rules on capitals and full stops allow."""
    if not (prefix := _CONVENTIONAL_TYPE.match(subject)):
        return []
    first, space, rest = subject[prefix.end() :].rstrip(". ").partition(" ")
    fitted = prefix[0] + first.lower() + space + rest
    return [fitted, fitted.lower()]
