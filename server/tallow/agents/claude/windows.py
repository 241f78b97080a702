"""The subscription's windows in a `rate_limit_event`."""

import time
from collections.abc import Iterator

from tallow.budget.windows import WindowUse

_MINUTES = {"five_hour": 300, "seven_day": 10_080}


def windows_in(unified_windows: object) -> Iterator[WindowUse]:
    """Yield the windows that can be read. The event gives each one's use as a fraction."""
    if not isinstance(unified_windows, dict):
        return
    for name, minutes in _MINUTES.items():
        match unified_windows.get(name):
            case {"utilization": int() | float() as used, "resetsAt": int() | float() as resets_at}:
                yield WindowUse(minutes, round(used * 100, 4), resets_at, time.time())
