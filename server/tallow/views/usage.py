"""The report of what every session spent, Tallow's and the user's own, and its JSON and CSV."""

from __future__ import annotations

import csv
import io
import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tallow.agents import profile
from tallow.agents.logs import Log, Logs, may_be_within
from tallow.budget.caps import BudgetStatus
from tallow.budget.usage import COUNTERS, DEFAULT_CACHE_READ_WEIGHT, Dollars, Usage
from tallow.meter.index import Indexer, Progress, stamped
from tallow.meter.prices import dollars, has_saved_prices, load_price_table
from tallow.runs.project import Project, find_project
from tallow.store import ledger
from tallow.store.database import Store
from tallow.store.spend import (
    ALL_DAYS,
    BY_DAY,
    BY_DAY_ALONE,
    Days,
    Spend,
    of_all_projects,
    of_project,
    query,
)
from tallow.system.errors import RefusedError
from tallow.system.places import config_dir
from tallow.system.repositories import main_root
from tallow.system.text import one_line

if TYPE_CHECKING:
    from tallow.config.models import Price


_FORMULA_STARTS = ("=", "+", "-", "@")
_SEARCHED_BYTES = 4 << 20


class Grouping(NamedTuple):
    """One way to group the report's rows, which `--by` chooses."""

    member: str
    """The member of the JSON document that holds the rows."""
    columns: tuple[str, ...]
    labels: Callable[[Spend], tuple[str, ...]]
    is_of_time: bool = False
    """Whether the rows are in the order of time. Otherwise the largest is first."""


class UsageRow(NamedTuple):
    labels: tuple[str, ...]
    budget: BudgetStatus
    requests: int
    dollars: Dollars


class UsageReport(NamedTuple):
    grouping: Grouping
    rows: list[UsageRow]
    days: list[UsageRow]
    total: UsageRow
    skipped_lines: dict[str, int]
    unreadable_logs: dict[str, str]
    uncounted_logs: list[str]
    """The logs that show an agent's replies and give no usage."""


GROUPINGS = {
    "day": Grouping("days", ("date",), lambda t: (t.day,), is_of_time=True),
    "week": Grouping("weeks", ("week", "monday"), lambda t: _week(t.day), is_of_time=True),
    "month": Grouping("months", ("month",), lambda t: (t.day[:7],), is_of_time=True),
    "project": Grouping("projects", ("project",), lambda t: (_project(t),)),
    "agent": Grouping("agents", ("agent",), lambda t: (t.agent,)),
    "model": Grouping("models", ("model",), lambda t: (t.model,)),
    "session": Grouping(
        "sessions",
        ("session", "agent", "started_by", "story"),
        lambda t: (t.session_id.removeprefix(f"{t.agent}:"), t.agent, _starter(t), t.story),
    ),
    "story": Grouping(
        "stories",
        ("story", "backlog", "project"),
        lambda t: (t.story, t.backlog, _project(t) if t.story else ""),
    ),
}


def usage_report(
    folder: Path,
    by: str,
    days: Days = ALL_DAYS,
    progress: Progress | None = None,
    *,
    everywhere: bool,
) -> UsageReport:
    """Index what is new in every agent's logs, and return the report."""
    project = _project_if_any(folder) if everywhere else find_project(folder)
    grouping, scope, roots = GROUPINGS[by], of_all_projects(days), []
    if project and not everywhere:
        roots = [main_root(project.root)]
        scope = of_project(project.id, roots[0], days)
    weight, prices = _weight_and_prices(project.root if project else folder)

    def while_scanning(logs_read: int, logs: int) -> None:
        if progress:
            progress(logs_read, logs)
        if not logs_read and not has_saved_prices():
            load_price_table()  # This process is idle until the first logs have been read.

    with Store() as store:
        indexer = Indexer(store)
        indexer.index(stamped(logs := list(Logs(os.environ).find())), while_scanning)
        uncounted = uncounted_logs(store, logs, roots)
        by_day = query(store, scope, BY_DAY_ALONE)
        found = by_day if grouping.is_of_time or by == "model" else query(store, scope, BY_DAY)
        skipped = ledger.skipped_lines(store)

    model_usage = cache(lambda each: each.model_usage)  # Each is in a row and in the total.

    def spend(labels: tuple[str, ...], group: list[Spend]) -> UsageRow:
        usage = Usage(*(sum(map(attrgetter(name), group)) for name in COUNTERS))
        budget = BudgetStatus(usage, weight, 0, any(each.estimated for each in group))
        cost = dollars(map(model_usage, group), prices)
        return UsageRow(labels, budget, sum(each.requests for each in group), cost)

    def grouped(grouping: Grouping, spends: list[Spend]) -> list[UsageRow]:
        groups = defaultdict(list)
        for each in spends:
            groups[grouping.labels(each)].append(each)
        return [spend(labels, groups[labels]) for labels in sorted(groups)]

    daily = grouped(GROUPINGS["day"], by_day)
    rows = daily if by == "day" else grouped(grouping, found)
    if not grouping.is_of_time:
        rows.sort(key=lambda row: -row.budget.weighted)
    omissions = skipped, indexer.unreadable, uncounted
    return UsageReport(grouping, rows, daily, spend((), by_day), *omissions)


def usage_document(report: UsageReport) -> dict[str, object]:
    def listed(grouping: Grouping, rows: list[UsageRow]) -> list[dict[str, object]]:
        return [dict(zip(grouping.columns, row.labels, strict=True)) | _spend(row) for row in rows]

    return {
        **_spend(report.total),
        "days": listed(GROUPINGS["day"], report.days),
        report.grouping.member: listed(report.grouping, report.rows),
        "skipped_lines": sum(report.skipped_lines.values()),
        "skipped_lines_by_log": report.skipped_lines,
        "unreadable_logs": report.unreadable_logs,
        "uncounted_logs": report.uncounted_logs,
    }


def usage_csv(report: UsageReport) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    figures = ("requests", "list_price_usd", "unpriced_tokens", "estimated")
    writer.writerow([*report.grouping.columns, *report.total.budget.as_json(), *figures])
    for row in report.rows:
        counters, cost = row.budget.as_json().values(), row.dollars
        usd = "" if cost.usd is None else f"{cost.usd:.6f}"
        rest = row.requests, usd, cost.unpriced_tokens, int(row.budget.estimated)
        writer.writerow([*map(_as_text, row.labels), *counters, *rest])
    return text.getvalue()


def _week(day_text: str) -> tuple[str, str]:
    """Return the name of the day's ISO week, whose year may be another, and its Monday."""
    day = date.fromisoformat(day_text)
    year, week, weekday = day.isocalendar()
    return f"{year}-W{week:02}", str(day - timedelta(days=weekday - 1))


def uncounted_logs(store: Store, logs: list[Log], roots: list[Path]) -> list[str]:
    """Return the logs under the roots, or under any, that show replies and give no usage."""
    folders = ledger.logs_without_usage(store)
    return sorted(
        log.path
        for log in logs
        if log.path in folders
        and (not roots or may_be_within(folders[log.path], roots))
        and _shows_a_reply(log)
    )


def _shows_a_reply(log: Log) -> bool:
    with suppress(OSError), Path(log.path).open("rb") as file:
        return bool(re.search(profile(log.agent).reply_pattern, file.read(_SEARCHED_BYTES)))
    return False


def _project_if_any(folder: Path) -> Project | None:
    with suppress(RefusedError):
        return find_project(folder)
    return None


def _weight_and_prices(root: Path) -> tuple[float, Sequence[Price]]:
    """Return the cache weight and the user's prices.

    The settings take longer to load than the report to make, so they are loaded only if they
    mention either.
    """
    written = _settings_text(root)
    if b"weight" not in written and b"price" not in written:
        return DEFAULT_CACHE_READ_WEIGHT, ()
    from tallow.config.load import load_settings

    settings = load_settings(root)
    return settings.limits.cache_read_weight, settings.prices


def may_have_a_day_cap(folder: Path) -> bool:
    """Return whether any settings mention one, without the time that it takes to load them."""
    with suppress(OSError):
        return b"_per_day" in _settings_text(folder, *folder.parents, main_root(folder))
    return False


def _settings_text(*roots: Path) -> bytes:
    paths = (config_dir() / "config.toml", *(root / "tallow.toml" for root in roots))
    return b"".join(path.read_bytes() for path in paths if path.is_file())


def _starter(spent: Spend) -> str:
    return "you" if spent.is_own else "tallow"


def _project(spent: Spend) -> str:
    return spent.folder if spent.is_own else _repository_of_run(spent.folder)


@cache
def _repository_of_run(root: str) -> str:
    return str(main_root(Path(root)))


def _spend(spend: UsageRow) -> dict[str, object]:
    return {
        "usage": spend.budget.as_json(),
        "estimated": spend.budget.estimated,
        "requests": spend.requests,
        "dollars": spend.dollars.as_json(),
    }


def _as_text(label: str) -> str:
    """Return a label that no spreadsheet reads as a formula, even if it splits at semicolons."""
    parts = one_line(label, 4096).split(";")
    risky = [part.lstrip(' "').startswith(_FORMULA_STARTS) for part in parts]
    return ";".join("'" * is_risky + part for is_risky, part in zip(risky, parts, strict=True))
