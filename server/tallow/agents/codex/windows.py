"""The subscription's windows in a rollout's `token_count` events."""

from collections.abc import Sequence

import msgspec

from tallow.agents.codex.rollout import Record, Thread
from tallow.agents.records import UNREADABLE, instant
from tallow.budget.windows import WindowUse

_PLANS_OWN = "codex"


class _Window(msgspec.Struct):
    used_percent: float
    window_minutes: int | None = None
    resets_at: float | None = None


class _Limits(msgspec.Struct):
    limit_id: str | None = None
    primary: _Window | None = None
    secondary: _Window | None = None


_LIMITS = msgspec.json.Decoder(_Limits | None)


def windows_in(records: Sequence[Record], thread: Thread) -> list[WindowUse]:
    """Return the last reading of each window. Its length names it, since either may be first."""
    latest: dict[tuple[str, int], tuple[float, float, str | None]] = {}
    for record in records:
        if not record.payload.rate_limits:
            continue
        try:
            limits = _LIMITS.decode(record.payload.rate_limits) or _Limits()
        except UNREADABLE:
            continue
        for window in (limits.primary, limits.secondary):
            if window and window.window_minutes and window.resets_at:
                key = limits.limit_id or _PLANS_OWN, window.window_minutes
                latest[key] = window.used_percent, window.resets_at, record.timestamp
    # A fork copies its parent's events, and may give them a new time.
    is_dated = not thread.ancestor
    return [
        WindowUse(minutes, percent, resets_at, seen_at, name * (name != _PLANS_OWN), is_dated)
        for (name, minutes), (percent, resets_at, timestamp) in latest.items()
        if (seen_at := instant(timestamp))
    ]
