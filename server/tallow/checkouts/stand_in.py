"""A thin Python environment that stands in, for one worktree, for the user's.

It imports the user's packages from where they are, but has its own version of each editable
install, which names the worktree. Whatever is installed in it goes when the worktree does.
"""

import json
import os
import shlex
import shutil
from pathlib import Path

from tallow.checkouts.commands import Ran, Runner
from tallow.checkouts.python_environments import (
    PythonEnvironment,
    environment_at,
    script_header,
    with_paths_changed,
)
from tallow.checkouts.trees import Worktree
from tallow.system.files import write_atomically

_RECORD = "stands-in-for.json"
# Python reads .pth files in order of name, and the others may import the user's packages.
_USERS_PACKAGES = "!users-packages.pth"


def folder(worktree: Worktree) -> Path:
    return worktree.annex / "python"


def replaced_folders(worktree: Worktree) -> list[Path]:
    """Return the folders that the stand-in comes before on PATH: none, if there is no stand-in."""
    record = folder(worktree) / _RECORD
    return [*map(Path, json.loads(record.read_text()))] if record.exists() else []


def make(worktree: Worktree, users: PythonEnvironment, path_entry: Path, runner: Runner) -> Ran:
    """Make the stand-in, and return how `venv` ended."""
    prefix = folder(worktree)
    shutil.rmtree(prefix, ignore_errors=True)
    ran = runner.run([str(users.python), "-I", "-m", "venv", "--without-pip", str(prefix)])
    if not ran.passed:
        return ran
    own = environment_at(prefix)
    site = own.sites[0]
    (site / _USERS_PACKAGES).write_bytes(b"".join(os.fsencode(f"{s}\n") for s in users.sites))
    for file in users.editable_files():
        content = with_paths_changed(file, lambda path: own_source(worktree, users, path))
        (site / file.name).write_bytes(content)
    for script in (script for scripts in users.scripts for script in scripts.glob("*")):
        wrapper, header = prefix / "bin" / script.name, script_header(script)
        # A folder such as ~/.local/bin also has the scripts of other environments.
        if header and _is_the_same(header[0], users.python) and not wrapper.exists():
            command = shlex.join([str(own.python), str(script)])
            wrapper.write_bytes(os.fsencode(f'#!/bin/sh\nexec {command} "$@"\n'))
            wrapper.chmod(0o755)
    write_atomically(prefix / _RECORD, json.dumps([*map(str, (path_entry, *users.scripts))]))
    return ran


def own_source(worktree: Worktree, environment: PythonEnvironment, path: Path) -> Path:
    """Return what an editable install should name in the worktree, in place of `path`."""
    if environment.holds(path) or not worktree.checkout.is_source(path):
        return path
    return worktree.counterpart(path) or path


def _is_the_same(python: Path, other: Path) -> bool:
    return python.parent.resolve() == other.parent.resolve()
