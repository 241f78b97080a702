"""Keep a trial's session of Claude Code to its own checkout and that checkout's instructions."""

import json
from pathlib import Path
from typing import Any

from tallow.agents.claude import claude_dir, sandbox
from tallow.agents.contract import Seclusion, SessionSpec

# Without the user's settings, their CLAUDE.md, skills, hooks and MCP servers are left out too.
_PROJECT_ONLY = ("--setting-sources", "project")
_MEMORY_FILES = (
    "CLAUDE.md",
    "CLAUDE.local.md",
    "AGENTS.md",
    ".claude/CLAUDE.md",
    ".claude/rules/**",
)
_KEPT_SETTINGS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "model", "effortLevel")
# These hold what earlier sessions wrote, which may be the answer.
_HISTORY = ("projects", "file-history")


def arguments(spec: SessionSpec, seclusion: Seclusion) -> tuple[str, ...]:
    """Return the arguments of a secluded session, which take the place of the sandbox's own."""
    workdir, home = spec.workdir.resolve(), claude_dir(spec.whole_environment)
    settings = sandbox.settings(spec.whole_environment) if spec.agent.sandbox else {}
    users = _users_settings(spec)
    settings |= {name: users[name] for name in _KEPT_SETTINGS if name in users}
    above = [folder / name for folder in workdir.parents for name in _MEMORY_FILES]
    settings["claudeMdExcludes"] = [*map(str, (*above, home / "CLAUDE.md", home / "rules/**"))]

    hidden = seclusion.hidden
    # A rule that denies has no exceptions, so none may cover what is shown. The file tools are
    # refused all else outside the checkout anyway, as nobody is there to allow them.
    whole = (path for path in hidden if not any(s.is_relative_to(path) for s in seclusion.shown))
    apart = [f"Read(/{path}/**)" for path in whole]
    settings.setdefault("permissions", {})["deny"] = ["WebFetch", "WebSearch", *apart]
    if spec.agent.sandbox:
        denied = [*map(str, (*hidden, *(home / name for name in _HISTORY)))]
        settings["sandbox"] |= {
            "filesystem": {"denyRead": denied, "allowRead": [*map(str, seclusion.shown)]},
            "network": {"deniedDomains": ["*"]},
        }
    return *_PROJECT_ONLY, "--settings", json.dumps(settings)


def variables(spec: SessionSpec) -> dict[str, str]:
    """Return a secluded session's variables, with those in the user's settings, for its login."""
    users = _users_settings(spec).get("env")
    kept = {name: str(value) for name, value in users.items()} if isinstance(users, dict) else {}
    return kept | {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}


def _users_settings(spec: SessionSpec) -> dict[str, Any]:
    path: Path = claude_dir(spec.whole_environment) / "settings.json"
    try:
        settings = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return settings if isinstance(settings, dict) else {}
