"""How a wait for a usage limit is worded, in the terminal and the editor alike."""

import time

from tallow.meter.usage_limits import Wait
from tallow.system.text import listing, local_time, one_line

_DAY_SECONDS = 86_400


def short_wait(wait: Wait) -> str:
    is_near = wait.until - time.time() < _DAY_SECONDS
    return f"waiting until {local_time(wait.until, '%H:%M' if is_near else '%b %d, %H:%M')}"


def describe_wait(wait: Wait) -> str:
    verb = "waits" if len(wait.stories) == 1 else "wait"
    return (
        f"{one_line(listing(wait.stories, 3))} {verb} for a usage limit to reset. "
        f"The run goes on by itself at {local_time(wait.until)}."
    )
