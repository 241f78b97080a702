"""End a run before its work is done: on request, or at a hard cap."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from tallow.budget.caps import BudgetStatus
from tallow.budget.usage import Dollars, format_usd
from tallow.config.models import Limits, Settings
from tallow.meter.budget_status import Spender, cap_in_force, measure, usage_by_price
from tallow.meter.caps import DOLLAR_CAPS, HARD_CAPS, RUN_CAP, Cap, Unit
from tallow.meter.in_force import settings_in_force
from tallow.meter.prices import UNNAMED_MODEL, dollars
from tallow.meter.uncounted import uncounted_stop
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


@dataclass(frozen=True)
class ReachedCap:
    cap: Cap
    budget: BudgetStatus

    def __str__(self) -> str:
        return f"{self.cap.setting} is reached: {self.budget}."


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
    if reached := reached_hard_cap(store, run_id, settings.limits):
        return pause(f"{reached} Its work is kept; `tallow resume --budget TOKENS` goes on.")
    return pause(stop) if (stop := dollar_stop(store, run_id, settings)) else None


def time_is_up(store: Store, run_id: str) -> Halt | None:
    """Return the halt of a run whose `--until` has come."""
    until = runs.get(store, run_id).options.until
    if until is None or time.time() < until:
        return None
    return Halt(State.STOPPED, f"--until {local_time(until, '%H:%M')} has come. {STOP_REASON}")


def reached_hard_cap(store: Store, run_id: str, limits: Limits) -> ReachedCap | None:
    return next(reached_hard_caps(store, run_id, limits), None)


def reached_hard_caps(store: Store, run_id: str, limits: Limits) -> Iterator[ReachedCap]:
    """Yield the hard token caps that the run has reached."""
    spender = Spender(run_id)
    for cap in HARD_CAPS:
        # This is asked many times a second, so spend is summed only for a cap that is set.
        is_set = cap.unit is Unit.WEIGHTED_TOKENS and cap_in_force(store, cap, spender, limits)
        if is_set and cap.is_passed(budget := measure(store, cap, spender, limits)):
            yield ReachedCap(cap, budget)


def dollar_stop(store: Store, run_id: str | None, settings: Settings) -> str | None:
    """Return why a dollar cap lets the run spend no more, if one does. None is a new run."""
    spender = Spender(run_id or "")
    caps_usd = {cap: cap_in_force(store, cap, spender, settings.limits) for cap in DOLLAR_CAPS}
    if not any(caps_usd.values()):
        return None
    if unpriced := dollars_spent(store, RUN_CAP, spender, settings).unpriced:
        return cannot_price(unpriced[0])
    for cap, usd in caps_usd.items():
        if usd and usd <= ((spent := dollars_spent(store, cap, spender, settings)).usd or 0):
            figures = f"{spent} of {format_usd(usd)} at list prices"
            return f"{cap.setting} is reached: {figures}. Raise it in tallow.toml to go on."
    return None


def dollars_spent(store: Store, cap: Cap, spender: Spender, settings: Settings) -> Dollars:
    """Return the list price of what was spent in the cap's scope."""
    return dollars(usage_by_price(store, cap, spender), settings.prices)


def cannot_price(model: str) -> str:
    if model == UNNAMED_MODEL:
        return "A dollar cap cannot count requests that name no model. Use a token cap."
    return (
        f"A dollar cap cannot count {model}, which is unpriced. Run `tallow prices --update`, "
        "give its price under [[prices]] in tallow.toml, or use a token cap."
    )
