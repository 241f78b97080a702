"""Gemini CLI."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from tallow.agents import SHARED_MEMORY_FILE, Profile


class _Gemini(Profile):
    name = "gemini"
    title = "Gemini CLI"
    npm_package = "@google/gemini-cli"
    key_advice = "Check GEMINI_API_KEY, or run `gemini` and log in."
    project_files = (".gemini", "GEMINI.md")
    memory_file = "GEMINI.md"
    skill_folder = ".gemini/skills"
    location_variables = ("GEMINI_CLI_HOME",)

    def memory_files(self, root: Path) -> Sequence[str]:
        return SHARED_MEMORY_FILE, "CLAUDE.md"


PROFILE = _Gemini()


def gemini_dir(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"
