"""Gemini CLI."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from tallow.agents import SHARED_MEMORY_FILE, Profile

_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.S)


class _Gemini(Profile):
    name = "gemini"
    title = "Gemini CLI"
    npm_package = "@google/gemini-cli"
    tried_versions = ("0.72.0",)
    reply_pattern = rb'"type": ?"gemini"'
    has_hooks = True
    key_advice = "Check GEMINI_API_KEY, or run `gemini` and log in."
    project_files = (".gemini", "GEMINI.md")
    memory_file = "GEMINI.md"
    skill_folder = ".gemini/skills"
    login_variables = ("GEMINI_API_KEY", "GOOGLE_*")
    location_variables = ("GEMINI_CLI_HOME",)
    model_aliases = dict.fromkeys(("auto", "pro", "flash", "flash-lite"), "")

    def memory_files(self, root: Path) -> Sequence[str]:
        """Return the files that `context.fileName` adds, and GEMINI.md, which it always reads."""
        added = _added_memory_files(root / ".gemini") or _added_memory_files(gemini_dir(os.environ))
        # Earlier releases kept their rules in AGENTS.md, so that stays first wherever it is read.
        return sorted([*added, self.memory_file], key=lambda name: name != SHARED_MEMORY_FILE)

    def memory_files_read(self, root: Path, exists: Callable[[str], bool]) -> Sequence[str]:
        return self.memory_files(root)


PROFILE = _Gemini()


def gemini_dir(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"


def _added_memory_files(folder: Path) -> list[str]:
    """Return the Markdown files at a project's root that the folder's settings.json names."""
    try:
        text = (folder / "settings.json").read_text(encoding="utf-8")
        named = json.loads(_STRING_OR_COMMENT.sub(r"\1", text))["context"]["fileName"]
    except (OSError, ValueError, LookupError, TypeError):
        return []
    names = map(str, named if isinstance(named, list) else [named])
    return [name for name in names if re.fullmatch(r"[\w .-]+\.md", name)]
