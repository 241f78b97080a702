"""A run and its stories or its steps, with their spend."""

import time
from dataclasses import dataclass
from pathlib import Path

from tallow.budget.caps import BudgetStatus
from tallow.meter.budget_status import (
    budget_status_of_run,
    night_budget,
    stored_limits,
    story_budget,
)
from tallow.meter.caps import STORY_CAP, CapSettings
from tallow.meter.usage_limits import Wait, current_wait
from tallow.runs.liveness import observe
from tallow.store import latches, questions, runs, sessions, stories
from tallow.store.database import Store
from tallow.store.questions import Question
from tallow.store.runs import Run, State
from tallow.store.stories import Phase, Progress
from tallow.system.text import listing, local_time, one_line

_DAY_SECONDS = 86_400


@dataclass(frozen=True)
class StoryView:
    key: str
    progress: Progress
    budget: BudgetStatus
    """Over all of the story's runs, since that is what its cap counts."""
    warned: bool


@dataclass(frozen=True)
class NightView:
    step: str | None
    """The current or last step. None until the first begins."""
    budget: BudgetStatus
    """Against the night's cap, at the weight in force."""


@dataclass(frozen=True)
class RunView:
    run: Run
    folder: Path
    spend: BudgetStatus
    """This run's sessions alone, at the weight that it began with."""
    stories: list[StoryView]
    questions: list[Question]
    night: NightView | None = None
    wait: Wait | None = None

    @property
    def current(self) -> StoryView | None:
        """Of several in hand, one that is being worked on, and first one over its cap."""
        return min(self.under_way, key=_rank, default=None)

    @property
    def under_way(self) -> list[StoryView]:
        return [story for story in self.stories if not story.progress.is_settled]

    @property
    def exit_code(self) -> int:
        if self.run.state is State.FINISHED:
            return 4 if any(s.progress.phase is Phase.DEFERRED for s in self.stories) else 0
        return {State.RUNNING: 0, State.PAUSED: 3}.get(self.run.state, 1)


def view_run(store: Store, run_id: str, *, only_unsettled: bool = False) -> RunView:
    """`only_unsettled` leaves out settled stories, of which a long run has many."""
    run, limits = observe(store, run_id), stored_limits(store, run_id)
    begun = stories.in_run(store, run_id, only_unsettled=only_unsettled)
    return RunView(
        run=run,
        folder=runs.folder(store, run_id),
        spend=budget_status_of_run(store, run_id, run.display_weight),
        stories=[_view_story(store, p, limits) for p in begun],
        questions=[] if run.state is State.FINISHED else questions.of_run(store, run_id),
        night=_view_night(store, run, sessions.of_run(store, run_id)) if run.is_night else None,
        wait=current_wait(store, run),
    )


def describe_wait(wait: Wait) -> str:
    verb = "waits" if len(wait.stories) == 1 else "wait"
    return (
        f"{one_line(listing(wait.stories, 3))} {verb} for a usage limit to reset. "
        f"The run goes on by itself at {local_time(wait.until)}."
    )


def short_wait(wait: Wait) -> str:
    is_near = wait.until - time.time() < _DAY_SECONDS
    return f"waiting until {local_time(wait.until, '%H:%M' if is_near else '%b %d, %H:%M')}"


def _rank(story: StoryView) -> tuple[bool, bool]:
    return story.progress.phase in (Phase.ESCALATED, Phase.CARRIED), not story.budget.is_over


def _view_night(store: Store, run: Run, steps: list[sessions.Session]) -> NightView:
    # A resumed night passes through its earlier steps again.
    current = [step for step in steps if step.ended_at is None] or steps
    budget = night_budget(store, run.id)
    return NightView(current[-1].stage if current else None, budget)


def _view_story(store: Store, progress: Progress, limits: CapSettings) -> StoryView:
    story = stories.get(store, progress.story_id)
    warned = latches.tripped_cap(store, STORY_CAP.kind, story.id) is not None
    return StoryView(story.key, progress, story_budget(store, story, limits), warned)
