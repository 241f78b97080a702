"""Telling a person when a provider's limit lifts."""

from datetime import UTC, datetime


def come_back_at(timestamp: float) -> str:
    return f"The limit resets at {local_time(timestamp)}; resume after that."


def local_time(timestamp: float, layout: str = "%Y-%m-%d %H:%M %Z") -> str:
    """Return the moment as text. It came from a provider, so it may be in no calendar."""
    try:
        return datetime.fromtimestamp(timestamp, UTC).astimezone().strftime(layout)
    except (OverflowError, ValueError, OSError):
        return "an unknown time"
