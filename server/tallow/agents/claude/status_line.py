"""What Claude Code gives the command of its status line."""

import json
import time
from typing import Any, NamedTuple

from tallow.agents.claude import PROFILE
from tallow.budget.windows import WindowUse

_WINDOW_MINUTES = {"five_hour": 300, "seven_day": 10_080}


class StatusInput(NamedTuple):
    """Whatever is missing or of the wrong type is empty."""

    agent: str
    session_id: str
    transcript: str
    cwd: str
    windows: list[WindowUse]


def read_status_input(given: bytes) -> StatusInput:
    try:
        document = json.loads(given)
    except (ValueError, RecursionError):
        document = None
    windows = []
    for name, minutes in _WINDOW_MINUTES.items():
        use = _member(_member(document, "rate_limits", dict), name, dict)
        percent, resets_at = (_member(use, n, int, float) for n in ("used_percentage", "resets_at"))
        if percent is not None and resets_at is not None:
            # An idle session goes on giving the figures of its last reply.
            windows.append(WindowUse(minutes, percent, resets_at, time.time(), is_dated=False))
    names = "session_id", "transcript_path", "cwd"
    session_id, transcript, cwd = (_member(document, name, str) or "" for name in names)
    return StatusInput(PROFILE.name, session_id, transcript, cwd, windows)


def _member(document: object, name: str, *kinds: type) -> Any:
    value = document.get(name) if isinstance(document, dict) else None
    return value if type(value) in kinds else None
