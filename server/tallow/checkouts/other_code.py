"""Find out whether a worktree's checks would test code other than the worktree's own."""

import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from string import Template

from tallow.checkouts.hooks import why_hooks_are_skipped
from tallow.checkouts.python_environments import (
    PythonEnvironment,
    default_environment,
    environment_at,
    environments_behind,
    environments_in,
    is_environment,
)
from tallow.checkouts.seeds import links_in
from tallow.checkouts.trees import Checkout, Worktree, real_path
from tallow.checkouts.variables import corrections

_REMEDY = (
    'Give each worktree its own install with stories.worktree_setup, such as "uv sync", '
    '"pip install -e ." or "npm ci", and use only relative paths in stories.verify.'
)
_FINDS_ITS_OWN_SOURCE = re.compile(r"\b(install|uv run|tox|nox|PYTHONPATH)\b")


def why_other_code(
    worktree: Worktree, verify: Sequence[str], variables: Mapping[str, str]
) -> str | None:
    """Return why a pass in this prepared worktree could not be trusted, and the remedy, or None.

    `variables` are the user's own, uncorrected.
    """
    if cause := why_hooks_are_skipped(worktree):
        return f"In a worktree {cause}. Install it with stories.worktree_setup."
    corrected = {**variables, **corrections(worktree, variables), "PWD": str(worktree.root)}
    return _explained(_causes_in(worktree, verify, corrected)) if verify else None


def why_other_code_in_any_worktree(
    root: Path, verify: Sequence[str], variables: Mapping[str, str], *, installs: bool
) -> str | None:
    """Return as much of `why_other_code` as is known before there is a worktree.

    `installs` says whether set-up commands or seeds will add to each worktree.
    """
    checkout = Checkout(root.resolve())
    variables = {**variables, "PWD": "."}

    def causes() -> Iterator[str]:
        yield from _named_causes(checkout, verify, variables)
        if installs or not _runs_default_python(checkout, verify, variables):
            return
        if default := default_environment(variables, checkout.root):
            yield from _copies(default, checkout, verify, variables)
            yield from _editables(default, checkout, only_untracked=True)

    return _explained(causes())


def named_environments(
    commands: Sequence[str], variables: Mapping[str, str]
) -> list[PythonEnvironment]:
    """Return the Python environments that commands name by a full path, or by conda's name."""
    words = [word for command in commands for word in _words(command, variables)]
    paths = [Path(word) for word in words if word.startswith("/")]
    prefixes = [prefix for path in paths for prefix in (path, path.parent.parent)]
    if {"conda", "mamba", "micromamba"} & {Path(word).name for word in words}:
        with suppress(OSError):
            known = (Path.home() / ".conda/environments.txt").read_text().splitlines()
            prefixes += [Path(line) for line in known if Path(line).name in words]
    named = [environment_at(prefix) for prefix in prefixes if is_environment(prefix)]
    return named + [each for path in paths for each in environments_behind(path)]


def _explained(causes: Iterator[str]) -> str | None:
    cause = next(causes, None)
    return cause and f"Checks in a worktree could test other code than its own: {cause}. {_REMEDY}"


def _causes_in(
    worktree: Worktree, verify: Sequence[str], variables: Mapping[str, str]
) -> Iterator[str]:
    checkout, ignored = worktree.checkout, worktree.ignored()
    yield from _named_causes(checkout, verify, {**variables, "PWD": "."})
    yield from _links(worktree, worktree.root, set())
    in_use = [environment_at(path) for path in ignored if is_environment(path)]
    if _runs_default_python(checkout, verify, variables):
        in_use += filter(None, [default_environment(variables, worktree.root)])
    for word in (word for command in verify for word in _words(command, variables)):
        program = "/" not in word and shutil.which(word, path=variables.get("PATH"))
        in_use += environments_behind(Path(program)) if program else []
    for environment in in_use:
        yield from _copies(environment, checkout, verify, variables, worktree)
    for environment in (*in_use, *(each for path in ignored for each in environments_in(path))):
        yield from _editables(environment, checkout, worktree)


def _named_causes(
    checkout: Checkout, verify: Sequence[str], variables: Mapping[str, str]
) -> Iterator[str]:
    for command in verify:
        for path in map(Path, _words(command, variables)):
            if checkout.is_code(path):
                yield f"`{command}` names {path}, in your checkout"
    for environment in named_environments(verify, variables):
        yield from _editables(environment, checkout)
        yield from _copies(environment, checkout, verify, variables)


def _editables(
    environment: PythonEnvironment,
    checkout: Checkout,
    worktree: Worktree | None = None,
    *,
    only_untracked: bool = False,
) -> Iterator[str]:
    for source in environment.editable_sources():
        is_fine = (worktree and worktree.owns(source)) or (
            only_untracked and (checkout.is_code(source) or not source.exists())
        )
        if not is_fine and checkout.is_source(source):
            yield f"the Python environment {environment.prefix} imports {source}"


def _copies(
    environment: PythonEnvironment,
    checkout: Checkout,
    verify: Sequence[str],
    variables: Mapping[str, str],
    worktree: Worktree | None = None,
) -> Iterator[str]:
    """Look for an installed copy of the project that the checks neither reinstall nor shadow."""
    commands = "\n".join(verify)
    if _FINDS_ITS_OWN_SOURCE.search(commands) or variables.get("PYTHONPATH"):
        return
    for source in environment.copied_sources():
        is_project = source.resolve() in (checkout.root, worktree and worktree.root)
        if is_project and (" -m " not in commands or (source / "src").is_dir()):
            yield (
                f"the Python environment {environment.prefix} has a copy of the project, "
                "installed without -e, that no edit reaches"
            )


def _links(worktree: Worktree, folder: Path, followed: set[Path]) -> Iterator[str]:
    """Look for links that lead to the user's code, even through a folder such as node_modules."""
    for link in links_in(folder):
        target = real_path(link)
        if worktree.owns(target):
            continue
        if worktree.checkout.is_code(target):
            yield f"{link} is a link to {target}, in your checkout"
        is_borrowed = target.name == "node_modules" or worktree.checkout.name_of(target)
        if is_borrowed and followed.isdisjoint((target, *target.parents)):
            followed.add(target)
            yield from _links(worktree, target, followed)


def _runs_default_python(
    checkout: Checkout, verify: Sequence[str], variables: Mapping[str, str]
) -> bool:
    """Return whether a command may run the Python on PATH, rather than one that it names."""
    return checkout.has_python and not all(
        any("/bin/" in word and not word.startswith("/usr/") for word in _words(command, variables))
        for command in verify
    )


def _words(command: str, variables: Mapping[str, str]) -> Iterator[str]:
    """Yield all that may be a path or a program in a shell command, or in one that it quotes."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        words = command.split()
    for word in words:
        if word != command and " " in word:
            yield from _words(word, variables)
        for part in re.split("[=:]", Template(word).safe_substitute(variables)):
            without_option = re.sub(r"^-[A-Za-z](?=/)", "", part)
            yield re.sub(r"^~(?=/|$)", lambda _: str(Path.home()), without_option)
