"""Merge a change over HEAD outside the work tree, and write it there without touching an edit."""

import os
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tallow.system.git import Git, GitError

_SUBMODULE_MODE = "160000"


class Merged(NamedTuple):
    tree: str
    conflicts: list[str]
    """In `tree`, these have conflict markers, or one side's version if they cannot have any."""


class Standing(NamedTuple):
    """How the work tree stands toward a tree that is to be written to it."""

    to_write: list[str]
    in_the_way: list[str]
    """What the user has edited, staged or made, which writing would destroy."""


def merge_over(git: Git, head: str, base: str, theirs: str) -> Merged:
    """Return `head` with the change from `base` to `theirs`. No file of the user's is touched."""
    git_dir = git.run("rev-parse", "--absolute-git-dir")
    with tempfile.TemporaryDirectory() as folder, _empty_index() as env:
        # git writes only the files that change, so the scratch work tree can start empty.
        scratch = Git(Path(folder))
        env |= {"GIT_DIR": git_dir, "GIT_WORK_TREE": folder}
        env |= {f"GITHEAD_{head}": "HEAD", f"GITHEAD_{theirs}": "saved work"}
        scratch.run("read-tree", "--no-sparse-checkout", head, env=env)
        conflicts = []
        try:
            scratch.run("merge-recursive", base, "--", head, theirs, env=env)
        except GitError:
            if not (conflicts := _unmerged(scratch, env)):
                raise
            scratch.stage(head, conflicts, env)  # For those that git left as they were.
            scratch.run("add", "--force", "--ignore-removal", ".", env=env)
        return Merged(scratch.run("write-tree", env=env), conflicts)


def moved_submodules(git: Git, before: str, after: str) -> list[str]:
    fields = git.run("diff-tree", "-r", "--no-renames", "-z", before, after).split("\0")[:-1]
    changes = zip(fields[::2], fields[1::2], strict=True)
    return [path for modes, path in changes if _SUBMODULE_MODE in modes[1:].split()[:2]]


def compare_work_tree(git: Git, head: str, tree: str) -> Standing:
    """Return what stands between the work tree and the change from `head` to `tree`.

    The files themselves are read, since git's status hides ignored and assume-unchanged ones.
    """
    paths = git.changed_paths(head, tree)
    present = [path for path in paths if _is_file(git.root, path)]
    with _empty_index() as env:
        git.run("read-tree", "--no-sparse-checkout", head, env=env)
        _feed(git, ("update-index", "--force-remove"), [*{*paths} - {*present}], env)
        # The user's files are hashed, and not copied into git.
        _feed(git, ("update-index", "--add", "--replace", "--info-only"), present, env)
        edited, unlike_tree = _staged(git, head, env), _staged(git, tree, env)
    to_write = [path for path in paths if path in unlike_tree]
    in_the_way = {*to_write} & (edited | _staged(git, head))
    known, wanted = {*paths}, _files_of(git, tree)
    for path in filter(wanted.__contains__, to_write):
        in_the_way.update(each for each in _in_its_place(git.root, path) if each not in known)
    return Standing(to_write, sorted(in_the_way))


def write_files(git: Git, head: str, tree: str, paths: Sequence[str]) -> None:
    """Take `paths` from how `head` has them to how `tree` does: all of them, or else none."""
    try:
        _write(git, tree, paths)
    except BaseException:
        with suppress(GitError, OSError):
            _write(git, head, paths)
        raise


def _write(git: Git, tree: str, paths: Sequence[str]) -> None:
    wanted = _files_of(git, tree)
    for path in paths:
        if path not in wanted and _is_file(git.root, path):
            (git.root / path).unlink()
            _remove_empty_folders(git.root, path)
    with _empty_index() as env:
        git.run("read-tree", "--no-sparse-checkout", tree, env=env)
        _feed(git, ("checkout-index", "--force"), [path for path in paths if path in wanted], env)


def _remove_empty_folders(root: Path, path: str) -> None:
    with suppress(OSError):
        for folder in PurePosixPath(path).parents[:-1]:
            if root / folder == Path.cwd():
                break
            (root / folder).rmdir()


def _in_its_place(root: Path, path: str) -> Iterator[str]:
    """Yield the file that is where a folder of `path` must go, or those in a folder at `path`."""
    if blocker := _file_above(root, path):
        yield blocker
    elif not (root / path).is_symlink():
        for folder, folders, files in os.walk(root / path):
            links = [name for name in folders if Path(folder, name).is_symlink()]
            yield from (Path(folder, name).relative_to(root).as_posix() for name in files + links)


def _is_file(root: Path, path: str) -> bool:
    """Return whether git would see a file or a link there. It never looks through a link."""
    return not _file_above(root, path) and _is_no_folder(root / path)


def _file_above(root: Path, path: str) -> str | None:
    folders = reversed(PurePosixPath(path).parents[:-1])
    return next((str(each) for each in folders if _is_no_folder(root / each)), None)


def _is_no_folder(path: Path) -> bool:
    return path.is_symlink() or (path.exists() and not path.is_dir())


def _files_of(git: Git, tree: str) -> set[str]:
    return {*git.run("ls-tree", "-r", "--name-only", "-z", tree).split("\0")[:-1]}


def _staged(git: Git, tree: str, env: dict[str, str] | None = None) -> set[str]:
    names = git.run("diff-index", "--cached", "--name-only", "-z", tree, "--", env=env)
    return {*names.split("\0")[:-1]}


def _unmerged(git: Git, env: dict[str, str]) -> list[str]:
    entries = git.run("ls-files", "--unmerged", "-z", env=env).split("\0")[:-1]
    return sorted({entry.partition("\t")[2] for entry in entries})


def _feed(git: Git, args: Sequence[str], paths: Collection[str], env: dict[str, str]) -> None:
    git.run(*args, "-z", "--stdin", stdin="".join(f"{path}\0" for path in paths), env=env)


@contextmanager
def _empty_index() -> Iterator[dict[str, str]]:
    """Yield the variables of an index that has none of the marks in the user's own."""
    with tempfile.TemporaryDirectory() as folder:
        yield {"GIT_INDEX_FILE": str(Path(folder, "index"))}
