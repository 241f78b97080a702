"""Telling a person when a provider's limit lifts."""

from tallow.system.text import local_time


def come_back_at(timestamp: float) -> str:
    return f"The limit resets at {local_time(timestamp)}; resume after that."
