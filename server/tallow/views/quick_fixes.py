"""What can be done about a budget warning, from its line."""

from dataclasses import dataclass

from tallow.budget.caps import roomier_cap
from tallow.config.load import SETTINGS_FILE
from tallow.meter.budget_status import BudgetStatus
from tallow.runs.caps import STORY_CAP
from tallow.store.journal import EventKind
from tallow.store.runs import Run, State
from tallow.views.cap_stops import CapStop
from tallow.views.notices import Action, go_on_action
from tallow.views.numbers import short_count


@dataclass(frozen=True)
class QuickFix:
    action: Action
    setting: tuple[str, int] | None = None
    """The dotted name and the value that the action writes to tallow.toml."""


def overrun_fixes(kind: str, key: str, budget: BudgetStatus, at_work: Run | None) -> list[QuickFix]:
    """`at_work` is the live run that has the story in hand."""
    if kind == EventKind.STORY_BUDGET_EXCEEDED:
        tokens = roomier_cap(budget.weighted, budget.cap)
        title = f"Raise the cap to {short_count(tokens)} for this story only"
        argument: dict[str, object] = {"limit": STORY_CAP, "tokens": tokens, "story": key}
        alone = QuickFix(Action(title, "tallow.raiseBudget", argument))
        fixes = [_raise_setting(STORY_CAP, budget), alone]
    else:
        fixes = [_raise_setting("max_tokens_per_session", budget)]
    return fixes + _stop(at_work)


def cap_stop_fixes(stop: CapStop) -> list[QuickFix]:
    go_on = QuickFix(go_on_action(stop))
    return [go_on, _raise_setting(stop.limit, stop.budget), *_stop(stop.run)]


def _raise_setting(limit: str, budget: BudgetStatus) -> QuickFix:
    tokens = roomier_cap(budget.weighted, budget.cap)
    title = f"Raise the cap to {short_count(tokens)} in {SETTINGS_FILE} ({limit})"
    action = Action(title, "tallow.raiseBudget", {"limit": limit, "tokens": tokens})
    return QuickFix(action, (f"limits.{limit}", tokens))


def _stop(run: Run | None) -> list[QuickFix]:
    if run is None or run.state is not State.RUNNING:
        return []
    return [QuickFix(Action("Stop the run, keeping its work", "tallow.stop", {"run": run.id}))]
