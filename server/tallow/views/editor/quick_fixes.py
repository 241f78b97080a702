"""The caps that hold a run back, and what a person can do about a cap from an editor."""

from dataclasses import dataclass, replace

from tallow.budget.caps import BudgetStatus, is_higher, roomier_cap
from tallow.config.load import SETTINGS_FILE
from tallow.config.models import Limits
from tallow.meter.budget_status import Spender, cap_in_force, night_budget
from tallow.meter.caps import NIGHT_CAP, Cap, Per
from tallow.meter.halt import reached_hard_cap
from tallow.store import latches
from tallow.store.database import Store
from tallow.store.nights import was_cut_short
from tallow.store.runs import Run, State
from tallow.views.buttons import Button, RaiseBudget, Stop
from tallow.views.numbers import short_count


@dataclass(frozen=True)
class CapStop:
    """A cap that is keeping a run from its work."""

    run: Run
    cap: Cap
    budget: BudgetStatus
    message: str


@dataclass(frozen=True)
class QuickFix:
    button: Button
    setting: tuple[str, int] | None = None
    """The dotted name and the value that the button writes to tallow.toml."""


def cap_stops(store: Store, run: Run, limits: Limits) -> list[CapStop]:
    """Return the caps that stopped the run and would still stop it under `limits`."""
    stops = [stop] if (stop := _night_stop(store, run, limits)) else []
    if run.state is State.PAUSED and (reached := reached_hard_cap(store, run.id, limits)):
        stops.append(CapStop(run, reached.cap, reached.budget, f"{reached.cap.title}: {reached}"))
    return stops


def cap_stop_fixes(stop: CapStop) -> list[QuickFix]:
    return [QuickFix(go_on_button(stop)), _raise_setting(stop.cap, stop.budget), *_stop(stop.run)]


def overrun_fixes(cap: Cap, key: str, budget: BudgetStatus, at_work: Run | None) -> list[QuickFix]:
    """Return the fixes for a warning on a story's line. `at_work` is the run working on it."""
    fixes = [_raise_setting(cap, budget)]
    if cap.scope is Per.STORY:
        title = f"Raise the cap to {short_count(roomier_cap(budget))} for this story only"
        fixes.append(QuickFix(replace(raise_button(cap, key, budget), title=title)))
    return fixes + _stop(at_work)


def raise_button(cap: Cap, story_key: str, budget: BudgetStatus) -> Button:
    """Return the button that makes room for a story or a session that is over its cap."""
    tokens, story = roomier_cap(budget), story_key if cap.scope is Per.STORY else None
    action = RaiseBudget(cap.setting, tokens=tokens, story=story)
    return Button(f"Raise cap to {short_count(tokens)}", action)


def go_on_button(stop: CapStop) -> Button:
    """Return the button that lets a run go on past the cap that stopped it."""
    if stop.run.state is State.RUNNING:
        # The current step is still spending, so the figure is chosen at the click.
        return Button("Raise cap and go on", RaiseBudget(stop.cap.setting, stop.run.id))
    tokens = roomier_cap(stop.budget)
    title = f"Resume with a cap of {short_count(tokens)}"
    return Button(title, RaiseBudget(stop.cap.setting, stop.run.id, tokens))


def _night_stop(store: Store, run: Run, limits: Limits) -> CapStop | None:
    cap = NIGHT_CAP
    warned_at = latches.tripped_cap(store, cap.kind, run.id)
    if warned_at is None or (run.state is State.FINISHED and not was_cut_short(store, run)):
        return None
    tokens = int(cap_in_force(store, cap, Spender(run.id), limits))
    budget = replace(night_budget(store, run.id), cap=tokens)
    if is_higher(tokens, warned_at) and not cap.is_passed(budget):
        return None
    return CapStop(run, cap, budget, f"{cap.title}: {cap.warning(budget, limits)}")


def _raise_setting(cap: Cap, budget: BudgetStatus) -> QuickFix:
    tokens = roomier_cap(budget)
    title = f"Raise the cap to {short_count(tokens)} in {SETTINGS_FILE} ({cap.setting})"
    button = Button(title, RaiseBudget(cap.setting, tokens=tokens))
    return QuickFix(button, (f"limits.{cap.setting}", tokens))


def _stop(run: Run | None) -> list[QuickFix]:
    if run is None or run.state is not State.RUNNING:
        return []
    return [QuickFix(Button("Stop the run, keeping its work", Stop(run.id)))]
