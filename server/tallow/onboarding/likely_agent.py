"""Guess which coding agent a project is worked on with."""

import shutil
from pathlib import Path

_OWN_FILES = {
    "claude": (".claude", "CLAUDE.md"),
    "codex": (".codex",),
    "opencode": (".opencode", "opencode.json", "opencode.jsonc"),
    "gemini": (".gemini", "GEMINI.md"),
}
_READERS_OF_AGENTS_MD = ("codex", "opencode")
AGENTS = tuple(_OWN_FILES)


def likely_agent(root: Path) -> str | None:
    """Of those on PATH, the first whose files the project has."""

    def signs(name: str) -> tuple[bool, bool]:
        return (
            any((root / file).exists() for file in _OWN_FILES[name]),
            name in _READERS_OF_AGENTS_MD and (root / "AGENTS.md").exists(),
        )

    return max(filter(shutil.which, AGENTS), key=signs, default=None)
