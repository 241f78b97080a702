"""The figures behind the editor's charts. Every series has a bounded number of points."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import accumulate

from tallow.budget.caps import DollarStatus, Reading
from tallow.budget.figures import short_count
from tallow.budget.usage import ModelUsage, Usage
from tallow.config.models import Price
from tallow.meter.budget_status import Spender, measure
from tallow.meter.caps import NIGHT_CAP, RUN_CAP
from tallow.meter.in_force import settings_in_force
from tallow.meter.prices import dollars
from tallow.runs.liveness import find_run
from tallow.runs.project import Project
from tallow.store import overview
from tallow.store.database import Store
from tallow.store.runs import LANES, Run, State
from tallow.store.spend import BY_DAY, BY_STAGE, Days, Spend, of_project, of_run, over_time, query
from tallow.stories.job import triage_key
from tallow.system.repositories import main_root
from tallow.system.text import listing, one_line
from tallow.views.editor.day import DayWatch
from tallow.views.editor.project_files import ProjectFiles
from tallow.views.editor.rows import recent_runs, run_name
from tallow.views.editor.story_texts import story_name
from tallow.views.night_report import night_scores
from tallow.views.windows import describe_windows, known_windows

MOST_POINTS = 200
MOST_BARS = 10
DAYS = 30

Json = dict[str, object]
Cells = Mapping[tuple[str, str], list[ModelUsage]]
"""What was spent, by bar and by series within the bar."""
Share = tuple[str, str, ModelUsage]
"""A bar, a series within it, and some of what they spent."""


def spend_document(store: Store, project: Project, run_id: str | None) -> Json:
    """Return every chart's figures. The default run is a live one, or else the latest."""
    known = [run for lane in LANES for run in recent_runs(store, project, lane)]
    known.sort(key=lambda run: (run.state is not State.RUNNING, -run.started_at))
    run = find_run(store, project, run_id) if run_id else next(iter(known), None)
    files = ProjectFiles(project.root)
    settings = files.settings() or files.day_caps().settings
    scale = _Scale(settings.limits.cache_read_weight, settings.prices)
    today = datetime.now().astimezone().date()
    days = [today - timedelta(days=back) for back in reversed(range(DAYS))]
    spent = query(store, of_project(project.id, main_root(project.root), Days(days[0])), BY_DAY)
    spent.sort(key=lambda each: each.is_own)
    return {
        "runs": [{"id": each.id, "label": f"{run_name(each)} ({each.state})"} for each in known],
        "run": _run(store, run, settings.prices) if run else None,
        "days": _days(days, spent, scale),
        "totals": _totals(days, spent, scale),
        "agents": _split(spent, lambda each: each.agent, scale),
        "models": _split(spent, lambda each: each.model, scale),
        "budgets": _budgets(store, files),
        "nights": night_scores(store, project),
    }


@dataclass(frozen=True)
class _Scale:
    """Turns usage into the weighted tokens and the dollars that a chart plots."""

    cache_read_weight: float
    prices: Sequence[Price]

    def tokens(self, spends: Sequence[ModelUsage]) -> int:
        return sum((spend.usage for spend in spends), Usage()).weighted(self.cache_read_weight)

    def bars(self, labels: Mapping[str, str], cells: Cells) -> Json:
        series = []
        for name in dict.fromkeys(name for _, name in cells):
            column = [cells.get((bar, name), []) for bar in labels]
            usd = [dollars(spends, self.prices).usd for spends in column]
            series.append({"name": name, "tokens": [*map(self.tokens, column)], "usd": usd})
        unpriced = dollars((each for cell in cells.values() for each in cell), self.prices).unpriced
        return {"labels": [*labels.values()], "series": series, "unpriced": listing(unpriced, 3)}

    def costliest(self, spent: Sequence[Share], name: Callable[[str], str]) -> Json:
        """Return the costliest bars in order, and the rest as one."""
        by_bar = defaultdict(list)
        for bar, _, spend in spent:
            by_bar[bar].append(spend)
        ranked = sorted(by_bar, key=lambda bar: -self.tokens(by_bar[bar]))
        labels = {bar: one_line(name(bar), 120) for bar in ranked[:MOST_BARS]}
        cells = defaultdict(list)
        for bar, series, spend in spent:
            cells[bar if bar in labels else "", series].append(spend)
        if others := len(ranked[MOST_BARS:]):
            labels[""] = f"{others:,} more"
        return self.bars(labels, cells)


def _run(store: Store, run: Run, prices: Sequence[Price]) -> Json:
    cap = NIGHT_CAP if run.is_night else RUN_CAP
    limits = settings_in_force(store, run.id).limits
    budget = measure(store, cap, Spender(run.id), limits)
    limit, scale = cap.setting, _Scale(budget.cache_read_weight, prices)
    by_stage = query(store, of_run(run.id), BY_STAGE)
    spent = [(each.story, each.stage, each.model_usage) for each in by_stage]
    spans = over_time(store, run, MOST_POINTS)
    totals = accumulate(span.usage for span in spans)
    points = [
        [max(span.latest_at, run.started_at), total.weighted(budget.cache_read_weight)]
        for span, total in zip(spans, totals, strict=True)
    ]
    cost = dollars((spend for _, _, spend in spent), prices)
    caps = [each for each in (budget, DollarStatus(cost, limits.max_usd_per_run)) if each.cap]
    price = [str(cost), "estimated at list prices"]
    if cost.usd is None:
        price = ["Unpriced", "no list price is known"]
    estimated = ", partly estimated" * budget.estimated
    figures = [
        [short_count(budget.weighted), f"weighted tokens{estimated}"],
        *([*map(_share_of_cap, caps)] or [["No cap", f"{limit} is 0"]]),
        price,
        [short_count(budget.usage.raw), "raw tokens"],
    ]
    return {
        "id": run.id,
        "isNight": run.is_night,
        "isUnknown": budget.is_unknown,
        "figures": [["Unknown", "the agent reported no usage"]] if budget.is_unknown else figures,
        "cap": budget.cap,
        "limit": limit,
        "points": [[run.started_at, 0], *points] if points else [],
        "stories": _stories(store, run, spent, scale),
    }


def _share_of_cap(reading: Reading) -> list[str]:
    share = "Unknown" if reading.is_unknown else f"{reading.counted / reading.cap:.0%}"
    return [share, f"of its cap of {reading.unit.short(reading.cap)}"]


def _stories(store: Store, run: Run, spent: Sequence[Share], scale: _Scale) -> Json:
    """Return the bars of a run's costliest stories, or of a night's steps."""
    if not run.has_stories:
        spent = [(stage, "spend", spend) for _, stage, spend in spent]
    return scale.costliest(spent, lambda bar: _bar_name(store, run, bar))


def _bar_name(store: Store, run: Run, key: str) -> str:
    if key == triage_key(run.id):
        return "Triage"
    progress = overview.last_progress(store, run.project_id, run.id, key)
    return story_name(key, progress) if progress else key


def _days(days: Sequence[date], spent: Sequence[Spend], scale: _Scale) -> Json:
    cells = defaultdict(list)
    for each in spent:
        cells[each.day, _who(each)].append(each.model_usage)
    return scale.bars({day.isoformat(): f"{day:%b} {day.day}" for day in days}, cells)


def _split(spent: Sequence[Spend], name: Callable[[Spend], str], scale: _Scale) -> Json:
    shares = [(name(each) or "Not named", _who(each), each.model_usage) for each in spent]
    return scale.costliest(shares, str)


def _who(spend: Spend) -> str:
    return "Your own sessions" if spend.is_own else "Tallow's runs"


def _totals(days: Sequence[date], spent: Sequence[Spend], scale: _Scale) -> list[list[str]]:
    """Return the figures of today, the last week and all the days, if any spend was counted."""

    def figure(span: str, first: date) -> list[str]:
        within = [each for each in spent if each.day >= first.isoformat()]
        usages, about = [each.model_usage for each in within], any(it.estimated for it in within)
        tokens = f"{'~' * about}{short_count(scale.tokens(usages))}"
        return [tokens, f"{span} · {dollars(usages, scale.prices)}"]

    spans = {"today": days[-1], "last 7 days": days[-7], f"last {DAYS} days": days[0]}
    return [figure(*each) for each in spans.items()] if spent else []


def _budgets(store: Store, files: ProjectFiles) -> list[Json]:
    """Return the day's budgets and the subscriptions' windows, each with the share that is used."""
    found: list[Json] = []
    for each in DayWatch(files).budgets(store):
        reading = each.reading
        share = None if reading.is_unknown or not reading.cap else reading.counted / reading.cap
        text = f"{each.who}: {reading} counted today. {each.unpriced}"
        found.append({"text": one_line(text, 1_000), "share": share})
    for window in known_windows(store):
        percent = window.percent_at(time.time())
        share = None if percent is None else percent / 100
        found.append({"text": one_line(describe_windows([window])[0]), "share": share})
    return found
