"""Claude Code's own sandbox: how to turn it on, and whether it can work here."""

import json
import shutil
import stat
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tallow.system import posix

SANDBOX = {
    "enabled": True,
    "failIfUnavailable": True,
    "autoAllowBashIfSandboxed": True,
    "allowUnsandboxedCommands": False,
}
LINUX_PACKAGES = {"bwrap": "bubblewrap", "socat": "socat"}
TRIAL = ("bwrap", "--unshare-net", "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc")
MOUNT_POINTS = (".*", ".claude/*", ".git/config.lock")
OR_GO_WITHOUT = "or set sandbox = false under [agent] in tallow.toml to run its shell unconfined."


def arguments(variables: Mapping[str, str]) -> tuple[str, str]:
    return "--settings", json.dumps(settings(variables))


def settings(variables: Mapping[str, str]) -> dict[str, Any]:
    """Return the settings that turn the sandbox on, for a session with these variables.

    The Read tool is allowed the sandbox's temporary folder, which its shell can already read.
    Otherwise the model cannot read a diff that it has just written there.
    """
    bases = {variables.get("CLAUDE_CODE_TMPDIR"), variables.get("TMPDIR"), "/tmp"}
    folders = {Path(base, f"claude-{posix.user_id()}") for base in bases if base}
    folders |= {folder.resolve() for folder in folders}
    rules = [f"Read(/{folder}/**)" for folder in sorted(folders)]
    return {"sandbox": dict(SANDBOX), "permissions": {"allow": rules}}


def why_unavailable(args: tuple[str, ...]) -> str | None:
    if any(argument.partition("=")[0] == "--settings" for argument in args):
        return (
            "--settings in the agent's args would replace the settings that sandbox Claude Code. "
            f"Move yours to .claude/settings.json, {OR_GO_WITHOUT}"
        )
    if sys.platform != "linux":
        return None
    if missing := [package for tool, package in LINUX_PACKAGES.items() if not shutil.which(tool)]:
        return (
            f"Claude Code's sandbox needs {' and '.join(missing)}. Install what is missing "
            f"(on Debian or Ubuntu: apt install {' '.join(missing)}), {OR_GO_WITHOUT}"
        )
    # Claude Code checks only that bwrap exists, and would spend a session on failing commands.
    trial = subprocess.run(
        [*TRIAL, posix.SHELL, "-c", ":"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    if trial.returncode:
        return (
            f"Claude Code's sandbox cannot start here ({trial.stderr.strip()}). "
            f"Allow bubblewrap to create user namespaces, {OR_GO_WITHOUT}"
        )
    return None


def mount_points(workdir: Path, since: float = 0) -> list[Path]:
    """Return the empty files that stand in for .bashrc and the like while a command runs.

    Claude Code leaves them for good if it is killed, and they would be committed as its work.
    """
    found = []
    for path in (path for pattern in MOUNT_POINTS for path in workdir.glob(pattern)):
        with suppress(FileNotFoundError):
            status = path.lstat()
            is_stand_in = status.st_mode == stat.S_IFREG | 0o444 and status.st_size == 0
            if is_stand_in and status.st_mtime >= since:
                found.append(path)
    return found
