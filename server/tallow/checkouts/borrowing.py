"""Copy into a worktree the untracked files that its tools need, and keep them out of commits."""

import os
import re
import shutil
from collections.abc import Collection
from pathlib import Path

from tallow.checkouts.trees import Worktree
from tallow.system.files import write_atomically


def borrow(worktree: Worktree, source: Path, but: Collection[Path] = ()) -> None:
    """Copy a file or folder of the checkout, less what git tracks and what is under `but`.

    Nothing in the worktree is replaced, and the copies keep their times.
    """
    checkout = worktree.checkout
    names = [
        file.relative_to(checkout.root)
        for file in (source, *source.rglob("*"))
        if file.is_file() and ".git" not in file.relative_to(checkout.root).parts
        if not any(map(file.is_relative_to, but))
    ]
    names = [name for name in names if str(name) not in checkout.tracked]
    names = [name for name in names if worktree.owns(worktree.root / name)]
    if names and source.is_dir():
        _ignore(worktree, source.relative_to(checkout.root), names)
    for name in names:
        if not os.path.lexists(copy := worktree.root / name):
            copy.parent.mkdir(parents=True, exist_ok=True)
            # A file that a kill left half copied would pass for a whole one.
            Path(shutil.copy2(checkout.root / name, worktree.annex / "copy")).replace(copy)


def _ignore(worktree: Worktree, folder: Path, names: list[Path]) -> None:
    """Hide the copies from git, so that an agent's own `git add --all` passes them over too."""
    rules = folder / ".gitignore"
    if str(rules) in worktree.checkout.tracked:
        return
    users = worktree.checkout.root / rules
    hidden = (str(name.relative_to(folder)) for name in (rules, *names))
    lines = "".join("\n/" + re.sub(r"([\\*?\[ ])", r"\\\1", name) for name in hidden)
    start = users.read_bytes() if users.is_file() else b""
    write_atomically(worktree.root / rules, start + os.fsencode(f"{lines}\n"))
