"""The user's checkout and a worktree of it: their matching paths, and files lent between them."""

import os
import re
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from tallow.system.files import write_atomically
from tallow.system.git import Git

ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


@dataclass(frozen=True)
class Checkout:
    """The user's own work tree. Its root has no symlink in it."""

    root: Path

    def name_of(self, path: Path) -> PurePosixPath | None:
        """Return the path's name in the checkout, however it is spelled, or None if elsewhere."""
        real = real_path(path)
        if not path.is_absolute() or not real.is_relative_to(self.root):
            return None
        return PurePosixPath(real.relative_to(self.root))

    def is_code(self, path: Path) -> bool:
        """Return whether the path is a file that git tracks here, or a folder that holds one."""
        return (name := self.name_of(path)) is not None and str(name) in self.tracked

    def is_source(self, path: Path) -> bool:
        """Return whether the path is the project's own, tracked or built, and no dependency."""
        if (name := self.name_of(path)) is None:
            return False
        untracked = (each for each in (name, *name.parents) if str(each) not in self.tracked)
        marks = (".git", *ENVIRONMENT_MARKS)
        return not any((self.root / each / mark).exists() for each in untracked for mark in marks)

    @property
    def has_python(self) -> bool:
        return any(name.endswith((".py", "pyproject.toml")) for name in self.tracked)

    @cached_property
    def tracked(self) -> set[str]:
        """Return the names of the tracked files, and of the folders that hold them."""
        names = {"."}
        for name in Git(self.root).run("ls-files", "-z").split("\0"):
            while name and name not in names:
                names.add(name)
                name = name.rpartition("/")[0]
        return names


@dataclass(frozen=True)
class Worktree:
    """A linked worktree, with the checkout that it was made from."""

    checkout: Checkout
    root: Path

    @classmethod
    def of(cls, checkout: Path, root: Path) -> "Worktree":
        return cls(Checkout(checkout.resolve()), root.resolve())

    @cached_property
    def git(self) -> Git:
        return Git(self.root)

    @property
    def annex(self) -> Path:
        """Return the folder for what Tallow makes for this worktree, to be removed with it."""
        return self.root.with_name(f"{self.root.name}.annex")

    def owns(self, path: Path) -> bool:
        return any(map(real_path(path).is_relative_to, (self.root, self.annex)))

    def counterpart(self, path: Path) -> Path | None:
        """Return the worktree's own version of a path in the checkout, which may not exist."""
        name = None if self.owns(path) else self.checkout.name_of(path)
        return None if name is None else self.root / name

    def redirected(self, path: Path) -> Path:
        """Return the counterpart of tracked code, or of anything that the worktree has too."""
        own = self.counterpart(path)
        return own if own and (own.exists() or self.checkout.is_code(path)) else path

    def ignored(self) -> list[Path]:
        """Return the outermost files and folders that git ignores in the worktree."""
        args = ("ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z")
        paths = {self.root / name for name in self.git.run(*args).split("\0")[:-1]}
        return sorted(path for path in paths if paths.isdisjoint(path.parents))


def real_path(path: Path) -> Path:
    """Return the path without symlinks. Unlike `Path.resolve`, this accepts a loop of links."""
    return Path(os.path.realpath(path))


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
