"""What was spent: one query, given a scope and a grouping.

Triggers keep sums of the ledger in `sessions`, `totals` and `tallies`. Each grouping reads the
smallest table that can answer it, so only one that needs the times of requests reads the ledger.
"""

import json
import math
import time
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from tallow.budget.usage import (
    COUNTERS,
    DEMO_MODEL,
    RELATIVE_COSTS,
    ModelUsage,
    OwnCost,
    Terms,
    Usage,
)
from tallow.store import sessions
from tallow.store.database import Store
from tallow.store.runs import Run

# An agent's log may round a request's time down, or be read after the run has ended.
_SLACK_SECONDS = 60
# No request is dated outside these, and some systems cannot convert a day that is.
_EARLIEST_DAY, _LATEST_DAY = date(1969, 12, 1), date(9000, 1, 1)


class Scope(NamedTuple):
    """Which requests to count, as a condition on their session `s` and on the summed rows `t`."""

    condition: str
    parameters: tuple[object, ...]
    condition_on_totals: str = ""
    """The same choice for `totals`, which knows only runs and days."""
    splits_sessions: bool = False
    """Whether it may take only part of a session, so that the session's own sums will not do."""

    def between(self, start: float, end: float = math.inf) -> "Scope":
        """Return this scope for a stretch of time. It needs a grouping that reads the ledger."""
        condition = f"NOT t.own AND t.ts BETWEEN ? AND ? AND {self.condition}"
        return Scope(condition, (start, end, *self.parameters))


class Days(NamedTuple):
    """A range of local days, with both of its ends."""

    first: date = date.min
    last: date = date.max


ALL_DAYS = Days()


class Grouping(NamedTuple):
    """How to split the spend: the tables to read, and the SQL of each label that it fills in."""

    tables: str
    clauses: str
    labels: dict[str, str]


class Spend(NamedTuple):
    """What one group spent. The labels that its grouping does not fill in are empty."""

    input: int
    output: int
    cache_read: int
    cache_write: int
    estimated: bool
    requests: int = 0
    story: str = ""
    story_id: int = 0
    raised_cap: int | None = None
    model: str = ""
    stage: str = ""
    day: str = ""
    session_id: str = ""
    agent: str = ""
    folder: str = ""
    backlog: str = ""
    is_own: bool = False
    latest_at: float = 0
    provider: str = ""
    fast: bool = False
    us_only: bool = False
    cache_write_1h: int = 0
    web_searches: int = 0
    own_usd: float = 0
    utc_day: int = 0
    tier: int = 0
    quoted_rate: float | None = None

    @property
    def usage(self) -> Usage:
        return Usage(self.input, self.output, self.cache_read, self.cache_write)

    @property
    def model_usage(self) -> ModelUsage:
        own_cost = OwnCost(self.own_usd) if self.own_usd else None
        extras = self.cache_write_1h, self.web_searches, own_cost
        terms = Terms(self.provider, self.fast, self.us_only, *extras)
        return ModelUsage(self.model, self.usage, terms, self.utc_day, self.tier, self.quoted_rate)


def query(store: Store, scope: Scope, grouping: Grouping) -> list[Spend]:
    """Return what was spent in the scope, with one item for each group."""
    tables, condition = grouping.tables, scope.condition
    if is_of_totals := tables.startswith(_TOTALS) or not condition:
        tables = tables if tables.startswith(_TOTALS) else _TOTALS
        condition = scope.condition_on_totals
    summed = "t" if " AS t" in tables else "s"
    flagged = "t" if is_of_totals else "s"
    columns = [f"CAST(total({summed}.{name}) AS INTEGER)" for name in COUNTERS]
    # Sessions that were cut off before any usage have spent an unknown amount, and not nothing.
    is_unknown = f" OR {_CUT_OFF_UNSEEN}" if summed == "s" else ""
    columns.append(f"total({flagged}.estimated) > 0{is_unknown}")
    # Rows end at the last label that is filled in, since a backlog's hints read thousands.
    last = max(map(list(_EMPTY_LABELS).index, grouping.labels), default=-1)
    columns += list((_EMPTY_LABELS | grouping.labels).values())[: last + 1]
    sql = f"SELECT {', '.join(columns)} FROM {tables} WHERE {condition} {grouping.clauses}"
    return [Spend(*row) for row in store.rows(sql, *scope.parameters)]


def total(store: Store, scope: Scope) -> Spend:
    tables = _TALLIES if scope.splits_sessions else _SESSIONS
    return query(store, scope, Grouping(tables, "", {}))[0]


def over_time(store: Store, run: Run, most: int) -> list[Spend]:
    """Return the run's spend in at most `most` equal spans of time, the earliest first."""
    sql = f"SELECT (max(quarter_hour) + 1) * 900 FROM {_TALLIES} WHERE run_id = ?"
    start, end = run.started_at, min(store.value(sql, run.id) or 0, run.ended_at or time.time())
    span_seconds = max(end - start, 1) / most
    span = f"max(0, min({most - 1}, CAST((t.ts - {start}) / {span_seconds} AS INTEGER)))"
    scope = of_run(run.id).between(start - _SLACK_SECONDS, end + _SLACK_SECONDS)
    return query(store, scope, BY_REQUEST._replace(clauses=f"GROUP BY {span} ORDER BY {span}"))


def of_session(session_id: str) -> Scope:
    return Scope("s.id = ?", (session_id,))


def of_sessions(session_ids: Sequence[str]) -> Scope:
    return Scope("s.id IN (SELECT value FROM json_each(?))", (json.dumps(session_ids),))


def of_billed(session_ids: list[str]) -> Scope:
    """Return the scope of these sessions, less the demo's requests."""
    marks = ", ".join("?" * len(session_ids))
    return Scope(f"s.id IN ({marks}) AND model != ? AND t.requests", (*session_ids, DEMO_MODEL))


def of_story(story_id: int) -> Scope:
    return Scope("s.story_id = ?", (story_id,))


def of_run(run_id: str) -> Scope:
    return Scope("s.run_id = ?", (run_id,), "scope = 'run' AND name = ?")


def of_day(day: date) -> Scope:
    """Return the scope of all of Tallow's runs, in every project, since this day began."""
    return Scope(
        "", (_first_quarter_hour(day), DEMO_MODEL), "scope = 'day' AND name >= ? AND model != ?"
    )


def of_own_sessions(since: date, folder: str = "", without: Sequence[str] = ()) -> Scope:
    """Return the scope of the user's own sessions since this day began, under a folder or all."""
    condition = f"""{sessions.OWN_UNDER} AND s.ended_at >= ? AND t.quarter_hour >= ?
        AND s.id NOT IN (SELECT value FROM json_each(?))"""
    prefix, first = folder and sessions.as_prefix(Path(folder)), int(_first_quarter_hour(since))
    return Scope(condition, (prefix, first * 900, first, json.dumps(without)), splits_sessions=True)


def of_whole_day(day: date) -> Scope:
    """Return the scope of Tallow's runs and the user's sessions together, since this day began."""
    condition = "coalesce(s.ended_at, ?1) >= ?1 AND t.quarter_hour >= ?2 AND model != ?3"
    first = int(_first_quarter_hour(day))
    return Scope(condition, (first * 900, first, DEMO_MODEL), splits_sessions=True)


def of_backlog(project_id: str | None, backlog: str) -> Scope:
    return Scope("stories.project_id = ? AND backlog = ?", (project_id, backlog))


def of_settled_stories(project_id: str | None, most: int) -> Scope:
    """Return the scope of the latest stories to be done or deferred, over all their runs."""
    condition = """s.stage != 'triage' AND s.story_id IN (
        SELECT story_id FROM progress CROSS JOIN stories ON stories.id = story_id
        WHERE project_id = ? AND phase IN ('done', 'deferred')
        ORDER BY progress.rowid DESC LIMIT ?)"""
    return Scope(condition, (project_id, most))


def of_project(project_id: str | None, root: Path, days: Days) -> Scope:
    """Return the scope of the project's runs and of the user's own sessions under `root`."""
    condition = f"(s.project_id = ? OR {sessions.OWN_UNDER}) AND {_SPENT_ON_DAYS}"
    return Scope(condition, (project_id, sessions.as_prefix(root), *_quarter_hours(days)))


def of_all_projects(days: Days = ALL_DAYS) -> Scope:
    return Scope(f"model != ? AND {_SPENT_ON_DAYS}", (DEMO_MODEL, *_quarter_hours(days)))


def today(store: Store) -> date:
    """Return the local day that the caps count. Once it has spend, a clock set back stays in it."""
    by_the_clock = datetime.now().astimezone().date()
    next_day = by_the_clock + timedelta(days=1)
    span = _first_quarter_hour(next_day), _first_quarter_hour(next_day + timedelta(days=1))
    sql = "SELECT 1 FROM totals WHERE scope = 'day' AND name >= ? AND name < ? AND requests"
    return next_day if store.row(sql, *span) else by_the_clock


def _quarter_hours(days: Days) -> tuple[int, int]:
    """Return the first quarter of an hour of these days, and the first after them."""
    first, last = (min(max(day, _EARLIEST_DAY), _LATEST_DAY) for day in days)
    return int(_first_quarter_hour(first)), int(_first_quarter_hour(last + timedelta(days=1)))


def _first_quarter_hour(day: date) -> str:
    """Return the name that `totals` has for the start of this local day."""
    return str(int(time.mktime(day.timetuple()) // 900))


_EMPTY_LABELS = {
    name: "NULL" if value is None else repr(value) for name, value in Spend._field_defaults.items()
}
_CUT_OFF_UNSEEN = f"total(s.incomplete) AND NOT total({' + '.join(COUNTERS)})"
_SESSIONS = "sessions AS s"
_TOTALS = "totals AS t"
_TALLIES = "sessions AS s CROSS JOIN tallies AS t ON t.session_id = s.id"
_WITH_STORY = "LEFT JOIN stories ON stories.id = s.story_id"
_DAY = "date(quarter_hour * 900, 'unixepoch', 'localtime')"
_SPENT_ON_DAYS = "t.requests AND quarter_hour >= ? AND quarter_hour < ?"
_WITH_QUOTE = "LEFT JOIN quotes ON quoted_model = t.model AND owner ="
_PRICED = f"{_TALLIES} {_WITH_QUOTE} s.id"
_SHARE = " + ".join(f"t.{name} * {cost}" for name, cost in RELATIVE_COSTS.items())
_SHARED_PRICE = ("model", "provider", "fast", "us_only", "tier")
_PRICE_KEYS = f"{', '.join(_SHARED_PRICE)}, has_own_cost, owner IS NULL"
_PRICE = f"{_PRICE_KEYS}, quarter_hour / 96"
_MODEL = {
    **{name: name for name in _SHARED_PRICE},
    **{name: f"sum({name})" for name in ("requests", "cache_write_1h", "web_searches", "own_usd")},
    "utc_day": "quarter_hour / 96",
    "quoted_rate": f"sum(usd / relative_cost * ({_SHARE})) / total({_SHARE})",
}
_STORY = {"story": "coalesce(key, '')"}

BY_PRICE = Grouping(
    f"{_TOTALS} {_WITH_QUOTE} iif(scope = 'day', scope, t.name)",
    f"GROUP BY utc_day, {_PRICE_KEYS}",
    _MODEL | {"utc_day": "utc_day"},
)
"""By all that a price depends on, for a run or a day. Every grouping with a model splits so too."""
BY_STORY = Grouping(
    "stories CROSS JOIN sessions AS s ON s.story_id = stories.id",
    "GROUP BY backlog, key",
    {"story": "key", "story_id": "stories.id", "raised_cap": "raised_cap"},
)
BY_STAGE = Grouping(
    f"{_PRICED} {_WITH_STORY}",
    f"GROUP BY s.id, {_PRICE} ORDER BY s.rowid",
    _MODEL | _STORY | {"stage": "stage"},
)
"""By session and model, in the order that the sessions began."""
BY_SESSION = Grouping(_PRICED, f"GROUP BY s.id, {_PRICE}", _MODEL | {"session_id": "s.id"})
BY_MODEL = Grouping(_PRICED, f"GROUP BY {_PRICE}", _MODEL)
BY_DAY_ALONE = Grouping(_PRICED, f"GROUP BY {_DAY}, {_PRICE}", _MODEL | {"day": _DAY})
"""By local day and model. It has far fewer rows than `BY_DAY`."""
BY_DAY = Grouping(
    f"{_PRICED} LEFT JOIN runs ON runs.id = s.run_id {_WITH_STORY}",
    f"GROUP BY s.id, {_DAY}, {_PRICE}",
    {
        **_MODEL,
        **_STORY,
        "day": _DAY,
        "session_id": "s.id",
        "agent": "agent",
        "folder": "coalesce(runs.root, folder)",
        "backlog": "coalesce(backlog, '')",
        "is_own": "s.run_id IS NULL",
    },
)
"""By session, local day and model."""
BY_REQUEST = Grouping(
    "ledger AS t CROSS JOIN sessions AS s ON s.id = t.session_id",
    "GROUP BY t.ts, t.rowid ORDER BY t.ts, t.rowid",
    {"latest_at": "max(t.ts)"},
)
