"""A subscription's windows, such as its week, whose use is a percentage that a provider reports."""

from typing import NamedTuple

_NAMES = {300: "five hours", 10_080: "week"}


class WindowUse(NamedTuple):
    """What an agent said of one window."""

    minutes: int
    percent: float
    resets_at: float
    seen_at: float
    limit_id: str = ""
    """Which of the plan's limits it is, such as one model's. The plan's own has no id."""
    is_dated: bool = True
    """False if it may be a copy of an older reading."""


class Login(NamedTuple):
    """Whose subscription a window belongs to."""

    agent: str
    name: str = ""
    """Empty for the agent's usual login."""


def window_name(minutes: int) -> str:
    return _NAMES.get(minutes, f"{minutes / 60:.3g} hours")
