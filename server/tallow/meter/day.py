"""Measure today's spend in the user's own sessions against their caps, and warn once of each."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from tallow.budget.caps import DollarStatus, Reading
from tallow.meter.budget_status import Spender, subject
from tallow.meter.caps import Per
from tallow.meter.day_caps import DayCap
from tallow.meter.own_sessions import inbox, started_by_runs
from tallow.meter.readings import read_cap
from tallow.notify.pending import deliver_pending
from tallow.store import journal, latches, sessions, spend
from tallow.store.database import Store
from tallow.system.text import listing


@dataclass(frozen=True)
class DayBudget:
    """Today's spend beside one cap."""

    source: DayCap
    spender: Spender
    reading: Reading
    latch: str
    """Names the day, the cap and its amount, so that a raised cap warns again."""
    is_passed: bool

    @property
    def stops(self) -> bool:
        return self.is_passed and self.source.stops

    @property
    def mode(self) -> str:
        return "stop" if self.source.stops else "warn"

    @property
    def is_shown(self) -> bool:
        """Whether to list it. A cap of runs is no budget for the user until it is passed."""
        return self.is_passed or self.source.cap.scope is Per.OWN_DAY

    @property
    def who(self) -> str:
        if self.source.cap.scope is Per.WHOLE_DAY:
            return "Your sessions and Tallow's runs together"
        return f"Your sessions in {Path(self.source.folder).name or 'all projects'}"

    @property
    def figures(self) -> str:
        return f"{self.who} have spent {self.reading} today ({self.setting})."

    @property
    def setting(self) -> str:
        return f"{self.source.cap.dotted_name} in {self.source.path}"

    @property
    def advice(self) -> str:
        source = self.source
        if source.cap.advice:
            return source.cap.advice
        words = source.cap.dotted_name, self.reading.roomier.typed, *["--user"] * source.is_users
        opening = "To go on" if source.stops else "Nothing is stopped. To raise it"
        where = "" if source.is_users else " in this project"
        return (
            f"{opening}, run `tallow budget {' '.join(words)} --today` in a terminal{where}. "
            "Without --today the raise lasts."
        )

    @property
    def message(self) -> str:
        return f"{self.source.cap.title}: {self.figures} {self.advice}"

    @property
    def unpriced_models(self) -> tuple[str, ...]:
        return self.reading.dollars.unpriced if isinstance(self.reading, DollarStatus) else ()

    @property
    def unpriced(self) -> str:
        """A sentence on the spend that a budget in dollars cannot count, or "" if there is none."""
        if self.source.cap.scope is not Per.OWN_DAY or not (models := self.unpriced_models):
            return ""
        return (
            f"{self.setting} does not count what you spend on {listing(models, 3)}, for lack of "
            "a price. Give one under [[prices]] in that file, or set usage.max_tokens_per_day too."
        )


def read_day(store: Store, caps: Iterable[DayCap]) -> list[DayBudget]:
    """Return each cap beside its spend, as far as the logs have been indexed."""
    if not (caps := list(caps)):
        return []
    day, found = spend.today(store), []
    not_own = runs_sessions(store, day)
    for source in caps:
        cap, spender = source.cap, Spender(folder=source.folder, not_own=not_own)
        reading = read_cap(store, cap, spender, source.settings)
        is_passed = reading.is_reached if source.stops else cap.is_passed(reading)
        if is_passed and cap.scope is Per.WHOLE_DAY:
            # Where runs alone have spent, the run that paused has said so.
            is_passed = bool(spend.total(store, spend.of_own_sessions(day, "", not_own)).usage.raw)
        latch = f"{subject(store, cap, spender)} {cap.setting} {float(reading.cap)}"
        found.append(DayBudget(source, spender, reading, latch, is_passed))
    return found


def runs_sessions(store: Store, since: date) -> tuple[str, ...]:
    """Return the sessions since this day began that were indexed as the user's and are a run's."""
    return started_by_runs(store, sessions.own_ids_since(store, start_of(since)))


def start_of(day: date) -> float:
    return time.mktime(day.timetuple())


def raise_mark(data_directory: Path) -> Path:
    """Return the file that changes when a day's cap is raised in the store, for hooks to watch."""
    return data_directory / "day-cap-raised"


def warn_of_day(
    store: Store, budgets: Iterable[DayBudget], project_id: str | None, root: Path, run_id: str = ""
) -> list[str]:
    """Announce each passed cap, and each gap in a cap's prices, that has not been announced.

    Return what was said. With `run_id`, it is said among that run's events.
    """
    hearer, news = project_id or inbox(root), []
    for each in budgets:
        if each.is_passed:
            words = each.source.cap.title, f"{each.figures} {each.advice}"
            if _announce(store, hearer, run_id, each, each.source.cap.kind, *words):
                news.append(each.message)
        if each.unpriced:
            kind = journal.EventKind.SPEND_UNCOUNTED
            if _announce(store, hearer, run_id, each, kind, "unpriced spend", each.unpriced):
                news.append(each.unpriced)
    if news and not run_id:
        deliver_pending(store, hearer, root)
    return news


def _announce(
    store: Store,
    hearer: str,
    run_id: str,
    budget: DayBudget,
    kind: journal.EventKind,
    title: str,
    message: str,
) -> bool:
    if latches.tripped_cap(store, kind, budget.latch) is not None:
        return False
    source, reading = budget.source, budget.reading
    with store.write():
        if not latches.trip(store, kind, budget.latch, hearer, int(reading.cap)):
            return False
        fields = {
            "limit": source.cap.dotted_name,
            "folder": source.folder,
            "unit": source.cap.unit.name,
            "spent": None if reading.is_unknown else round(reading.counted, 6),
            "budget": reading.cap,
            "stops": source.stops,
        }
        if run_id:
            journal.append(store, run_id, kind, title, message, journal.Urgency.NOTIFY, **fields)
        else:
            journal.notify_project(store, hearer, kind, title, message, **fields)
    return True
