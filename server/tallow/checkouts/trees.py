"""The user's checkout, a worktree of it, and how a path in one answers to a path in the other."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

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
        """The names of the tracked files, and of the folders that hold them."""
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
        """The folder for what Tallow makes for this worktree. Remove it with the worktree."""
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
