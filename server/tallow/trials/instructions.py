"""The files that instruct an agent: today's, and how they replace an old commit's."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from tallow.agents import SHARED_SKILL_FOLDER, cli_profiles
from tallow.checkouts.trees import real_path
from tallow.system.errors import RefusedError
from tallow.system.files import read_text
from tallow.system.git import Git
from tallow.trials.files import put_file, remove

_MOST_BYTES = 1 << 20
_NO_PART_OF_A_SKILL = {".git", "node_modules", "__pycache__", ".venv"}


def instruction_files(root: Path) -> dict[str, str]:
    """Return the text of today's memory files and skills, of every agent, by path.

    A link from one to another is left out: each checkout gets the link, so it follows a change.
    """
    found = {}
    for name in _todays(root):
        if not _link_target(root, name):
            # A skill's pictures and other binary files instruct nobody.
            with suppress(RefusedError):
                found[name] = read_text(root / name, max_bytes=_MOST_BYTES)
    return found


def is_instruction(name: str) -> bool:
    memory_files, folders = _places()
    path = f"/{name}"
    return path.endswith(memory_files) or any(f"/{folder}/" in f"{path}/" for folder in folders)


def replace_instructions(
    root: Path, checkout: Path, files: Mapping[str, str], compared: Collection[str]
) -> list[str]:
    """Give a checkout these instruction files and no others, and return the paths changed."""
    tracked = Git(checkout).run("ls-files", "-z").split("\0")
    old = [name for name in tracked if is_instruction(name) or name in compared]
    for name in old:
        remove(checkout / name)
    links = {name: target for name in _todays(root) if (target := _link_target(root, name))}
    for name, text in files.items():
        parts = PurePosixPath(name).parts
        if not parts or parts[0] == "/" or {"..", ".git"} & {*parts}:
            raise RefusedError(f"{name} is not a path inside the project.")
        put_file(checkout, name, text.encode(), executable=os.access(root / name, os.X_OK))
    linked = [name for name, target in links.items() if name not in files and target in files]
    for name in linked:
        put_file(checkout, name, b"")
        (link := checkout / name).unlink()
        link.symlink_to(os.path.relpath(checkout / links[name], link.parent))
    return [*old, *files, *linked]


def _todays(root: Path) -> list[str]:
    memory_files, folders = _places()
    listed = Git(root).run("ls-files", "--cached", "--others", "--exclude-standard", "-z")
    # Those at the root count even if git ignores them.
    names = {*filter(is_instruction, listed.split("\0")), *folders}
    names |= {name[1:] for name in memory_files}
    names |= {name for each in cli_profiles() for name in each.memory_files(root)}
    inside = (name for name in names if not name.startswith("/") and ".." not in name.split("/"))
    return sorted({file for name in inside for file in _files_at(root, name, frozenset())})


def _files_at(root: Path, name: str, above: frozenset[Path]) -> Iterator[str]:
    path = root / name
    if path.is_file():
        yield name
    elif path.is_dir() and (real := real_path(path)) not in above:
        for child in {each.name for each in path.iterdir()} - _NO_PART_OF_A_SKILL:
            yield from _files_at(root, f"{name}/{child}", above | {real})


def _link_target(root: Path, name: str) -> str | None:
    """Return the other instruction file that this one really is, if it is another."""
    real, root = real_path(root / name), real_path(root)
    target = real.relative_to(root).as_posix() if real.is_relative_to(root) else name
    return target if target != name and is_instruction(target) else None


@cache
def _places() -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return how the paths of memory files end, and the folders of skills."""
    profiles = cli_profiles()
    names = {name for each in profiles for name in (each.memory_file, *each.project_files)}
    folders = {SHARED_SKILL_FOLDER, *(each.skill_folder for each in profiles)}
    return tuple(f"/{name}" for name in names if name.endswith(".md")), tuple(folders)
