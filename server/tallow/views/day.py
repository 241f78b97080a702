"""Today's spend in the user's own sessions, beside each budget that counts it."""

import os
from pathlib import Path

from tallow.agents.logs import Logs
from tallow.meter.day import DayBudget, read_day, start_of
from tallow.meter.day_caps import budgeted_root, find_day_caps
from tallow.meter.index import Indexer, stamped
from tallow.store import spend
from tallow.store.database import Store
from tallow.views.documents import Document


def view_day(store: Store, folder: Path) -> tuple[list[DayBudget], list[str]]:
    """Index today's logs. Return the budgets that apply in the folder, and what they leave out."""
    found = find_day_caps(budgeted_root(folder))
    gaps = [f"No budget in this file is applied: {problem}" for problem in found.problems]
    if found.caps and store.is_stuck():
        gaps.append(store.stuck_message)
    elif found.caps:
        since_ns, logs = start_of(spend.today(store)) * 1e9, stamped(Logs(os.environ).find())
        Indexer(store).index(each for each in logs if each[1].changed_ns >= since_ns)
    budgets = [each for each in read_day(store, found.caps) if each.is_shown]
    return budgets, gaps + [each.unpriced for each in budgets if each.unpriced]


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
