"""Keep a file for each session that has called a hook, which shows the agents that skip them.

Its time is that of the last call. It is empty unless that call failed.
"""

# ruff: noqa: PTH103, PTH108, PTH110, PTH118, PTH123

import os
import time

from tallow.system.places import data_dir

KEPT_SECONDS = 7 * 24 * 3600
_MOST_CHARS = 400


def note(agent: str, session_id: str, *, failure: str = "") -> None:
    """Record a call. A full disk must not keep the budget from being checked."""
    path = os.path.join(_folder(agent), _file_name(session_id))
    try:
        if not os.path.exists(path):
            os.makedirs(data_dir(), 0o700, exist_ok=True)
            os.makedirs(_folder(agent), exist_ok=True)
            _forget_old_calls(agent)
        with open(path, "wb") as file:
            file.write(failure[:_MOST_CHARS].encode(errors="replace"))
    except OSError:
        pass


def has_called(agent: str, session_id: str) -> bool:
    return os.path.exists(os.path.join(_folder(agent), _file_name(session_id)))


def latest(agent: str) -> tuple[float | None, str]:
    """Return the time of the agent's last call, and why it failed if it did."""
    try:
        at, path = max(_calls(agent))
        with open(path, "rb") as file:
            return at, file.read().decode(errors="replace")
    except (OSError, ValueError):
        return None, ""


def _forget_old_calls(agent: str) -> None:
    try:
        for at, path in _calls(agent):
            if at < time.time() - KEPT_SECONDS:
                os.unlink(path)
    except FileNotFoundError:
        pass  # Another hook is doing the same.


def _calls(agent: str) -> list[tuple[float, str]]:
    return [(entry.stat().st_mtime, entry.path) for entry in os.scandir(_folder(agent))]


def _folder(agent: str) -> str:
    return os.path.join(data_dir(), "hooks", "calls", _file_name(agent))


def _file_name(text: str) -> str:
    return "".join(each if each.isalnum() else "-" for each in text[:60]) or "-"
