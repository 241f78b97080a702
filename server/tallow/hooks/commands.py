"""The shell commands that are written into the agents' settings, and how to know them again."""

import json
import os
import shlex
import sys
from pathlib import Path

from tallow.agents.hooking import MODULE, NOT_RUNNING, stop_or_tell
from tallow.system.places import data_dir

STATUS_LINE = "-EP -m tallow statusline"


def call_command(agent: str) -> str:
    """Return the command that asks Tallow. With -EP, no module of the project's is imported."""
    return f"{_python()} -EP -m {MODULE} {agent}"


def hook_command(agent: str, *, is_for_prompts: bool) -> str:
    """Return a command that exits 0 even once Tallow is gone, since some codes block an agent."""
    notice = shlex.quote(json.dumps(stop_or_tell(NOT_RUNNING, stop=False)))
    return f"{call_command(agent)} 2>/dev/null || {f'echo {notice}' if is_for_prompts else 'true'}"


def is_ours(command: object) -> bool:
    return isinstance(command, str) and f" -m {MODULE} " in command


def status_line_command(wrapped: str) -> str:
    """Return the command of the status line. Once Tallow is gone, it shows the user's alone."""
    if not wrapped:
        return f"{_python()} {STATUS_LINE}"
    theirs = shlex.quote(wrapped)
    return f"{_python()} {STATUS_LINE} --wrap {theirs} 2>/dev/null || eval {theirs}"


def wrapped_by(command: object) -> str | None:
    """Return the command that our status line wraps, "" for none, or None if it is not ours."""
    if not isinstance(command, str) or f" {STATUS_LINE}" not in command:
        return None
    try:
        words = shlex.split(command)
        return words[words.index("--wrap") + 1] if "--wrap" in words else ""
    except (ValueError, IndexError):
        return None


def _python() -> str:
    """Return this Python, after a chosen data directory, which an agent's variables may lack."""
    # One environment gives one command, whether it was started as python or as python3.
    plain = Path(sys.executable).with_name("python")
    is_same = sys.prefix != sys.base_prefix and plain.exists()
    python = shlex.quote(str(plain) if is_same else sys.executable)
    if os.environ.get("TALLOW_DATA_DIR"):
        return f"TALLOW_DATA_DIR={shlex.quote(str(data_dir()))} {python}"
    return python
