"""Ending a run before its work is done."""

from tallow.meter.dollar_caps import dollar_stop
from tallow.meter.hard_caps import reached_hard_cap
from tallow.meter.in_force import settings_in_force
from tallow.store import runs
from tallow.store.database import Store
from tallow.store.runs import State
from tallow.system.places import full_disk

STOP_REASON = "Its work is kept."


class Halt(Exception):
    """The run ends here, and can be resumed. All that it did is already in the store."""

    def __init__(self, state: State, reason: str) -> None:
        super().__init__(reason)
        self.state = state
        self.reason = reason


def pause(reason: str) -> Halt:
    return Halt(State.PAUSED, reason)


def due_halt(store: Store, run_id: str, *, spending: bool = False) -> Halt | None:
    """A hard cap halts only what spends, so work that is paid for still gets committed."""
    if runs.stop_requested(store, run_id):
        return Halt(State.STOPPED, STOP_REASON)
    store.require_in_place()
    if not spending:
        return None
    # An agent whose log cannot be written spends unseen.
    if full := full_disk(store.directory):
        return pause(full)
    settings = settings_in_force(store, run_id)
    if reached := reached_hard_cap(store, run_id, settings.limits):
        return pause(f"{reached} Its work is kept; `tallow resume --budget TOKENS` goes on.")
    return pause(stop) if (stop := dollar_stop(store, run_id, settings)) else None


def halt_if_due(store: Store, run_id: str, *, spending: bool = False) -> None:
    if halt := due_halt(store, run_id, spending=spending):
        raise halt
