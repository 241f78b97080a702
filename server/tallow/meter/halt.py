"""Ending a run before its work is done."""

from tallow.store import runs
from tallow.store.database import Store
from tallow.store.runs import State

STOP_REASON = "Its work is kept."


class Halt(Exception):
    """The run ends here, and can be resumed. All that it did is already in the store."""

    def __init__(self, state: State, reason: str) -> None:
        super().__init__(reason)
        self.state = state
        self.reason = reason


def pause(reason: str) -> Halt:
    return Halt(State.PAUSED, reason)


def due_halt(store: Store, run_id: str) -> Halt | None:
    if runs.stop_requested(store, run_id):
        return Halt(State.STOPPED, STOP_REASON)
    return None


def halt_if_due(store: Store, run_id: str) -> None:
    if halt := due_halt(store, run_id):
        raise halt
