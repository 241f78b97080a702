"""The hints, lenses and hovers that an editor draws on a backlog's rows.

None repeats the file's own words unescaped, so a backlog cannot plant a link or a command in them.
"""

import re
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tallow.backlog.formats import is_deferred_work
from tallow.backlog.model import Backlog, Status
from tallow.budget.caps import BudgetStatus
from tallow.budget.usage import Usage
from tallow.config.limits import Limits
from tallow.meter.budget_status import story_budget, story_cap
from tallow.meter.prices import dollars
from tallow.meter.usage_limits import current_wait
from tallow.store import sessions, spend, stories
from tallow.store.database import Store
from tallow.store.runs import Run, State
from tallow.store.sessions import Session
from tallow.store.stories import Phase
from tallow.stories.selection import done_keys, open_entries, why_waiting
from tallow.system.text import one_line
from tallow.views.buttons import Answer, Button, RunStories, ShowSession, Sweep
from tallow.views.editor.deferrals import open_deferrals
from tallow.views.editor.history import History
from tallow.views.editor.pauses import controls
from tallow.views.editor.project_files import ProjectFiles
from tallow.views.editor.run_notices import unanswered
from tallow.views.numbers import short_budget
from tallow.views.run import short_wait

_MOST_SESSIONS = 12
_HEADINGS = ("Session", "Input", "Output", "Cache read", "Cache write", "Weighted", "Dollars")


class Hint(NamedTuple):
    line: int
    story_id: int
    label: str


@dataclass(frozen=True)
class Lenses:
    """All that a backlog's lenses depend on, which is quicker to compare than they are to make."""

    backlog: Backlog
    document: Path
    """The file that they are drawn on, which may be one story's own."""
    is_current: bool
    control: Button | None
    """Stops the latest run, or goes on with it."""
    is_live: bool
    under_way: Set[str]
    asked: Set[str]
    worked_on: Set[str]
    done_on_branch: Set[str]
    deferred: Mapping[str, list[Button]]

    def __iter__(self) -> Iterator[tuple[int, Button]]:
        """Yield each lens as its line and its button."""
        starts = {} if self.is_live else self._starts()
        for story in self.backlog.stories:
            if self.backlog.file_of(story) != self.document:
                continue
            key, line = story.key, story.line
            if key in self.asked:
                yield line, Button("Answer", Answer(story=key))
            if self.control and (key in self.under_way or key in self.asked):
                yield line, self.control
            elif key in self.deferred:
                yield from ((line, button) for button in self.deferred[key])
            elif key in starts:
                yield line, starts[key]
            if key in self.worked_on:
                yield line, Button("Show session", ShowSession(story=key))

    def _starts(self) -> dict[str, Button]:
        """Return the button that starts each story that could be started now, by key."""
        if not self.is_current:
            entries = open_entries(self.backlog) if is_deferred_work(self.backlog.path) else []
            return {each.key: Button("Sweep all open work", Sweep()) for each in entries}
        done = {*done_keys(self.backlog), *self.done_on_branch}
        return {
            story.key: Button("Run", RunStories(story=story.key))
            for story in self.backlog.stories
            if story.startable
            and story.key not in done
            and story.status not in (Status.DONE, Status.SKIPPED)
            and not why_waiting(story, done)
        }


class Marks(NamedTuple):
    hints: list[Hint]
    """The spend of each story that has had a session, against the cap that it has now."""
    lenses: Lenses


def story_marks(
    store: Store, history: History, files: ProjectFiles, path: Path, document: Path | None = None
) -> Marks:
    document = document or path
    run, name, backlog = history.story_run(store), files.name_of(path), files.backlog(path)
    spent = spend.query(store, spend.of_backlog(history.project_id, name), spend.BY_STORY)
    totals = {each.story: each for each in spent}
    is_live = run is not None and run.state is State.RUNNING
    phases, asked, hints = dict[str, Phase](), set[str](), []
    if run and run.state is not State.FINISHED and run.options.backlog == name:
        phases = stories.unsettled_phases(store, run.id)
        asked = {question.key for question in unanswered(store, run.id)}
    deferred = {
        each.story.key: each.buttons(may_start=not is_live)
        for each, _ in open_deferrals(store, history.deferrals(store), files)
        if each.story.backlog == name
    }
    landed = done_on_its_branch(store, run, name) if run else set()
    if run:
        limits = files.limits_for(store, run)
        cap_tokens, weight = limits.max_tokens_per_story, limits.cache_read_weight
        wait = current_wait(store, run)
        waiting = dict.fromkeys(wait.stories, short_wait(wait)) if wait else {}
        for story in backlog.stories:
            if (total := totals.get(story.key)) and backlog.file_of(story) == document:
                label = _spend(total, cap_tokens, weight)
                if phase := phases.get(story.key):
                    label = f"{waiting.get(story.key) or _activity(run, phase)} · {label}"
                elif story.key in landed and story.status is Status.TODO:
                    label = f"done on {run.options.branch} · {label}"
                elif story.key in deferred:
                    label = f"deferred · {label}"
                hints.append(Hint(story.line, total.story_id, label))
    lenses = Lenses(
        backlog,
        document,
        is_current=path == files.backlog_path(),
        control=next(iter(controls(store, run, files.settings_for(store, run))), None)
        if run
        else None,
        is_live=is_live,
        under_way=set(phases),
        asked=asked,
        worked_on=set(totals),
        done_on_branch=landed,
        deferred=deferred,
    )
    return Marks(hints, lenses)


def done_on_its_branch(store: Store, run: Run, backlog_name: str) -> set[str]:
    """Return the stories that the run has done on its own branch, where the user sees no mark."""
    if not run.options.branch or run.options.backlog != backlog_name:
        return set()
    done = stories.done_on_branches(store, run.project_id, backlog_name)
    return {key for key, progress in done if progress.run_id == run.id}


def story_hover(store: Store, history: History, files: ProjectFiles, story_id: int) -> str:
    """Return a story's spend by session and counter, as Markdown."""
    story, run, settings = stories.get(store, story_id), history.story_run(store), files.settings()
    budget = story_budget(store, story, files.limits_for(store, run) if run else Limits())
    prices = settings.prices if settings else ()
    spenders = sessions.of_story(store, story_id)
    by_model = {
        session.id: spend.query(store, spend.of_session(session.id), spend.BY_MODEL)
        for session in spenders
    }

    def row(name: str, group: list[Session]) -> list[str]:
        usage = sessions.total_usage(group)
        cost = dollars(
            (each.model_usage for session in group for each in by_model[session.id]), prices
        )
        return [name, *_figures(usage, budget.cache_read_weight), str(cost)]

    earlier, latest = spenders[:-_MOST_SESSIONS], spenders[-_MOST_SESSIONS:]
    rows = [row(f"{len(earlier):,} earlier", earlier)] if earlier else []
    rows += [row(_name(session), [session]) for session in latest]
    if len(spenders) > 1:
        rows.append(row("All", spenders))
    key = _as_text(story.key)
    note = f"A cache read weighs {budget.cache_read_weight:g}. Dollars are list-price estimates."
    return f"**{key}** has spent {budget}{_headroom(budget)}.\n\n{_table(rows)}\n\n{note}"


@lru_cache(maxsize=4096)  # Between two requests, few stories have spent anything.
def _spend(total: spend.Spend, cap_tokens: int, cache_read_weight: float) -> str:
    cap = story_cap(total.raised_cap, cap_tokens)
    return short_budget(BudgetStatus(total.usage, cache_read_weight, cap, bool(total.estimated)))


def _activity(run: Run, phase: Phase) -> str:
    return phase if run.state is State.RUNNING or phase is Phase.ESCALATED else run.state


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
    """Return a Markdown table, padded for editors that show Markdown as it is written."""
    first, *others = (max(map(len, column)) for column in zip(_HEADINGS, *rows, strict=True))
    rule = ["-" * first, *(":".rjust(width, "-") for width in others)]
    return "\n".join(
        f"| {name.ljust(first)} | {' | '.join(map(str.rjust, cells, others))} |"
        for name, *cells in (_HEADINGS, rule, *rows)
    )


def _as_text(text: str) -> str:
    """Escape all ASCII punctuation but the hyphen, which means nothing inside a line."""
    return re.sub(r"[!-,./:-@\[-`{-~]", r"\\\g<0>", one_line(text, 80))
