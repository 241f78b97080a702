"""The caps that hold a run back, and what a person can do about a cap from an editor."""

from dataclasses import dataclass, replace

from tallow.budget.caps import Reading, is_higher
from tallow.budget.units import TOKENS
from tallow.config.limits import Limits
from tallow.config.load import SETTINGS_FILE
from tallow.config.models import Settings
from tallow.meter.budget_status import Spender, cap_in_force, night_budget
from tallow.meter.caps import HARD_CAPS, NIGHT_CAP, Cap, Per
from tallow.meter.in_force import settings_in_force
from tallow.meter.readings import reached_hard_cap, read_cap
from tallow.runs.delivery.undelivered import has_only_delivery_left
from tallow.store import latches, runs
from tallow.store.database import Store
from tallow.store.nights import was_cut_short
from tallow.store.runs import Run, State
from tallow.views.buttons import Button, RaiseBudget, Stop
from tallow.views.stored_report import report_in


@dataclass(frozen=True)
class CapStop:
    """A cap that is keeping a run from its work."""

    run: Run
    cap: Cap
    budget: Reading
    message: str


@dataclass(frozen=True)
class QuickFix:
    button: Button
    setting: tuple[str, float] | None = None
    """The dotted name and the value that the button writes to tallow.toml."""


def cap_stops(store: Store, run: Run, settings: Settings) -> list[CapStop]:
    """Return the caps that stopped the run and would still stop it under `settings`."""
    stops = [stop] if (stop := _night_stop(store, run, settings.limits)) else []
    is_held = run.state is State.PAUSED and not has_only_delivery_left(store, run.id)
    if is_held and (reached := reached_hard_cap(store, run.id, settings)):
        stops.append(CapStop(run, reached.cap, reached.budget, f"{reached.cap.title}: {reached}"))
    elif run.state is State.PAUSED and run.is_trial:
        stops += _trial_stops(store, run, settings)
    return stops


def cap_stop_fixes(stop: CapStop) -> list[QuickFix]:
    return [QuickFix(go_on_button(stop)), _raise_setting(stop.cap, stop.budget), *_stop(stop.run)]


def overrun_fixes(cap: Cap, key: str, budget: Reading, at_work: Run | None) -> list[QuickFix]:
    """Return the fixes for a warning on a story's line. `at_work` is the run working on it."""
    fixes = [_raise_setting(cap, budget)]
    if cap.scope is Per.STORY:
        title = f"Raise the cap to {_roomier(budget)} for this story only"
        fixes.append(QuickFix(replace(raise_button(cap, key, budget), title=title)))
    return fixes + _stop(at_work)


def raise_button(cap: Cap, story_key: str, budget: Reading) -> Button:
    """Return the button that makes room for a story or a session that is over its cap."""
    action = replace(_raise(cap, budget), story=story_key if cap.scope is Per.STORY else None)
    return Button(f"Raise cap to {_roomier(budget)}", action)


def raise_again_button(cap: Cap, story_key: str | None, budget: Reading) -> Button:
    """Return the button that makes room for one story or, with no key, in tallow.toml."""
    if story_key:
        return raise_button(cap, story_key, budget)
    return Button(f"Raise to {_roomier(budget)} in {SETTINGS_FILE}", _raise(cap, budget))


def go_on_button(stop: CapStop) -> Button:
    """Return the button that lets a run go on past the cap that stopped it."""
    if stop.run.state is State.RUNNING:
        # The current step is still spending, so the figure is chosen at the click.
        return Button("Raise cap and go on", RaiseBudget(stop.cap.setting, stop.run.id))
    title = f"Resume with a cap of {_roomier(stop.budget)}"
    return Button(title, replace(_raise(stop.cap, stop.budget), run=stop.run.id))


def _night_stop(store: Store, run: Run, limits: Limits) -> CapStop | None:
    cap = NIGHT_CAP
    warned_at = latches.tripped_cap(store, cap.kind, run.id)
    if warned_at is None or (run.state is State.FINISHED and not was_cut_short(store, run)):
        return None
    tokens = int(cap_in_force(store, cap, Spender(run.id), limits))
    budget = replace(night_budget(store, run.id), cap=tokens)
    if is_higher(tokens, warned_at) and not cap.is_passed(budget):
        return None
    message = f"{cap.title}: {cap.warning(budget, limits)}"
    if skipped := skipped_steps(store, run):
        message = f"{message.rstrip('.')}. {skipped}"
    return CapStop(run, cap, budget, message)


def _trial_stops(store: Store, run: Run, settings: Settings) -> list[CapStop]:
    """Return the cap that a trial's next pair would have passed, unless it was raised since."""
    cause, stored = (run.reason or "").partition(" are spent.")[0], settings_in_force(store, run.id)
    return [
        CapStop(run, cap, budget, f"The trial is paused. {cause} are spent.")
        for cap in HARD_CAPS
        if f"does not fit in {cap.setting}:" in cause
        and not is_higher(cap.amount(settings.limits), cap.amount(stored.limits))
        and (budget := read_cap(store, cap, Spender(run.id), settings)).counted
    ]


def skipped_steps(store: Store, run: Run) -> str:
    """Return a sentence that names what a finished night left out for its budget, if it did."""
    report = report_in(runs.folder(store, run.id)) if was_cut_short(store, run) else None
    if report is None:
        return ""
    return f"Skipped: {', '.join(report.budget_skipped) or 'final validation'}."


def _raise_setting(cap: Cap, budget: Reading) -> QuickFix:
    title = f"Raise the cap to {_roomier(budget)} in {SETTINGS_FILE} ({cap.setting})"
    setting = f"limits.{cap.setting}", budget.roomier.value
    return QuickFix(Button(title, _raise(cap, budget)), setting)


def _raise(cap: Cap, budget: Reading) -> RaiseBudget:
    if cap.unit is TOKENS:  # Editors were sent these as numbers before there were other units.
        return RaiseBudget(cap.setting, tokens=budget.roomier.value, past_spend=True)
    return RaiseBudget(cap.setting, amount=budget.roomier.typed, past_spend=True)


def _roomier(budget: Reading) -> str:
    return budget.unit.short(amount := budget.roomier.value) + " (no limit)" * (not amount)


def _stop(run: Run | None) -> list[QuickFix]:
    if run is None or run.state is not State.RUNNING:
        return []
    return [QuickFix(Button("Stop the run, keeping its work", Stop(run.id)))]
