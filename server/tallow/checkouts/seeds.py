"""Make what was copied from the user's checkout refer to the worktree instead."""

import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tallow.checkouts.python_environments import (
    PythonEnvironment,
    environments_in,
    script_header,
    with_paths_changed,
)
from tallow.checkouts.stand_in import own_source
from tallow.checkouts.trees import Worktree, real_path
from tallow.system.files import write_atomically


def redirect_seeds(worktree: Worktree, seeds: Sequence[str]) -> None:
    """Redirect the seeds' links, editable installs and scripts. Doing so twice is harmless."""
    for name in seeds:
        original, copy = worktree.checkout.root / name, worktree.root / name
        if original.is_symlink() and worktree.checkout.is_code(original):
            _link(copy, worktree.redirected(original))
            continue
        for link in list(links_in(copy)):
            if (target := worktree.redirected(link)) != link:
                _link(link, target)
        for environment in environments_in(copy):
            if worktree.owns(environment.prefix):
                _redirect_environment(worktree, environment)
        if copy.name == "node_modules":  # The scripts that pnpm writes set NODE_PATH.
            for script in copy.glob(".bin/*"):
                _replace_in_script(script, original, copy)


def links_in(folder: Path) -> Iterator[Path]:
    """Yield the symlinks under a folder, without following any."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                yield Path(entry.path)
            elif entry.is_dir() and entry.name != ".git":
                yield from links_in(Path(entry.path))


def _link(path: Path, target: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def _redirect_environment(worktree: Worktree, environment: PythonEnvironment) -> None:
    for file in filter(worktree.owns, environment.editable_files()):
        content = with_paths_changed(file, lambda path: own_source(worktree, environment, path))
        write_atomically(file, content)
    prefix = environment.prefix
    original = worktree.checkout.root / prefix.relative_to(worktree.root)
    start = f"#!/bin/sh\n'''exec' {shlex.quote(str(environment.python))} \"$0\" \"$@\"\n' '''\n"
    for script in filter(worktree.owns, prefix.glob("bin/*")):
        if header := script_header(script):
            write_atomically(script, os.fsencode(start) + script.read_bytes()[header[1] :])
        elif script.name.startswith("activate"):
            _replace_in_script(script, original, prefix)
    # Poetry lists an install's files by their full paths, and deletes them to install it again.
    for site in environment.sites:
        for record in filter(worktree.owns, site.glob("*.dist-info/RECORD")):
            _replace_in_script(record, original, prefix)


def _replace_in_script(script: Path, original: Path, copy: Path) -> None:
    if script.is_file() and not script.is_symlink():
        before = after = script.read_bytes()
        for spelling in {original, real_path(original)}:
            after = after.replace(os.fsencode(spelling), os.fsencode(copy))
        if after != before and b"\0" not in before:
            write_atomically(script, after)
