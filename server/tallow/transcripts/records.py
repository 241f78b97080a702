"""What the agents' records have in common."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Origin:
    """Whose a log file is. A subagent's file names the session that it worked for."""

    session_id: str
    cwd: str


def instant(timestamp: str | None) -> float | None:
    try:
        return datetime.fromisoformat(timestamp or "").timestamp()
    except ValueError:
        return None
