"""End a run before its work is done: on request, or at a hard cap."""

import time

from tallow.config.models import Settings
from tallow.meter.in_force import settings_in_force
from tallow.meter.prices import UNNAMED_MODEL
from tallow.meter.readings import has_a_dollar_cap, reached_hard_cap, run_cost
from tallow.meter.uncounted import uncounted_stop
from tallow.meter.window_caps import unreported_stop
from tallow.store import runs
from tallow.store.database import Store
from tallow.store.runs import STOP_REASON, State
from tallow.system.places import full_disk
from tallow.system.text import local_time


class Halt(Exception):
    """The run ends here, and can be resumed. All that it did is already in the store."""

    def __init__(self, state: State, reason: str) -> None:
        super().__init__(reason)
        self.state = state
        self.reason = reason

    def adding(self, advice: str) -> "Halt":
        return Halt(self.state, f"{self.reason} {advice}")


def pause(reason: str) -> Halt:
    return Halt(State.PAUSED, reason)


def halt_if_due(store: Store, run_id: str, *, spending: bool = False) -> None:
    if halt := due_halt(store, run_id, spending=spending):
        raise halt


def due_halt(store: Store, run_id: str, *, spending: bool = False) -> Halt | None:
    """Return why the run must end now, if it must.

    A hard cap halts only a step that is `spending`, so work that is paid for still gets committed.
    """
    if runs.stop_requested(store, run_id):
        return Halt(State.STOPPED, STOP_REASON)
    store.require_in_place()
    if not spending:
        return None
    if late := time_is_up(store, run_id):
        return late
    # An agent whose log cannot be written spends unseen.
    if full := full_disk(store.directory):
        return pause(full)
    if uncounted := uncounted_stop(store, run_id):
        return pause(uncounted)
    settings = settings_in_force(store, run_id)
    if unpriced := unpriced_stop(store, run_id, settings):
        return pause(unpriced)
    if unreported := unreported_stop(store, run_id, settings.limits):
        return pause(unreported)
    if reached := reached_hard_cap(store, run_id, settings):
        return pause(f"{reached} {reached.way_on}")
    return None


def time_is_up(store: Store, run_id: str) -> Halt | None:
    """Return the halt of a run whose `--until` has come."""
    until = runs.get(store, run_id).options.until
    if until is None or time.time() < until:
        return None
    return Halt(State.STOPPED, f"--until {local_time(until, '%H:%M')} has come. {STOP_REASON}")


def unpriced_stop(store: Store, run_id: str, settings: Settings) -> str | None:
    """Return why a dollar cap cannot count what the run has spent, if it cannot."""
    if not has_a_dollar_cap(store, run_id, settings.limits):
        return None
    unpriced = run_cost(store, run_id, settings).dollars.unpriced
    return cannot_price(unpriced[0]) if unpriced else None


def cannot_price(model: str) -> str:
    if model == UNNAMED_MODEL:
        return "A dollar cap cannot count requests that name no model. Use a token cap."
    return (
        f"A dollar cap cannot count {model}, which is unpriced. Run `tallow prices --update`, "
        "give its price under [[prices]] in tallow.toml, or use a token cap."
    )
