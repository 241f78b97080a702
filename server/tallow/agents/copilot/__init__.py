"""GitHub Copilot CLI."""

import os
from collections.abc import Mapping
from pathlib import Path

from tallow.agents import Profile


class _Copilot(Profile):
    name = "copilot"
    title = "Copilot CLI"
    npm_package = "@github/copilot"
    tried_versions = ("1.0.102",)
    reply_pattern = rb'"type": ?"assistant\.message"'
    key_advice = "Check COPILOT_GITHUB_TOKEN or COPILOT_PROVIDER_API_KEY, or run `copilot login`."
    project_files = (".github/copilot-instructions.md", ".github/skills")
    skill_folder = ".github/skills"
    login_variables = ("COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_*", "GH_TOKEN", "GITHUB_TOKEN")
    location_variables = ("COPILOT_HOME",)
    model_aliases: Mapping[str, str] = {"auto": ""}

    def is_the_one_on_path(self) -> bool:
        """Return whether it has been run here, since other programs are called `copilot` too."""
        return (copilot_dir(os.environ) / "config.json").exists()


PROFILE = _Copilot()


def copilot_dir(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("COPILOT_HOME") or Path.home() / ".copilot")
