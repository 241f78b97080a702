"""Short forms of figures, for the status bar, hints and tree rows."""

from tallow.budget.caps import BudgetStatus


def short_budget(budget: BudgetStatus) -> str:
    return f"{brief(budget)} weighted"


def brief(budget: BudgetStatus) -> str:
    cap = f" / {short_count(budget.cap)}" if budget.cap else ""
    if budget.is_unknown:
        return f"unknown{cap}"
    return f"{'~' * budget.estimated}{short_count(budget.weighted)}{cap}"


def short_count(tokens: int) -> str:
    """Return the count to three significant digits, such as 950, 12.3k or 2M."""
    rounded = float(f"{tokens:.3g}")
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(rounded) >= size:
            return f"{rounded / size:g}{suffix}"
    return str(tokens)
