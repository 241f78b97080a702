"""Use git through its command line."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path, PurePosixPath

from tallow.system.environment import for_a_program
from tallow.system.errors import TallowError
from tallow.system.files import whole_input, write_atomically

_PATHS_ON_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")
_NESTED_WORK = re.compile(r"\? (.*)/|1 .. S.(?:M.|.U)(?: \S+){5} (.*)", re.DOTALL)
# A snapshot has to be saved even where git has no identity.
_SNAPSHOT_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Tallow"), ("EMAIL", "tallow@localhost"))
}
# Tallow's own housekeeping starts no hook, since only the guard could end one that hangs.
_WITHOUT_HOOKS = {
    *("add", "apply", "branch", "commit", "merge", "merge-recursive", "read-tree", "reset"),
    *("restore", "symbolic-ref", "update-index", "update-ref", "worktree", "write-tree"),
}
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "REVERT_HEAD": "revert",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "sequencer": "cherry-pick or revert",
    "BISECT_LOG": "bisect",
}
_MOST_MOVES = 1_000


class GitError(TallowError):
    pass


@dataclass(frozen=True)
class Git:
    """A work tree. Paths are relative to its root, and are never patterns."""

    root: Path

    def run(
        self,
        *args: str,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        keep_end: bool = False,
    ) -> str:
        hooks = ("-c", f"core.hooksPath={os.devnull}") if args[0] in _WITHOUT_HOOKS else ()
        try:
            with whole_input(os.fsencode(stdin)) as given:
                done = subprocess.run(
                    ["git", "-C", str(self.root), *hooks, *args],
                    stdin=given,
                    capture_output=True,
                    env=for_a_program({**os.environ, "GIT_OPTIONAL_LOCKS": "0", **(env or {})}),
                    check=False,
                )
        except FileNotFoundError as error:
            raise GitError("git is not installed, or is not on PATH.") from error
        if done.returncode:
            said = (done.stderr + done.stdout).decode(errors="replace").strip()
            raise GitError(f"git {args[0]} failed: {said or f'exit {done.returncode}'}")
        return os.fsdecode(done.stdout).removesuffix("" if keep_end else "\n")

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
        """Return the current branch, or nothing when HEAD is detached."""
        return self.run("branch", "--show-current")

    def commit_of(self, ref: str) -> str | None:
        with suppress(GitError):
            return self.run("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")
        return None

    def tip_of(self, branch: str) -> str | None:
        """Return the branch's latest commit: here, or as last fetched if that follows on."""
        tip = self.commit_of(f"refs/heads/{branch}")
        for fetched in self.fetched_tips(branch).values():
            if not tip or self.succeeds("merge-base", "--is-ancestor", tip, fetched):
                tip = fetched
        return tip

    def fetched_tips(self, branch: str) -> dict[str, str]:
        """Return the branch's commit at each remote as last fetched, by a name like origin/main."""
        names = (f"{remote}/{branch}" for remote in self.run("remote").split())
        return {name: tip for name in names if (tip := self.commit_of(f"refs/remotes/{name}"))}

    def work_tree_on(self, branch: str) -> Path | None:
        """Return the work tree that has the branch checked out, if one has."""
        args = ("for-each-ref", "--format=%(refname)%00%(worktreepath)", f"refs/heads/{branch}")
        name, _, path = self.run(*args).partition("\0")
        return Path(path) if path and name == f"refs/heads/{branch}" else None

    def text_at(self, revision: str, path: str) -> str | None:
        """Return a file as it would be checked out from there, or None if it is not there."""
        with suppress(GitError):
            return self.run("cat-file", "--filters", f"{revision}:{path}", keep_end=True)
        return None

    def differs_from(self, commit: str, path: str) -> bool:
        """Return whether the work tree's file is untracked, or not as the commit has it."""
        compare = ("diff", "--quiet", "--no-ext-diff", commit, "--", _literal(path))
        return not self.is_tracked(path) or not self.succeeds(*compare)

    def union(self, ours: str, base: str, theirs: str) -> str:
        """Return the merge of two versions of a text, with both sides of each conflict."""
        with tempfile.TemporaryDirectory() as scratch:
            paths = [Path(scratch, name) for name in ("ours", "base", "theirs")]
            for path, text in zip(paths, (ours, base, theirs), strict=True):
                path.write_bytes(os.fsencode(text))
            args = ("merge-file", "--stdout", "--diff3", "--union", *map(str, paths))
            return self.run(*args, keep_end=True)

    def unfinished_operation(self) -> str | None:
        """Return the name of the merge, rebase or the like that is under way, if one is."""
        own_folder = self._own_folder
        return next((name for f, name in _OPERATIONS.items() if (own_folder / f).exists()), None)

    def moves_of(self, branch: str) -> list[tuple[str, str, str]]:
        """Return a branch's latest moves, newest first: from, to, and the reflog's words."""
        ref = f"refs/heads/{branch}" if branch else "HEAD"
        args = ("--walk-reflogs", "--no-show-signature", f"--max-count={_MOST_MOVES}", "-z")
        listed = self.run("log", *args, "--format=%H %gs", ref, "--").split("\0")[:-1]
        entries = [entry.partition(" ") for entry in listed]
        return [(old[0], new[0], new[2]) for new, old in pairwise(entries)]

    def is_tracked(self, path: str) -> bool:
        return bool(self.run("ls-files", "--", _literal(path)))

    def untracked_named(self, pattern: str) -> list[str]:
        args = ("ls-files", "--others", "--exclude-standard", "-z", "--", f":(glob)**/{pattern}")
        return self.run(*args).split("\0")[:-1]

    def is_ignored(self, path: str) -> bool:
        return self.succeeds("check-ignore", "--quiet", "--", f"./{path}")

    def ignore_locally(self, path: str) -> None:
        """Add to the repository's own list, which no commit holds and all its worktrees share."""
        listed = self.root / self.run("rev-parse", "--git-path", "info/exclude")
        rules = listed.read_bytes() if listed.exists() else b""
        rule = os.fsencode("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?"))
        if rule not in rules.splitlines():
            write_atomically(listed, rules + b"\n" * (rules[-1:] not in b"\n") + rule + b"\n")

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
                    self.stage("HEAD", same, env)
            if even_if_ignored:
                args = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
                self.run(*args, stdin="".join(f"{path}\0" for path in even_if_ignored), env=env)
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
        """Return what no snapshot can hold: untracked repositories, and changed submodules."""
        args = ("status", "--porcelain=v2", "--untracked-files=all", "--no-renames", "-z")
        found = map(_NESTED_WORK.fullmatch, self.run(*args).split("\0"))
        return [match[1] or match[2] for match in found if match]

    def uncommitted_paths(self) -> list[str]:
        """Return the paths that differ from HEAD. Unlike a snapshot, this stores no file."""
        with self._scratch_index() as env:
            self.run("add", "--all", "--intent-to-add", env=env)
            args = ("diff", "--name-only", "--no-renames", "--ignore-submodules=dirty", "-z")
            names = self.run("-c", "diff.autoRefreshIndex=true", *args, "HEAD", "--", env=env)
        return names.split("\0")[:-1]

    def changed_paths(self, before: str, after: str) -> list[str]:
        names = self.run("diff-tree", "-r", "--name-only", "--no-renames", "-z", before, after)
        return names.split("\0")[:-1]

    def save(self, tree: str, start: str, ref: str, message: str) -> None:
        """Keep `tree` under `ref`, as a commit on top of `start`. HEAD's history is kept too."""
        self.run("update-ref", ref, self.commit_tree(tree, [start, self.head()], message))

    def commit_tree(self, tree: str, parents: Sequence[str], message: str) -> str:
        options = [word for parent in dict.fromkeys(parents) for word in ("-p", parent)]
        args = ("commit-tree", "--no-gpg-sign", *options, tree)
        return self.run(*args, stdin=message, env=_SNAPSHOT_IDENTITY)

    def tree_with(self, base: str, source: str, paths: Sequence[str]) -> str:
        """Return the tree of `base`, with `paths` as `source` has them."""
        with self.index_of(base) as env:
            self.stage(source, paths, env)
            return self.run("write-tree", env=env)

    def without(self, tip: str, changes: Sequence[tuple[str, str]]) -> tuple[str, list[str]]:
        """Return `tip`, or a commit on it that undoes each change from one commit to another.

        A file's change that later commits have built on stays. Those files are returned too.
        """
        if not changes:
            return tip, []
        built_on: list[str] = []
        with self.index_of(tip) as env:
            for before, after in changes:
                if not self._undo_in_index(before, after, [], env):
                    paths = self.changed_paths(before, after)
                    built_on += [
                        p for p in paths if not self._undo_in_index(before, after, [p], env)
                    ]
            tree = self.run("write-tree", env=env)
        commit = self.commit_tree(tree, [tip], "Undo a story's own commits")
        return commit, sorted({*built_on} & {*self.changed_paths(changes[-1][0], tree)})

    def restore(self, source: str, snapshot: str, paths: Sequence[str]) -> None:
        """Take `paths` from how `snapshot` has them to how `source` does, or does not."""
        self.stage(snapshot, paths)
        args = ("restore", f"--source={source}", "--staged", "--worktree", *_PATHS_ON_STDIN)
        self.run(*args, "--no-recurse-submodules", stdin=_pathspecs(paths))

    def take_back_commit(self, parent: str) -> None:
        """Undo the latest commit. The work tree keeps its changes."""
        commit = self.head()
        self.run("update-ref", "-m", "tallow: take back", "HEAD", parent, commit)
        self.stage("HEAD", self.changed_paths("HEAD", commit))

    def merge_into_work_tree(self, base: str, ours: str, theirs: str) -> list[str]:
        """Apply `base..theirs` to a work tree that is as `ours`, and return what conflicts."""
        with self.index_of(ours) as env:
            self.run("update-index", "-q", "--refresh", env=env)
            return self.conflicts_of("merge-recursive", base, "--", ours, theirs, env=env)

    def conflicts_of(self, *merge: str, env: Mapping[str, str] | None = None) -> list[str]:
        """Run a command that merges, and return what conflicts. Any other failure is raised."""
        try:
            self.run(*merge, env=env)
        except GitError:
            unmerged = self.run("diff", "--name-only", "--diff-filter=U", "-z", env=env)
            if not unmerged:
                raise
            return unmerged.split("\0")[:-1]
        return []

    def remove_worktree(self, root: Path) -> None:
        """Remove a linked work tree, which may be gone already, or half made."""
        self.succeeds("worktree", "remove", "--force", "--force", str(root))
        shutil.rmtree(root, ignore_errors=True)

    def find_commit(self, since: str, text: str) -> str | None:
        """Return the newest commit after `since` whose message holds `text`."""
        args = ("rev-list", "--max-count=1", "--fixed-strings", f"--grep={text}", f"{since}..HEAD")
        return self.run(*args) or None

    def stage(self, tree: str, paths: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        """Give the index these paths as `tree` has them."""
        if paths:
            self.run("reset", "--quiet", tree, *_PATHS_ON_STDIN, stdin=_pathspecs(paths), env=env)

    @contextmanager
    def index_of(self, tree: str) -> Iterator[dict[str, str]]:
        """Yield the variables with which git works on a scratch index that holds `tree`."""
        with self._scratch_index() as env:
            self.run("read-tree", "--reset", "--no-recurse-submodules", tree, env=env)
            yield env

    def _undo_in_index(
        self, before: str, after: str, paths: Sequence[str], env: Mapping[str, str]
    ) -> bool:
        args = ("diff-tree", "--patch", "--binary", "--full-index", after, before)
        patch = self.run(*args, "--", *map(_literal, paths))
        try:
            self.run("apply", "--cached", "--whitespace=nowarn", stdin=f"{patch}\n", env=env)
        except GitError:
            return False
        return True

    @contextmanager
    def _scratch_index(self) -> Iterator[dict[str, str]]:
        """Yield the variables with which git works on a copy of the index."""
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
    def _own_folder(self) -> Path:
        return self.root / self.run("rev-parse", "--git-dir")

    @cached_property
    def _index(self) -> Path:
        return self.root / self.run("rev-parse", "--git-path", "index")


def _literal(path: str) -> str:
    return f":(literal){path}"


def _pathspecs(paths: Sequence[str]) -> str:
    """Return git's list of these paths, less any beneath another, which that one covers."""
    listed = set(map(PurePosixPath, paths))
    outermost = (path for path in paths if listed.isdisjoint(PurePosixPath(path).parents))
    return "".join(f"{_literal(path)}\0" for path in outermost)
