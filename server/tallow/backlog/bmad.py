"""Find BMAD's folders and skills in a project, by BMAD's own configuration."""

import os
import re
import tomllib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tallow.agents import NAMES, profile
from tallow.backlog.formats import lines_of
from tallow.system.errors import InputError, Problem
from tallow.system.files import read_text

DEV_SKILLS = ("bmad-build-auto", "bmad-dev-auto")
"""The names of the unattended dev skill, newest first."""
_LAYERS_WEAKEST_FIRST = (
    "bmm/config.yaml",
    "config.toml",
    "config.user.toml",
    "custom/config.toml",
    "custom/config.user.toml",
)
_DEFAULTS = {
    "output_folder": "_bmad-output",
    "planning_artifacts": "{output_folder}/planning-artifacts",
    "implementation_artifacts": "{output_folder}/implementation-artifacts",
}
# Read by line, because an unquoted {project-root} is common there and is not valid YAML.
_YAML_ROW = re.compile(r"""\s*+(\w++)\s*+:\s*+(?:"([^"]*+)"|'([^']*+)'|([^#]*+))""")
_MAX_CONFIG_BYTES = 1_000_000


@dataclass(frozen=True)
class Folders:
    output: Path
    planning: Path
    implementation: Path


def bmad_folders(root: Path) -> Folders:
    """Return the folders, with defaults for any that is unset or outside the project."""
    values: dict[str, str] = {}
    for layer in _LAYERS_WEAKEST_FIRST if uses_bmad(root) else ():
        if (path := root / "_bmad" / layer).is_file():
            values |= _values(path, read_text(path, max_bytes=_MAX_CONFIG_BYTES))
    folders: list[Path] = []
    for name, default in _DEFAULTS.items():
        output = folders[0] if folders else root
        chosen = _folder(root, output, values.get(name, default))
        folders.append(chosen or _folder(root, output, default) or root)
    return Folders(*folders)


def uses_bmad(root: Path) -> bool:
    return (root / "_bmad").is_dir()


def has_ticket_tree(root: Path) -> bool:
    return (root / "_bmad/method/scripts/tickets.py").is_file()


def is_inside(root: Path, path: Path) -> bool:
    return "\0" not in str(path) and Path(os.path.realpath(path)).is_relative_to(root.resolve())


def _folder(root: Path, output: Path, value: str) -> Path | None:
    value = re.sub(r"^(?:\{project-root\}/?)+", "", value.replace("\\", "/"))
    base = output if value.startswith("{output_folder}") else root
    path = base / re.sub(r"^\{output_folder\}/?", "", value)
    return root / path.resolve().relative_to(root.resolve()) if is_inside(root, path) else None


@lru_cache(maxsize=8)
def _values(path: Path, text: str) -> dict[str, str]:
    if path.suffix == ".yaml":
        rows = filter(None, map(_YAML_ROW.match, lines_of(text)))
        found = {row[1].lower(): row[2] or row[3] or row[4] for row in rows}
    else:
        found = _toml_values(path, text)
    texts = {name: found[name].strip() for name in _DEFAULTS if isinstance(found.get(name), str)}
    return {name: value for name, value in texts.items() if value}


def _toml_values(path: Path, text: str) -> dict[str, str]:
    try:
        document = tomllib.loads("\n".join(lines_of(text)))
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        problem = Problem(path, int(line[1]) if line else 1, f"This is not valid TOML: {error}.")
        raise InputError([problem]) from error
    modules = document.get("modules")
    tables = [document.get("core"), modules.get("bmm") if isinstance(modules, dict) else None]
    return {k: v for table in tables if isinstance(table, dict) for k, v in table.items()}


def dev_skill(root: Path) -> str | None:
    """Return the name of the unattended dev skill, if it is installed for any agent."""
    for name in DEV_SKILLS:
        if any((folder / name / "SKILL.md").is_file() for folder in _skill_roots(root)):
            return name
    return None


def skill_folders(root: Path) -> list[Path]:
    """Return the folders of BMAD's skills, for every agent that has them."""
    return [path for folder in _skill_roots(root) for path in folder.glob("bmad-*")]


def _skill_roots(root: Path) -> list[Path]:
    return [root / profile(name).skill_folder for name in NAMES]


def dev_skill_needs_uv(root: Path) -> bool:
    """Return whether the dev skill starts with a script that uv runs, and halts without it."""
    name = dev_skill(root)
    files = (folder / "SKILL.md" for folder in skill_folders(root) if folder.name == name)
    return any(file.is_file() and b"uv run" in file.read_bytes() for file in files)
