"""The environment variables that keep a worktree's programs away from the user's checkout."""

import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from tallow.checkouts import stand_in
from tallow.checkouts.trees import Worktree

# These say where code is, as does any name that ends in PATH.
_CODE_VARIABLES = ("PERL5LIB", "RUBYLIB", "GOWORK", "BUNDLE_GEMFILE", "UV_PROJECT", "CONDA_PREFIX")
_CARGO_FOLDERS = {
    "target-dir": ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"),
    "build-dir": ("CARGO_BUILD_BUILD_DIR",),
}


def corrections(worktree: Worktree, variables: Mapping[str, str]) -> dict[str, str]:
    """Return the variables to set, on top of these, for any program that runs in the worktree."""
    changed = {
        name: os.pathsep.join(_redirected(worktree, entry) for entry in value.split(os.pathsep))
        for name, value in variables.items()
        if name.endswith("PATH") or name in (*_CODE_VARIABLES, "VIRTUAL_ENV")
    }
    changed |= _with_stand_in(worktree, variables, changed)
    # Each of these tools would otherwise install the worktree in a place that outlives it.
    changed["POETRY_VIRTUALENVS_PATH"] = str(worktree.annex / "poetry")
    if variables.get("UV_PROJECT_ENVIRONMENT", "").startswith("/"):
        changed["UV_PROJECT_ENVIRONMENT"] = ".venv"
    changed |= _own_cargo_folders(worktree, variables)
    return {name: value for name, value in changed.items() if value != variables.get(name)}


def _redirected(worktree: Worktree, entry: str) -> str:
    path = worktree.redirected(Path(entry))
    return entry if path == Path(entry) else str(path)


def _with_stand_in(
    worktree: Worktree, variables: Mapping[str, str], redirected: Mapping[str, str]
) -> dict[str, str]:
    """Put the stand-in Python on PATH, after any environment that the set-up has made."""
    if not (replaced := stand_in.replaced_folders(worktree)):
        return {}
    prefix = stand_in.folder(worktree)
    entries = redirected.get("PATH", os.defpath).split(os.pathsep)
    originals = [Path(entry) for entry in variables.get("PATH", "").split(os.pathsep)]
    place = next((number for number, entry in enumerate(originals) if entry in replaced), 0)
    entries.insert(place + worktree.owns(Path(entries[place])), str(prefix / "bin"))
    changed = {"PATH": os.pathsep.join(entries)}
    active = redirected.get("VIRTUAL_ENV") or redirected.get("CONDA_PREFIX")
    if active and not worktree.owns(Path(active)):
        changed["VIRTUAL_ENV"] = str(prefix)
    return changed


def _own_cargo_folders(worktree: Worktree, variables: Mapping[str, str]) -> dict[str, str]:
    """Give Cargo folders of its own, since it takes another tree's newer build for this one's."""
    configured: dict[str, object] = {}
    cargo_home = Path(variables.get("CARGO_HOME") or Path.home() / ".cargo")
    for folder in (cargo_home, worktree.root / ".cargo"):
        with suppress(OSError, ValueError, TypeError):
            build = dict(tomllib.loads((folder / "config.toml").read_text()).get("build", {}))
            configured |= {key: folder.parent / build[key] for key in _CARGO_FOLDERS.keys() & build}
    changed = {}
    for key, names in _CARGO_FOLDERS.items():
        chosen = next(filter(None, map(variables.get, names)), configured.get(key))
        if chosen and not worktree.owns(worktree.root / str(chosen)):
            # A sandboxed agent can build only inside the worktree.
            inside = worktree.git.is_ignored("target/CACHEDIR.TAG")
            changed[names[0]] = str((worktree.root if inside else worktree.annex) / "target")
    return changed
