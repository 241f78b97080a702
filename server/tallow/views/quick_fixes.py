"""What can be done about a budget warning, from its line."""

from dataclasses import dataclass

from tallow.budget.caps import roomier_cap
from tallow.config.load import SETTINGS_FILE
from tallow.meter.budget_status import BudgetStatus
from tallow.runs.caps import STORY_CAP
from tallow.store.journal import EventKind
from tallow.store.runs import Run, State
from tallow.views.buttons import (
    Button,
    RaiseBudget,
    Stop,
)
from tallow.views.cap_stops import CapStop
from tallow.views.numbers import short_count


@dataclass(frozen=True)
class QuickFix:
    button: Button
    setting: tuple[str, int] | None = None
    """The dotted name and the value that the button writes to tallow.toml."""


def overrun_fixes(kind: str, key: str, budget: BudgetStatus, at_work: Run | None) -> list[QuickFix]:
    """`at_work` is the live run that has the story in hand."""
    if kind == EventKind.STORY_BUDGET_EXCEEDED:
        tokens = roomier_cap(budget.weighted, budget.cap)
        title = f"Raise the cap to {short_count(tokens)} for this story only"
        alone = QuickFix(Button(title, RaiseBudget(STORY_CAP, tokens=tokens, story=key)))
        fixes = [_raise_setting(STORY_CAP, budget), alone]
    else:
        fixes = [_raise_setting("max_tokens_per_session", budget)]
    return fixes + _stop(at_work)


def cap_stop_fixes(stop: CapStop) -> list[QuickFix]:
    go_on = QuickFix(go_on_button(stop))
    return [go_on, _raise_setting(stop.limit, stop.budget), *_stop(stop.run)]


def raise_button(kind: str, story_key: str, spent_tokens: int, cap_tokens: int) -> Button:
    """Return the button that makes room for a story or a session that is over its cap."""
    tokens = roomier_cap(spent_tokens, cap_tokens)
    action = (
        RaiseBudget(STORY_CAP, tokens=tokens, story=story_key)
        if kind == EventKind.STORY_BUDGET_EXCEEDED
        else RaiseBudget("max_tokens_per_session", tokens=tokens)
    )
    return Button(f"Raise cap to {short_count(tokens)}", action)


def go_on_button(stop: CapStop) -> Button:
    """Return the button that lets a run go on past the cap that stopped it."""
    if stop.run.state is State.RUNNING:
        # The current step is still spending, so the figure is chosen at the click.
        return Button("Raise cap and go on", RaiseBudget(stop.limit, stop.run.id))
    tokens = roomier_cap(stop.budget.weighted, stop.budget.cap)
    title = f"Resume with a cap of {short_count(tokens)}"
    return Button(title, RaiseBudget(stop.limit, stop.run.id, tokens))


def _raise_setting(limit: str, budget: BudgetStatus) -> QuickFix:
    tokens = roomier_cap(budget.weighted, budget.cap)
    title = f"Raise the cap to {short_count(tokens)} in {SETTINGS_FILE} ({limit})"
    button = Button(title, RaiseBudget(limit, tokens=tokens))
    return QuickFix(button, (f"limits.{limit}", tokens))


def _stop(run: Run | None) -> list[QuickFix]:
    if run is None or run.state is not State.RUNNING:
        return []
    return [QuickFix(Button("Stop the run, keeping its work", Stop(run.id)))]
