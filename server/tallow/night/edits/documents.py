"""Find and read the memory and skill files that a night edits."""

import json
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from tallow.agents import SHARED_SKILL_FOLDER, Profile, cli_profiles, profile
from tallow.config.models import Settings
from tallow.night.edits.learned import BrokenBlockError, find_block
from tallow.system.errors import InputError, Problem, RefusedError
from tallow.system.files import read_text
from tallow.system.text import listing, one_line

DocumentKind = Literal["memory", "skill"]

MAX_BYTES = 1_000_000
SKILL_FILE = "SKILL.md"

_OTHER_TOOLS_SKILLS = (".cursor/skills", ".devin/skills")


@dataclass(frozen=True)
class Document:
    """A memory or skill file, which may not exist yet."""

    kind: DocumentKind
    name: str
    """This is the name of the skill, or of the memory file."""
    path: Path
    text: str

    def is_same_file(self, other: "Document") -> bool:
        return self.path.resolve() == other.path.resolve()


@dataclass(frozen=True)
class Documents:
    memory: Document
    skill: Document

    def of_kind(self, kind: DocumentKind) -> Document:
        return self.memory if kind == "memory" else self.skill

    def with_text(self, kind: DocumentKind, text: str) -> "Documents":
        return replace(self, **{kind: replace(self.of_kind(kind), text=text)})


def read_documents(root: Path, settings: Settings, target_skill_path: str = "") -> Documents:
    return Documents(memory_document(root, settings), main_skill(root, settings, target_skill_path))


def memory_document(root: Path, settings: Settings) -> Document:
    names = profile(settings.agent.name).memory_files(root)
    name = next((name for name in names if (root / name).exists()), names[0])
    return _document("memory", name, root / name)


def unread_rules(root: Path, settings: Settings) -> dict[str, list[str]]:
    """Return the learned rules that the agent never sees, by the memory file that holds them."""

    def rules(name: str) -> list[str]:
        block = find_block(read_document(root / name) or "")
        return block.rules if block else []

    read = profile(settings.agent.name).memory_files(root)
    seen = {rule for name in read for rule in rules(name)}
    others = sorted({agent.memory_file for agent in cli_profiles()} - set(read))
    unread = {name: [rule for rule in rules(name) if rule not in seen] for name in others}
    return {name: its for name, its in unread.items() if its}


def main_skill(root: Path, settings: Settings, target_skill_path: str = "") -> Document:
    """Return the skill that the main pass edits.

    `target_skill_path` comes from a tasks file, so it is trusted less than a setting.
    """
    if settings.night.target_skill_path:
        path = _located(root, settings.night.target_skill_path)
    elif target_skill_path:
        path = _located(root, target_skill_path)
        allowed = [root, *_skill_roots(root, settings)]
        if path.name != SKILL_FILE or not any(_is_inside(path, folder) for folder in allowed):
            raise RefusedError(
                f'The tasks file\'s target_skill_path, "{one_line(target_skill_path)}", must be a '
                f"{SKILL_FILE} in the project or a skill folder. To edit another file, set "
                "target_skill_path under [night]."
            )
    else:
        folder = _skill_folder(profile(settings.agent.name))
        path = root / folder / _segment(settings.night.managed_skill_name) / SKILL_FILE
    return _document("skill", path.parent.name, path)


def find_skill(root: Path, settings: Settings, name: str) -> Document:
    """Return the existing skill of this name, and refuse unless there is exactly one."""
    found: dict[Path, Path] = {}
    for folder in _skill_roots(root, settings):
        path = folder / _segment(name) / SKILL_FILE
        if os.path.isfile(path):  # noqa: PTH113 (Path raises for a folder that cannot be read)
            if not _is_inside(path, folder):
                raise RefusedError(f"{path} is a link that leads out of {folder}.")
            found.setdefault(path.resolve(), path)
    if not found:
        raise RefusedError(f'No skill folder has a skill called "{name}".')
    if len(found) > 1:
        paths = listing([str(path) for path in found.values()])
        raise RefusedError(f'More than one skill is called "{name}": {paths}.')
    return _document("skill", name, *found.values())


def read_document(path: Path) -> str | None:
    """Return a file's text, or None if there is no file. Refuse one that is unsafe to edit."""
    try:
        path.stat()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError([Problem(path, 1, f"Cannot read the file: {error.strerror}.")]) from error
    text = read_text(path, max_bytes=MAX_BYTES)
    try:
        find_block(text)
    except BrokenBlockError as error:
        raise InputError([Problem(path, error.line, str(error))]) from error
    return text


def blank_text(kind: DocumentKind, name: str) -> str:
    """Return the text that a new memory or skill file starts from."""
    if kind == "memory":
        return ""
    is_plain = re.fullmatch(r"[A-Za-z][\w-]*", name)
    return (
        f"---\nname: {name if is_plain else json.dumps(name)}\n"
        "description: Rules learned from earlier work in this project. Use it for any task here.\n"
        "---\n"
    )


def portable_path(root: Path, path: Path) -> Path:
    """Return a path that still leads to the file after the project has moved."""
    return path.relative_to(root) if path.is_relative_to(root) else path


def _document(kind: DocumentKind, name: str, path: Path) -> Document:
    text = read_document(path)
    return Document(kind, name, path, blank_text(kind, name) if text is None else text)


def _skill_roots(root: Path, settings: Settings) -> list[Path]:
    agents = cli_profiles()
    in_project = {SHARED_SKILL_FOLDER, *_OTHER_TOOLS_SKILLS, *map(_skill_folder, agents)}
    return [
        *(root / folder for folder in sorted(in_project)),
        *(folder for agent in agents for folder in agent.user_skill_folders(os.environ)),
        *(_located(root, folder) for folder in settings.night.skill_roots),
    ]


def _skill_folder(agent: Profile) -> str:
    return SHARED_SKILL_FOLDER if agent.reads_shared_skills else agent.skill_folder


def _located(root: Path, written: str) -> Path:
    try:
        path = Path(os.path.normpath(root / Path(written).expanduser()))
        path.resolve()
    except (RuntimeError, ValueError) as error:
        raise RefusedError(f'"{one_line(written)}" is not a usable path.') from error
    return path


def _segment(name: str) -> str:
    if name in ("", ".", "..") or re.search(r"[/\\]", name) or not name.isprintable():
        raise RefusedError(f'"{one_line(name, 80)}" cannot name a skill: it must be one folder.')
    return name


def _is_inside(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())
