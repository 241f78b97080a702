"""The real agent CLIs, set up so that they can reach nothing but a scripted provider."""

import shutil
import socket
from pathlib import Path

CLI_DIR = Path(__file__).parents[1] / "e2e" / "agents" / "node_modules" / ".bin"


def claude_environment(home: Path, provider_url: str) -> dict[str, str]:
    """A whole environment for Claude Code, or for a process that will start it."""
    assert (CLI_DIR / "claude").exists(), "Run `npm ci` in tests/e2e/agents, or use `make e2e`."
    interfaces = {name for _, name in socket.if_nameindex()}
    assert not any(name.startswith(("eth", "en", "wl")) for name in interfaces), (
        "Agent CLIs run only in a network namespace with loopback alone. Use `make e2e`."
    )
    tools = [shutil.which(name) for name in ("node", "git", "bwrap", "socat")]
    folders = [CLI_DIR, *(Path(tool).parent for tool in tools if tool), "/usr/bin", "/bin"]
    return {
        "HOME": str(home),
        "PATH": ":".join(dict.fromkeys(map(str, folders))),
        "LANG": "C.UTF-8",
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": provider_url,
        "DISABLE_TELEMETRY": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_AUTOUPDATER": "1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
