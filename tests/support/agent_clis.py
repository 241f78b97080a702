"""The real agent CLIs, set up so that they can reach nothing but a scripted provider."""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

CLI_DIR = Path(__file__).parents[1] / "e2e" / "agents" / "node_modules" / ".bin"
OLDER_CODEX = CLI_DIR.with_name("codex-0.144") / "bin/codex.js"


AGENTS = {
    "claude": {"name": "claude"},
    "codex": {"name": "codex"},
    "opencode": {"name": "opencode", "model": "anthropic/claude-sonnet-4-6", "sandbox": False},
    "gemini": {"name": "gemini", "model": "gemini-3.1-pro-preview", "sandbox": False},
    "copilot": {"name": "copilot", "model": "claude-sonnet-4-6", "sandbox": False},
    "pi": {"name": "pi", "model": "scripted/claude-sonnet-4-6", "sandbox": False},
}
"""The [agent] table that each one needs."""

# The command, and then what resumes and what forks a session. Two of them cannot fork.
BY_HAND = {
    "claude": ("claude -p", "--resume {}", "--resume {} --fork-session"),
    "codex": ("codex exec", "resume {} -", "fork {} -"),
    "opencode": ("opencode run --title t -m {model}", "-s {}", "-s {} --fork"),
    "gemini": ("gemini --skip-trust -m {model}", "-r {}"),
    "copilot": ("copilot --no-auto-update --allow-all --model {model}", "--resume {}"),
    "pi": ("pi -p --model {model}", "--session {}", "--fork {}"),
}
SUBTASK = "This was asked of a subagent."
SUBAGENT_CALLS = {
    "claude": {"name": "Agent", "input": {"description": "Write it", "prompt": SUBTASK}},
    "codex": {
        "name": "spawn_agent",
        "namespace": "collaboration",
        "input": {"task_name": "write", "message": SUBTASK, "fork_turns": "none"},
    },
    "opencode": {
        "name": "task",
        "input": {"description": "Write it", "prompt": SUBTASK, "subagent_type": "general"},
    },
    "gemini": {"name": "invoke_agent", "input": {"agent_name": "generalist", "prompt": SUBTASK}},
    "copilot": {
        "name": "task",
        "input": {
            "name": "write",
            "description": "Write it",
            "prompt": SUBTASK,
            "agent_type": "general-purpose",
        },
    },
}
"""How each agent starts a subagent. Pi has none."""


def agent_environment(name: str, home: Path, provider_url: str) -> dict[str, str]:
    """A whole environment for the agent, or for a process that will start it."""
    assert (CLI_DIR / name).exists(), "Run `npm ci` in tests/e2e/agents, or use `make e2e`."
    interfaces = {name for _, name in socket.if_nameindex()}
    assert not any(name.startswith(("eth", "en", "wl")) for name in interfaces), (
        "Agent CLIs run only in a network namespace with loopback alone. Use `make e2e`."
    )
    node = os.environ.get("AGENT_NODE") or "node"
    tools = [shutil.which(name) for name in (node, "git", "bwrap", "socat")]
    folders = [CLI_DIR, *(Path(tool).parent for tool in tools if tool), "/usr/bin", "/bin"]
    return {
        "HOME": str(home),
        "PATH": ":".join(dict.fromkeys(map(str, folders))),
        "LANG": "C.UTF-8",
        **_SET_UPS[name](home, provider_url),
    }


def claude_environment(home: Path, provider_url: str) -> dict[str, str]:
    return agent_environment("claude", home, provider_url)


def by_hand(name, request, cwd, env, sequel=""):
    command = f"{BY_HAND[name][0].format_map(AGENTS[name])} {sequel}".split()
    subprocess.run(command, input=request.encode(), cwd=cwd, env=env, check=True, timeout=300)


def subagents_ending(name):
    if name == "gemini":
        return {"tool": {"name": "complete_task", "input": {"result": {"response": "Done."}}}}
    return {"text": "Done."}


def replace_environment(monkeypatch, environment):
    for name in os.environ.keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)


def _claude(home, provider_url):
    return {
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": provider_url,
        "DISABLE_TELEMETRY": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_AUTOUPDATER": "1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


def _codex(home, provider_url):
    # The built-in provider would spend seconds on WebSockets, and scratch folders are in /tmp.
    config = f"""
        model_provider = "scripted"
        check_for_update_on_startup = false
        analytics.enabled = false
        sandbox_workspace_write.exclude_slash_tmp = true
        [model_providers.scripted]
        name = "scripted"
        base_url = "{provider_url}/v1"
        env_key = "CODEX_API_KEY"
        wire_api = "responses"
    """
    (home / "codex home").mkdir(exist_ok=True)
    (home / "codex home/config.toml").write_text(config)
    return {"CODEX_HOME": str(home / "codex home"), "CODEX_API_KEY": "dummy"}


def _opencode(home, provider_url):
    options = {"baseURL": f"{provider_url}/v1", "apiKey": "dummy"}
    config = {"share": "disabled", "provider": {"anthropic": {"options": options}}}
    (home / "opencode.json").write_text(json.dumps(config))
    return {
        "XDG_DATA_HOME": str(home / "data #1"),
        "OPENCODE_CONFIG": str(home / "opencode.json"),
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    }


def _gemini(home, provider_url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    folder = home / "gemini [home]/.gemini"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "settings.json").write_text(json.dumps(settings))
    return {
        "GEMINI_CLI_HOME": str(folder.parent),
        "GEMINI_API_KEY": "dummy",
        "GOOGLE_GEMINI_BASE_URL": provider_url,
    }


def _copilot(home, provider_url):
    return {
        "COPILOT_HOME": str(home / "copilot home"),
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": provider_url,
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_PROVIDER_API_KEY": "dummy",
    }


def _pi(home, provider_url):
    provider = {"baseUrl": provider_url, "api": "anthropic-messages", "apiKey": "dummy"}
    provider["models"] = [{"id": "claude-sonnet-4-6"}]
    folder = home / "pi [home]"
    folder.mkdir(exist_ok=True)
    (folder / "models.json").write_text(json.dumps({"providers": {"scripted": provider}}))
    (folder / "settings.json").write_text(json.dumps({"retry": {"baseDelayMs": 100}}))
    return {"PI_CODING_AGENT_DIR": str(folder), "PI_OFFLINE": "1", "PI_TELEMETRY": "0"}


_SET_UPS = {
    "claude": _claude,
    "codex": _codex,
    "opencode": _opencode,
    "gemini": _gemini,
    "copilot": _copilot,
    "pi": _pi,
}
