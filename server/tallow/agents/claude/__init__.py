"""Claude Code."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from tallow.agents import SHARED_MEMORY_FILE, Profile


class _Claude(Profile):
    name = "claude"
    title = "Claude Code"
    npm_package = "@anthropic-ai/claude-code"
    tried_versions = ("2.1.358",)
    reply_pattern = rb'(?m)^(?!.*<synthetic>).*"type": ?"assistant"'
    has_sandbox = True
    sandbox_hides_files = True
    reports_windows = True
    has_hooks = True
    key_advice = "Check ANTHROPIC_API_KEY, or run `claude` and log in."
    project_files = (".claude", "CLAUDE.md")
    memory_file = "CLAUDE.md"
    skill_folder = ".claude/skills"
    reads_shared_skills = False
    location_variables = ("CLAUDE_CONFIG_DIR",)
    login_variables = ("ANTHROPIC_*", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_*")
    login_check = ("auth", "status")
    model_aliases: Mapping[str, str] = {
        **dict.fromkeys(("", "default", "opus"), "claude-opus-5-6"),
        **dict.fromkeys(("sonnet", "opusplan"), "claude-sonnet-5-6"),
        "haiku": "claude-haiku-5-5",
        "fable": "claude-fable-5-2",
        "best": "",
    }

    def model_behind(self, name: str | None) -> str:
        return super().model_behind(name and name.removesuffix("[1m]"))

    def memory_files(self, root: Path) -> Sequence[str]:
        return self.memory_file, SHARED_MEMORY_FILE

    def user_skill_folders(self, environment: Mapping[str, str]) -> list[Path]:
        home = claude_dir(environment)
        return [home / "skills", *map(_newest_skills, sorted(home.glob("plugins/cache/*/*")))]


PROFILE = _Claude()


def claude_dir(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def _newest_skills(plugin: Path) -> Path:
    def version(skills: Path) -> tuple[list[int], bool, str]:
        release, _, prerelease = skills.parent.name.partition("-")
        return [int(part) for part in re.findall(r"\d+", release)], not prerelease, prerelease

    return max(plugin.glob("*/skills"), key=version, default=plugin / "skills")
