"""Today's spend in the user's own sessions, beside each budget that counts it."""

from pathlib import Path

from tallow.meter.day import DayBudget, read_day, warn_of_day
from tallow.meter.day_caps import budgeted_root, find_day_caps
from tallow.meter.day_check import index_today
from tallow.runs.project import project_id_if_any
from tallow.store.database import Store
from tallow.system.repositories import main_root
from tallow.views.documents import Document


def view_day(store: Store, folder: Path) -> tuple[list[DayBudget], list[str]]:
    """Index today's logs. Return the budgets that apply in the folder, and what they leave out."""
    found = find_day_caps(budgeted_root(folder))
    gaps = [f"No budget in this file is applied: {problem}" for problem in found.problems]
    if found.caps and store.is_stuck():
        gaps.append(store.stuck_message)
    elif found.caps:
        index_today(store)
    budgets = [each for each in read_day(store, found.caps) if each.is_shown]
    _warn(store, budgets, folder)
    return budgets, gaps + [each.unpriced for each in budgets if each.unpriced]


def new_day_warnings(folder: Path) -> list[str]:
    """Give and return the warnings that are due, as far as the logs have been indexed."""
    with Store() as store:
        return _warn(store, read_day(store, find_day_caps(budgeted_root(folder)).caps), folder)


def _warn(store: Store, budgets: list[DayBudget], folder: Path) -> list[str]:
    if not any(each.is_passed or each.unpriced for each in budgets) or store.is_stuck():
        return []
    root = budgeted_root(folder) or folder
    return warn_of_day(store, budgets, project_id_if_any(root), main_root(root))


def day_documents(budgets: list[DayBudget]) -> list[Document]:
    return [
        {
            "limit": each.source.cap.dotted_name,
            "unit": each.reading.unit.name,
            "file": str(each.source.path),
            "folder": each.source.folder or None,
            "mode": each.mode,
            "budget": each.reading.cap,
            "spent": None if each.reading.is_unknown else round(each.reading.counted, 6),
            "headroom": None if each.reading.is_unknown else each.reading.headroom,
            "passed": each.is_passed,
            "unpriced": list(each.unpriced_models),
        }
        for each in budgets
    ]
