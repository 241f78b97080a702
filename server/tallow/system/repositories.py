"""Find a folder's repository from git's files alone, since starting git costs too much to poll."""

import os
from contextlib import suppress
from pathlib import Path


def main_root(folder: Path) -> Path:
    """Return the main work tree of the folder's repository. Outside one, return the folder."""
    with suppress(OSError, ValueError):
        folder = Path(os.path.realpath(folder))
        for root in (folder, *folder.parents):
            if (root / ".git").is_dir():
                return root
            if (root / ".git").is_file():
                return _main_root_of_linked(root)
    return folder


def git_folder(folder: Path) -> tuple[Path, Path] | None:
    """Return the root of the folder's work tree, and the git folder that all work trees share."""
    with suppress(OSError, ValueError):
        folder = Path(os.path.realpath(folder))
        for root in (folder, *folder.parents):
            if (own := root / ".git").exists():
                own = own if own.is_dir() else _follow(own)
                return root, _follow(own / "commondir") if (own / "commondir").is_file() else own
    return None


def work_trees(main: Path) -> list[Path]:
    """Return the main work tree, and then each linked one."""
    found = [main]
    for pointer in (*main.glob(".git/worktrees/*/gitdir"), *main.glob("worktrees/*/gitdir")):
        with suppress(OSError, ValueError):
            found.append(_follow(pointer).parent)
    return found


def records_of_work_trees_in(common_dir: Path, folder: Path) -> list[Path]:
    """Return the folders in which git keeps track of the linked work trees under `folder`."""
    pointers = common_dir.glob("worktrees/*/gitdir")
    return [each.parent for each in pointers if _follow(each).is_relative_to(folder.resolve())]


def _main_root_of_linked(root: Path) -> Path:
    pointer = _follow(root / ".git") / "commondir"
    if not pointer.is_file():  # A submodule is a repository of its own.
        return root
    common = _follow(pointer)
    return common.parent if common.name == ".git" else common


def _follow(pointer: Path) -> Path:
    target = os.fsdecode(pointer.read_bytes()).removeprefix("gitdir: ").rstrip("\r\n")
    return Path(os.path.realpath(pointer.parent / target))
