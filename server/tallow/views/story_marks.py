"""What an editor draws on a backlog's rows. No word of the file is repeated, so none can act."""

from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tallow.backlog.kinds import kind_of
from tallow.backlog.model import Backlog, Status
from tallow.meter.budget_status import BudgetStatus, StoryLimits, story_cap
from tallow.meter.usage_limits import current_wait
from tallow.store import questions, stories, story_totals
from tallow.store.database import Store
from tallow.store.runs import Run, State
from tallow.store.stories import Phase
from tallow.store.story_totals import StoryTotal
from tallow.stories.selection import done_keys, open_entries, why_waiting
from tallow.views.history import History
from tallow.views.limit_wait import short_wait
from tallow.views.notices import Action
from tallow.views.numbers import short_budget
from tallow.views.project_files import ProjectFiles


class Hint(NamedTuple):
    line: int
    story_id: int
    label: str


@dataclass(frozen=True)
class Lenses:
    """All that the lenses depend on, which is quicker to compare than they are to make."""

    backlog: Backlog
    is_current: bool
    run_id: str | None
    is_live: bool
    under_way: Set[str]
    asked: Set[str]
    worked_on: Set[str]

    def __iter__(self) -> Iterator[tuple[int, Action]]:
        """Each with its line."""
        starts = {} if self.is_live else self._starts()
        title, command = ("Stop", "tallow.stop") if self.is_live else ("Resume", "tallow.resume")
        for story in self.backlog.stories:
            key, line = story.key, story.line
            if key in self.asked:
                yield line, Action("Answer", "tallow.answer", {"story": key})
            if key in self.under_way or key in self.asked:
                yield line, Action(title, command, {"run": self.run_id})
            elif key in starts:
                yield line, starts[key]
            if key in self.worked_on:
                yield line, Action("Show session", "tallow.showSession", {"story": key})

    def _starts(self) -> dict[str, Action]:
        if not self.is_current:
            entries = open_entries(self.backlog) if kind_of(self.backlog.path) == "ledger" else []
            return {each.key: Action("Sweep all open work", "tallow.sweep", {}) for each in entries}
        done = done_keys(self.backlog)
        return {
            story.key: Action("Run", "tallow.run", {"story": story.key})
            for story in self.backlog.stories
            if story.startable
            and story.status not in (Status.DONE, Status.SKIPPED)
            and not why_waiting(story, done)
        }


class Marks(NamedTuple):
    hints: list[Hint]
    """On each story that has had a session, against the cap that it would be held to now."""
    lenses: Lenses


def story_marks(store: Store, history: History, files: ProjectFiles, path: Path) -> Marks:
    run, name, backlog = history.story_run(store), files.name_of(path), files.backlog(path)
    totals = story_totals.by_key(store, history.project_id, name)
    phases, asked, hints = dict[str, Phase](), set[str](), []
    if run and run.state is not State.FINISHED and run.options.backlog == name:
        phases = stories.unsettled_phases(store, run.id)
        asked = {each.key for each in questions.of_run(store, run.id) if each.answer is None}
    if run:
        limits = files.limits_for(store, run)
        cap_tokens, weight = limits.max_tokens_per_story, limits.cache_read_weight
        wait = current_wait(store, run)
        waiting = dict.fromkeys(wait.stories, short_wait(wait)) if wait else {}
        for story in backlog.stories:
            if total := totals.get(story.key):
                label = _spend(total, cap_tokens, weight)
                if phase := phases.get(story.key):
                    label = f"{waiting.get(story.key) or _activity(run, phase)} · {label}"
                hints.append(Hint(story.line, total.story_id, label))
    lenses = Lenses(
        backlog,
        is_current=path == files.backlog_path(),
        run_id=run.id if run else None,
        is_live=run is not None and run.state is State.RUNNING,
        under_way=set(phases),
        asked=asked,
        worked_on=set(totals),
    )
    return Marks(hints, lenses)


@lru_cache(maxsize=4096)  # Between two requests, few stories have spent anything.
def _spend(total: StoryTotal, cap_tokens: int, cache_read_weight: float) -> str:
    cap = story_cap(total.raised_cap, StoryLimits(cap_tokens, cache_read_weight))
    return short_budget(BudgetStatus(total.usage, cache_read_weight, cap, bool(total.estimated)))


def _activity(run: Run, phase: Phase) -> str:
    return phase if run.state is State.RUNNING or phase is Phase.ESCALATED else run.state
