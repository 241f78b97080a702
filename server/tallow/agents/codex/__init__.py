"""Codex."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from tallow.agents import Profile


class _Codex(Profile):
    name = "codex"
    title = "Codex"
    npm_package = "@openai/codex"
    tried_versions = ("0.144.0", "0.177.3")
    reply_pattern = rb'"role": ?"assistant"|"type": ?"\w+_call"'
    has_sandbox = True
    reports_windows = True
    has_hooks = True
    key_advice = "Check CODEX_API_KEY, or run `codex login`."
    project_files = (".codex",)
    skill_folder = ".codex/skills"
    names_model_in_answers = False
    login_variables = ("CODEX_API_KEY", "OPENAI_*")
    login_check = ("login", "status")
    keys_unseen_by_login_check = ("CODEX_API_KEY",)
    location_variables = ("CODEX_HOME",)

    def memory_files_read(self, root: Path, exists: Callable[[str], bool]) -> Sequence[str]:
        return [self.memory_file]


PROFILE = _Codex()


def codex_dir(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("CODEX_HOME") or Path.home() / ".codex")
