"""Short forms of figures, for the status bar, hints and tree rows."""

from tallow.budget.caps import BudgetStatus, DollarStatus
from tallow.budget.figures import short_count
from tallow.meter.caps import WEEK_CAP, Per
from tallow.meter.readings import ReachedCap


def short_budget(budget: BudgetStatus) -> str:
    return f"{brief(budget)} weighted"


def brief(budget: BudgetStatus) -> str:
    cap = f" / {short_count(budget.cap)}" if budget.cap else ""
    if budget.is_unknown:
        return f"unknown{cap}"
    return f"{'~' * budget.estimated}{short_count(budget.weighted)}{cap}"


def short_cost(cost: DollarStatus) -> str:
    """Return the dollars against their cap, or nothing where there is neither a price nor a cap."""
    if cost.cap:
        return f"{cost.figure} / {cost.unit.short(cost.cap)}"
    return cost.figure if cost.counted else ""


def short_cap(reached: ReachedCap) -> str:
    """Return the spend against a hard cap, after a word for what the cap is on."""
    cap, budget = reached.cap, reached.budget
    window = "week" if cap == WEEK_CAP else "5 hours"
    name = window if cap.scope is Per.WINDOW else cap.scope.name.lower()
    if isinstance(budget, BudgetStatus):
        return f"{name} {short_budget(budget)}"
    return f"{name} {budget.figure} / {cap.unit.short(budget.cap)}"
