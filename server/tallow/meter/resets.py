"""Decide whether a run waits for a usage limit or a subscription's window to reset."""

import time

from tallow.meter.halt import Halt, pause
from tallow.meter.in_force import settings_in_force
from tallow.store import runs
from tallow.store.database import Store
from tallow.store.runs import State
from tallow.system.text import local_time

POLL_SECONDS = 0.25
WAIT_TITLE = "waiting for the usage limit"


def instead_of_waiting(store: Store, run_id: str, cause: str, until: float) -> Halt | None:
    """Return how the run ends, unless it may wait so long."""
    limits = settings_in_force(store, run_id).limits
    if not limits.resume_at_reset:
        return pause(f"{cause} With resume_at_reset = true, a run waits for it.")
    if 0 < limits.max_reset_wait_min * 60 < until - time.time():
        return pause(
            f"{cause} That is a longer wait than max_reset_wait_min "
            f"({limits.max_reset_wait_min:g})."
        )
    if (end := runs.get(store, run_id).options.until) and end <= until:
        return Halt(State.STOPPED, f"{cause} That is after --until {local_time(end, '%H:%M')}.")
    return None


def wait_message(cause: str, until: float) -> str:
    said = cause.partition("\n")[0]
    return f"The run goes on by itself at {local_time(until)}. {said}"
