"""git, through its command line."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from tallow.system.errors import TallowError
from tallow.system.files import write_atomically

_PATHS_ON_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")
_NESTED_WORK = re.compile(r"\? (.*)/|1 .. S.(?:M.|.U)(?: \S+){5} (.*)", re.DOTALL)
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

    def untracked_named(self, pattern: str) -> list[str]:
        args = ("ls-files", "--others", "--exclude-standard", "-z", "--", f":(glob)**/{pattern}")
        return self.run(*args).split("\0")[:-1]

    def is_ignored(self, path: str) -> bool:
        return self.succeeds("check-ignore", "--quiet", "--", f"./{path}")

    def is_clean(self, paths: Sequence[str]) -> bool:
        return not self.run(
            "status", "--porcelain", "--untracked-files=all", "--", *map(_literal, paths)
        )

    def snapshot(self, *, even_if_ignored: Sequence[str] = ()) -> str:
        """Store the work tree, untracked files included, as a tree. The index is not touched."""
        with self._scratch_index() as env:
            self.run("add", "--all", env=env)
            if self._left_out.exists():
                entries, left_out = self._entries(env), json.loads(self._left_out.read_text())
                if same := [path for path, entry in left_out.items() if entries.get(path) == entry]:
                    self._stage("HEAD", same, env)
            for path in even_if_ignored:
                self.run("update-index", "--add", "--remove", "--replace", "--", path, env=env)
            return self.run("write-tree", env=env)

    def leave_out(self, paths: Sequence[str]) -> None:
        """Have snapshots take these paths, and no others, from HEAD until they change again."""
        self._left_out.unlink(missing_ok=True)
        if paths:
            with self._scratch_index() as env:
                self.run("add", "--all", env=env)
                entries = self._entries(env)
            write_atomically(self._left_out, json.dumps({p: entries.get(p) for p in paths}))

    def nested_work(self) -> list[str]:
        """What no snapshot can hold: untracked repositories, and submodules with changed files."""
        args = ("status", "--porcelain=v2", "--untracked-files=all", "--no-renames", "-z")
        found = map(_NESTED_WORK.fullmatch, self.run(*args).split("\0"))
        return [match[1] or match[2] for match in found if match]

    def changed_paths(self, before: str, after: str) -> list[str]:
        names = self.run("diff-tree", "-r", "--name-only", "--no-renames", "-z", before, after)
        return names.split("\0")[:-1]

    def save(self, tree: str, ref: str, message: str) -> None:
        """Keep `tree` under `ref`, as a commit on top of HEAD."""
        args = ("commit-tree", "--no-gpg-sign", "-p", "HEAD", tree)
        self.run("update-ref", ref, self.run(*args, stdin=message, env=_SNAPSHOT_IDENTITY))

    def restore(self, source: str, snapshot: str, paths: Sequence[str]) -> None:
        """Take `paths` from how `snapshot` has them to how `source` does, or does not."""
        self._stage(snapshot, paths)
        args = ("restore", f"--source={source}", "--staged", "--worktree", *_PATHS_ON_STDIN)
        self.run(*args, "--no-recurse-submodules", stdin=_pathspecs(paths))

    def commit(self, snapshot: str, paths: Sequence[str], message: str) -> None:
        """Commit `paths` as `snapshot` has them, whatever else is staged. The user's hooks run."""
        self._stage(snapshot, paths)
        # `git commit --only` does this itself, but fails on a file that became a directory.
        with self._scratch_index() as env:
            self.run("read-tree", "--reset", "--no-recurse-submodules", "HEAD", env=env)
            self._stage(snapshot, paths, env)
            args = ("commit", "--allow-empty", "--cleanup=whitespace", f"--message={message}")
            self.run(*args, env=env)
        self._stage("HEAD", paths)  # A hook may have reformatted what it committed.

    def merge_into_work_tree(self, base: str, commit: str) -> list[str]:
        """Apply `base..commit` as uncommitted changes. Returns the paths that conflict."""
        try:
            self.run("merge-recursive", base, "--", "HEAD", commit)
            conflicts = []
        except GitError:
            conflicts = self.run("diff", "--name-only", "--diff-filter=U", "-z").split("\0")[:-1]
            if not conflicts:
                raise
        self.run("reset", "--quiet")
        return conflicts

    def find_commit(self, since: str, text: str) -> str | None:
        """The newest commit after `since` whose message holds `text`."""
        args = ("rev-list", "--max-count=1", "--fixed-strings", f"--grep={text}", f"{since}..HEAD")
        return self.run(*args) or None

    def _stage(self, tree: str, paths: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        self.run("reset", "--quiet", tree, *_PATHS_ON_STDIN, stdin=_pathspecs(paths), env=env)

    @contextmanager
    def _scratch_index(self) -> Iterator[dict[str, str]]:
        """The environment in which git works on a copy of the index."""
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, "index")
            if self._index.exists():
                shutil.copy2(self._index, copy)
            yield {"GIT_INDEX_FILE": str(copy)}

    def _entries(self, env: Mapping[str, str]) -> dict[str, str]:
        """Return the mode and content id of each path in the index."""
        lines = self.run("ls-files", "--stage", "-z", env=env).split("\0")[:-1]
        return {path: entry for entry, _, path in (line.partition("\t") for line in lines)}

    @property
    def _left_out(self) -> Path:
        return self._index.with_name("tallow-left-out.json")

    @cached_property
    def _index(self) -> Path:
        return self.root / self.run("rev-parse", "--git-path", "index")


def _literal(path: str) -> str:
    return f":(literal){path}"


def _pathspecs(paths: Sequence[str]) -> str:
    """Where a file and a directory changed places, their name covers all that is beneath it."""
    listed = set(map(PurePosixPath, paths))
    outermost = (path for path in paths if listed.isdisjoint(PurePosixPath(path).parents))
    return "".join(f"{_literal(path)}\0" for path in outermost)
