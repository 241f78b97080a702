"""Give a worktree the git hooks of the user's checkout, and keep its set-up from changing them."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tallow.checkouts.trees import Worktree, borrow
from tallow.system.files import copy_over, write_atomically
from tallow.system.git import Git

_HOOK_SETTINGS = (".pre-commit-config.yaml", "lefthook*.*", ".lefthook*", ".huskyrc*")
_SHARED = "../.."
_PRIVATE = "private"
_NOT_LINKED = {"config.lock", "worktrees", "index", "HEAD"}


def copy_hooks(worktree: Worktree) -> None:
    """Copy in the hooks and their settings that git does not track, such as husky's `.husky/_`."""
    checkout = worktree.checkout
    sources = [path for pattern in _HOOK_SETTINGS for path in checkout.root.glob(pattern)]
    if folder := _hooks_in_the_checkout(worktree):
        # Husky 9's hooks are only launchers of the scripts in the folder above them.
        sources.append(folder.parent if folder.name == "_" else folder)
    for source in sources:
        borrow(worktree, source)


def hook_variables(worktree: Worktree, variables: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that make git run the worktree's own version of the hooks."""
    folder = _hooks_in_the_checkout(worktree)
    if folder is None or worktree.owns(_hooks_folder(worktree.git)):
        return {}
    number = int(variables.get("GIT_CONFIG_COUNT") or 0)
    return {
        "GIT_CONFIG_COUNT": str(number + 1),
        f"GIT_CONFIG_KEY_{number}": "core.hooksPath",
        f"GIT_CONFIG_VALUE_{number}": str(worktree.counterpart(folder)),
    }


def installed_hooks(git: Git) -> dict[str, str]:
    """Return a digest of each hook that git would run, by its name."""
    return {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest()
        for path in _hooks_folder(git).glob("*")
        if not path.suffix and path.is_file() and os.access(path, os.R_OK | os.X_OK)
    }


def why_hooks_are_skipped(worktree: Worktree) -> str | None:
    """Return a message if Husky 4 would skip its hooks, being absent from the worktree."""
    program = "node_modules/.bin/husky-run"
    is_used = (_hooks_folder(worktree.git) / "husky.local.sh").exists()
    is_missing = (
        worktree.checkout.root.joinpath(program).exists()
        and not worktree.root.joinpath(program).exists()
    )
    return f"the git hooks need {program}" if is_used and is_missing else None


@contextmanager
def private_git_settings(worktree: Worktree) -> Iterator[None]:
    """Let the worktree see copies of the repository's config and hooks, which all trees share.

    `husky`, `lefthook install` and `pre-commit install` write to these, and would leave the user
    with hooks that name a folder that is gone.
    """
    with _seeing_copies(worktree, ("config", "hooks")):
        yield


@contextmanager
def private_refs(worktree: Worktree) -> Iterator[None]:
    """Let the worktree see copies of the repository's config, branches, tags and stash.

    With nothing to commit, a hook that runs `git stash` and `git stash pop` takes the user's stash.
    """
    with _seeing_copies(worktree, ("config", "refs", "packed-refs", "reftable", "logs")):
        yield


@contextmanager
def _seeing_copies(worktree: Worktree, copied: tuple[str, ...]) -> Iterator[None]:
    own = _own_git_folder(worktree)
    if not (own / "commondir").exists():  # A repository of its own shares nothing.
        yield
        return
    shared, private = (own / _SHARED).resolve(), own / _PRIVATE
    share_git_settings(worktree)
    private.mkdir()
    for name in {"packed-refs", *(path.name for path in shared.iterdir())} - {
        *_NOT_LINKED,
        *copied,
    }:
        (private / name).symlink_to(f"../{_SHARED}/{name}")
    for name in {"HEAD", *copied} - {"hooks"}:
        copy_over(shared / name, private / name)
    if "hooks" in copied:
        (private / "hooks").mkdir()
        for hook in filter(Path.is_file, shared.glob("hooks/*")):
            shutil.copy(hook, private / "hooks")
    write_atomically(own / "commondir", f"{_PRIVATE}\n")
    try:
        yield
    finally:
        share_git_settings(worktree)


def share_git_settings(worktree: Worktree) -> None:
    """End `private_git_settings` or `private_refs`, which a killed process leaves in force."""
    own = _own_git_folder(worktree)
    if (own / _PRIVATE).exists():
        write_atomically(own / "commondir", f"{_SHARED}\n")
        shutil.rmtree(own / _PRIVATE)


def _own_git_folder(worktree: Worktree) -> Path:
    return Path(worktree.git.run("rev-parse", "--absolute-git-dir"))


def _hooks_folder(git: Git) -> Path:
    return git.root / git.run("rev-parse", "--git-path", "hooks")


def _hooks_in_the_checkout(worktree: Worktree) -> Path | None:
    """Return the folder of the user's hooks, if it is among their files and not in .git."""
    checkout = worktree.checkout
    name = checkout.name_of(_hooks_folder(Git(checkout.root)))
    return checkout.root / name if name and name.parts[:1] not in ((), (".git",)) else None
