"""What an editor shows of the day's budgets for the user's own sessions."""

from collections.abc import Sequence
from dataclasses import replace

from tallow.meter.caps import Per
from tallow.meter.day import DayBudget, read_day, warn_of_day
from tallow.meter.day_caps import DayCap
from tallow.store import journal
from tallow.store.database import Store
from tallow.system.errors import Problem
from tallow.system.repositories import main_root
from tallow.system.text import one_line
from tallow.views.buttons import Button, RaiseBudget
from tallow.views.editor.notices import Notice
from tallow.views.editor.project_files import ProjectFiles
from tallow.views.editor.project_view import EditorView, Finding
from tallow.views.editor.quick_fixes import QuickFix
from tallow.views.editor.status_bar import StatusBar


class DayWatch:
    """Watches the day's budgets for one window."""

    def __init__(self, files: ProjectFiles) -> None:
        self._files, self._root = files, main_root(files.root)
        self._passed: list[DayBudget] = []
        self._last_valid: list[DayCap] = []

    @property
    def counts_every_project(self) -> bool:
        return any(not each.folder for each in self._caps())

    def added_to(self, view: EditorView, store: Store, project_id: str | None) -> EditorView:
        """Give any warning that is due, and return the view with the budgets in it."""
        budgets = self.budgets(store)
        warn_of_day(store, budgets, project_id, self._root)
        self._passed = [each for each in budgets if each.is_passed]
        findings = [*map(self._finding, self._passed)]
        return EditorView(_with_budgets(view.status, budgets), view.findings + findings)

    def claim_notices(self, store: Store) -> list[Notice]:
        """Return the warnings not yet shown of the caps that the last view found passed.

        Any other is left for a window that has its cap.
        """
        return [
            Notice(_message(each), "warning", [_fixes(each)[0].button])
            for each in self._passed
            if journal.claim_day_warnings(
                store, each.source.cap.dotted_name, each.source.folder, each.reading.cap
            )
        ]

    def offers_to_raise(self, store: Store) -> list[Notice]:
        passed = (each for each in self.budgets(store) if each.is_passed)
        return [Notice(_message(each), "info", [_fixes(each)[0].button]) for each in passed]

    def budgets(self, store: Store) -> list[DayBudget]:
        return [each for each in read_day(store, self._caps()) if each.is_shown]

    def _caps(self) -> list[DayCap]:
        """Return the caps. One that a mistake hides still warns here, though no hook obeys it."""
        caps = self._files.day_caps().caps
        if self._files.settings():
            self._last_valid = caps
        read = {(each.path, each.cap) for each in caps}
        hidden = (each for each in self._last_valid if (each.path, each.cap) not in read)
        return [*caps, *(replace(each, stops=False) for each in hidden)]

    def _finding(self, budget: DayBudget) -> Finding:
        source = budget.source
        line = self._files.setting_line(source.cap.dotted_name, source.path)
        problem = Problem(source.path, line, _message(budget), "warning")
        fixes = _fixes(budget)
        if source.folder and source.path != self._files.settings_path:
            fixes = [QuickFix(each.button) for each in fixes]  # An edit would go to the wrong file.
        return Finding(problem, source.cap.kind, fixes)


def _message(budget: DayBudget) -> str:
    cap = budget.source.cap
    effect = (
        "Agents that have Tallow's hooks are stopped." if budget.stops else "Nothing is stopped."
    )
    return one_line(f"{cap.title}: {budget.figures} {cap.advice or effect}", 1_000)


def _fixes(budget: DayBudget) -> list[QuickFix]:
    source, roomier = budget.source, budget.reading.roomier
    name, figure = source.cap.dotted_name, roomier.unit.short(roomier.value)
    is_own = source.cap.scope is Per.OWN_DAY
    is_users = is_own and source.is_users
    action = RaiseBudget(name, amount=roomier.typed, user=is_users, past_spend=not is_own)
    file = source.path.name if is_own else "tallow.toml"
    button = Button(f"Raise the cap to {figure} in {file} ({name})", action)
    for_good = QuickFix(button, None if action.user else (name, roomier.value))
    today = replace(action, today=True, past_spend=True)
    for_today = QuickFix(Button(f"Raise to {figure} for today", today))
    return [for_today, for_good] if is_own else [for_good]


def _with_budgets(status: StatusBar, budgets: Sequence[DayBudget]) -> StatusBar:
    """Return the bar with the fullest budget in its text, and all of them in its tooltip."""
    if not (capped := [each for each in budgets if each.reading.cap]):
        return status
    reading = max((each.reading for each in capped), key=lambda it: it.counted / it.cap)
    is_a_count = reading.unit.decimals == 0 and not reading.is_unknown
    spent = reading.unit.short(reading.counted) if is_a_count else reading.figure
    part = f"today {spent} / {reading.unit.short(reading.cap)}"
    lines = [one_line(line) for each in capped for line in (each.figures, each.unpriced) if line]
    return status.plus(part, lines, warns=any(each.is_passed for each in capped))
