"""A story's spend by session and counter, as Markdown."""

import re

from tallow.budget.usage import Usage
from tallow.config.models import Limits
from tallow.meter.budget_status import BudgetStatus, story_budget
from tallow.meter.prices import dollars
from tallow.store import sessions, spending, stories
from tallow.store.database import Store
from tallow.store.sessions import Session
from tallow.system.text import one_line
from tallow.views.history import History
from tallow.views.project_files import ProjectFiles

_MOST_SESSIONS = 12
_HEADINGS = ("Session", "Input", "Output", "Cache read", "Cache write", "Weighted", "Dollars")


def story_hover(store: Store, history: History, files: ProjectFiles, story_id: int) -> str:
    story, run, settings = stories.get(store, story_id), history.story_run(store), files.settings()
    budget = story_budget(store, story, files.limits_for(store, run) if run else Limits())
    prices = settings.prices if settings else ()
    spenders = sessions.of_story(store, story_id)
    by_model = {session.id: spending.of_session(store, session.id) for session in spenders}

    def row(name: str, group: list[Session]) -> list[str]:
        usage = sessions.total_usage(group)
        cost = dollars((each for session in group for each in by_model[session.id]), prices)
        return [name, *_figures(usage, budget.cache_read_weight), str(cost)]

    earlier, latest = spenders[:-_MOST_SESSIONS], spenders[-_MOST_SESSIONS:]
    rows = [row(f"{len(earlier):,} earlier", earlier)] if earlier else []
    rows += [row(_name(session), [session]) for session in latest]
    if len(spenders) > 1:
        rows.append(row("All", spenders))
    key = _as_text(story.key)
    note = f"A cache read weighs {budget.cache_read_weight:g}. Dollars are list-price estimates."
    return f"**{key}** has spent {budget}{_headroom(budget)}.\n\n{_table(rows)}\n\n{note}"


def _name(session: Session) -> str:
    outcome = (session.outcome or "unfinished").replace("_", " ")
    return f"{session.stage}, {outcome}{', estimated' * session.estimated}"


def _figures(usage: Usage, cache_read_weight: float) -> list[str]:
    counters = usage.input, usage.output, usage.cache_read, usage.cache_write
    return [f"{tokens:,}" for tokens in (*counters, usage.weighted(cache_read_weight))]


def _headroom(budget: BudgetStatus) -> str:
    if (tokens := budget.headroom) is None:
        return ", and has no cap"
    return f": {-tokens:,} over" if tokens < 0 else f": {tokens:,} left"


def _table(rows: list[list[str]]) -> str:
    """Padded, for editors that show Markdown as it is written."""
    first, *others = (max(map(len, column)) for column in zip(_HEADINGS, *rows, strict=True))
    rule = ["-" * first, *(":".rjust(width, "-") for width in others)]
    return "\n".join(
        f"| {name.ljust(first)} | {' | '.join(map(str.rjust, cells, others))} |"
        for name, *cells in (_HEADINGS, rule, *rows)
    )


def _as_text(text: str) -> str:
    """Markdown lets any ASCII punctuation be escaped. A hyphen inside a line means nothing."""
    return re.sub(r"[!-,./:-@\[-`{-~]", r"\\\g<0>", one_line(text, 80))
