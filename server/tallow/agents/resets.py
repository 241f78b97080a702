"""Telling a person when a provider's limit lifts."""

from datetime import UTC, datetime


def come_back_at(timestamp: float) -> str:
    try:
        moment = datetime.fromtimestamp(timestamp, UTC).astimezone()
    except (OverflowError, ValueError, OSError):
        return "Resume when the limit has reset."
    return f"The limit resets at {moment:%Y-%m-%d %H:%M %Z}; resume after that."
