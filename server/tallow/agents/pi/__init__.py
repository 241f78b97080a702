"""Pi."""

import os
from collections.abc import Mapping
from pathlib import Path

from tallow.agents import Profile


class _Pi(Profile):
    name = "pi"
    title = "Pi"
    npm_package = "@earendil-works/pi-coding-agent"
    tried_versions = ("1.11.0",)
    reply_pattern = rb'"stopReason": ?"(?:stop|toolUse)"'
    key_advice = "Check the provider's key, or run `pi auth login`."
    project_files = (".pi",)
    skill_folder = ".pi/skills"
    reports_cost = True
    location_variables = ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR")

    def is_the_one_on_path(self) -> bool:
        """Return whether it has been run here, since other programs are called `pi` too."""
        return pi_dir(os.environ).is_dir()


PROFILE = _Pi()


def pi_dir(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser()
