"""git, through its command line."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tallow.system.errors import TallowError

_PATHS_ON_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")
# A snapshot has to be saved even where git has no identity.
_SNAPSHOT_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Tallow"), ("EMAIL", "tallow@localhost"))
}


class GitError(TallowError):
    pass


@dataclass(frozen=True)
class Git:
    """A work tree. Paths are relative to its root, and are never patterns."""

    root: Path

    def run(self, *args: str, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
        try:
            done = subprocess.run(
                ["git", "-C", str(self.root), *args],
                input=os.fsencode(stdin),
                capture_output=True,
                env={**os.environ, "GIT_OPTIONAL_LOCKS": "0", **(env or {})},
                check=False,
            )
        except FileNotFoundError as error:
            raise GitError("git is not installed, or is not on PATH.") from error
        if done.returncode:
            said = (done.stderr + done.stdout).decode(errors="replace").strip()
            raise GitError(f"git {args[0]} failed: {said or f'exit {done.returncode}'}")
        return os.fsdecode(done.stdout).removesuffix("\n")

    def succeeds(self, *args: str) -> bool:
        try:
            self.run(*args)
        except GitError:
            return False
        return True

    def head(self) -> str:
        return self.run("rev-parse", "--verify", "HEAD")

    def has_commit(self) -> bool:
        return self.succeeds("rev-parse", "--verify", "HEAD")

    def has_identity(self) -> bool:
        return all(self.succeeds("var", f"GIT_{role}_IDENT") for role in ("AUTHOR", "COMMITTER"))

    def branch(self) -> str:
        """Empty when HEAD is detached."""
        return self.run("branch", "--show-current")

    def is_tracked(self, path: str) -> bool:
        return bool(self.run("ls-files", "--", _literal(path)))

    def snapshot(self, *, even_if_ignored: Sequence[str] = ()) -> str:
        """Store the work tree, untracked files included, as a tree. The index is not touched."""
        with tempfile.TemporaryDirectory() as scratch:
            index = self.root / self.run("rev-parse", "--git-path", "index")
            env = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
            if index.exists():
                shutil.copy2(index, env["GIT_INDEX_FILE"])
            self.run("add", "--all", env=env)
            self._stage(even_if_ignored, env)
            return self.run("write-tree", env=env)

    def changed_paths(self, before: str, after: str) -> list[str]:
        names = self.run("diff-tree", "-r", "--name-only", "--no-renames", "-z", before, after)
        return names.split("\0")[:-1]

    def save(self, tree: str, ref: str, message: str) -> None:
        """Keep `tree` under `ref`, as a commit on top of HEAD."""
        args = ("commit-tree", "--no-gpg-sign", "-p", "HEAD", tree)
        self.run("update-ref", ref, self.run(*args, stdin=message, env=_SNAPSHOT_IDENTITY))

    def restore(self, source: str, paths: Sequence[str]) -> None:
        """Make `paths` as they are in `source`, removing those that it lacks."""
        if paths:
            self._stage(paths)
            args = ("restore", f"--source={source}", "--staged", "--worktree", *_PATHS_ON_STDIN)
            self.run(*args, stdin=_pathspecs(paths))

    def commit(self, paths: Sequence[str], message: str) -> None:
        """Commit `paths` alone, whatever else is staged. The user's hooks run."""
        self._stage(paths)
        args = ("commit", "--only", "--allow-empty", "--cleanup=whitespace", *_PATHS_ON_STDIN)
        self.run(*args, f"--message={message}", stdin=_pathspecs(paths))

    def find_commit(self, since: str, text: str) -> str | None:
        """The newest commit after `since` whose message holds `text`."""
        args = ("rev-list", "--max-count=1", "--fixed-strings", f"--grep={text}", f"{since}..HEAD")
        return self.run(*args) or None

    def _stage(self, paths: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        # Unlike `git add`, this accepts a path that is already gone from the index and the disk.
        args = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
        if paths:
            self.run(*args, stdin="".join(f"{path}\0" for path in paths), env=env)


def _literal(path: str) -> str:
    return f":(literal){path}"


def _pathspecs(paths: Sequence[str]) -> str:
    return "".join(f"{_literal(path)}\0" for path in paths)
