"""A home for one Gemini CLI completion. It has no switch for its chat log or its memory files."""

import json
from pathlib import Path

from tallow.agents.adapter import Launch
from tallow.agents.contract import SessionSpec
from tallow.transcripts.gemini import gemini_dir

ARGUMENTS = ("--extensions", "none", "--allowed-mcp-server-names", "none")
SETTINGS = {
    "tools": {"core": []},
    "skills": {"enabled": False},
    "hooksConfig": {"enabled": False},
    "context": {"includeDirectoryTree": False},
    "experimental": {"enableAgents": False},
}
LOGIN_FILES = (
    "settings.json",
    ".env",
    "oauth_creds.json",
    "gemini-credentials.json",
    "google_accounts.json",
    "installation_id",
)


def prepare(launch: Launch, system: str) -> tuple[Path, dict[str, str]]:
    """The folder to run in, and the variables to run with."""
    system_file, workdir = launch.prepare_one_shot(system)
    (workdir / ".gemini").mkdir(exist_ok=True)
    (workdir / ".gemini/settings.json").write_text(json.dumps(SETTINGS))
    private = private_dir(launch.spec)
    private.mkdir(parents=True, exist_ok=True)
    users = launch.spec.workdir.absolute() / gemini_dir(launch.spec.whole_environment)
    for name in LOGIN_FILES:
        if (users / name).exists() and not (private / name).exists():
            (private / name).symlink_to(users / name)
    return workdir, {
        "GEMINI_CLI_HOME": str(private.parent),
        "GEMINI_SYSTEM_MD": str(system_file),
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }


def private_dir(spec: SessionSpec) -> Path:
    return spec.folder.absolute() / "home" / ".gemini"
