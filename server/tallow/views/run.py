"""How a run stands, with its stories or steps and their spend, for either client to draw."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tallow.budget.caps import BudgetStatus, DollarStatus
from tallow.budget.usage import Dollars
from tallow.meter.budget_status import (
    Spender,
    budget_status_of_run,
    night_budget,
    story_budget,
)
from tallow.meter.caps import STORY_CAP
from tallow.meter.readings import ReachedCap, dollars_spent, reached_hard_cap, run_cost
from tallow.meter.stored_settings import MeterSettings, stored_settings
from tallow.meter.usage_limits import Wait, current_wait
from tallow.meter.windows import Window
from tallow.runs.liveness import observe
from tallow.store import journal, latches, questions, runs, sessions, stories, trials
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.questions import Question
from tallow.store.runs import Run, State
from tallow.store.stories import Phase, Progress
from tallow.system.text import listing, local_time, one_line
from tallow.views.buttons import Button, Resume, Stop
from tallow.views.windows import known_windows

_DAY_SECONDS = 86_400


@dataclass(frozen=True)
class StoryView:
    key: str
    progress: Progress
    budget: BudgetStatus
    """The spend over all of the story's runs, since that is what its cap counts."""
    warned: bool
    dollars: Dollars


@dataclass(frozen=True)
class NightView:
    step: str | None
    """The current or last step, or None until the first begins."""
    budget: BudgetStatus
    """The spend against the night's cap, at the cache weight now in force."""


@dataclass(frozen=True)
class TrialProgress:
    scored: int
    """The comparison's trials that have a score, from this run or any other."""
    verdict: str | None
    """What the run ended with. None while it runs, and after a stop or a trouble."""

    def __str__(self) -> str:
        return f"{self.scored:,} trial{'s' * (self.scored != 1)} scored"


@dataclass(frozen=True)
class RunView:
    run: Run
    folder: Path
    spend: BudgetStatus
    """What this run's own sessions spent, at the cache weight that it began with."""
    cost: DollarStatus
    """The same at list prices, against the run's dollar cap."""
    stories: list[StoryView]
    questions: list[Question]
    night: NightView | None = None
    trial: TrialProgress | None = None
    wait: Wait | None = None
    held_by: ReachedCap | None = None
    """The hard cap that a paused run is at, so that a plain resume would be refused."""
    windows: Sequence[Window] = ()
    """What is known now of the user's subscriptions."""

    @property
    def current(self) -> StoryView | None:
        """Return the story to name: one that is being worked on, and over its cap if any is."""
        return min(self.under_way, key=_rank, default=None)

    @property
    def under_way(self) -> list[StoryView]:
        return [story for story in self.stories if not story.progress.is_settled]

    @property
    def exit_code(self) -> int:
        if self.trial and self.trial.verdict:
            return 0
        if self.run.state is State.FINISHED:
            return 4 if any(s.progress.phase is Phase.DEFERRED for s in self.stories) else 0
        return {State.RUNNING: 0, State.PAUSED: 3}.get(self.run.state, 1)


def view_run(
    store: Store, run_id: str, *, only_unsettled: bool = False, under: MeterSettings | None = None
) -> RunView:
    """Return how a run stands, under its own settings unless others are given.

    `only_unsettled` skips finished stories, which may be many.
    """
    run, settings = observe(store, run_id), under or stored_settings(store, run_id)
    begun = stories.in_run(store, run_id, only_unsettled=only_unsettled)
    return RunView(
        run=run,
        folder=runs.folder(store, run_id),
        spend=budget_status_of_run(store, run_id, run.display_weight),
        cost=run_cost(store, run_id, settings),
        stories=[_view_story(store, p, settings) for p in begun],
        questions=[] if run.state is State.FINISHED else questions.of_run(store, run_id),
        night=_view_night(store, run, sessions.of_run(store, run_id)) if run.is_night else None,
        trial=_view_trial(store, run) if run.is_trial else None,
        wait=current_wait(store, run),
        held_by=reached_hard_cap(store, run_id, settings) if run.state is State.PAUSED else None,
        windows=known_windows(store),
    )


def run_controls(run: Run) -> list[Button]:
    """Return the button that stops a live run or resumes an unfinished one. A finished has none."""
    if run.state is State.RUNNING:
        return [Button("Stop", Stop(run.id))]
    return [] if run.state is State.FINISHED else [Button("Resume", Resume(run.id))]


def describe_wait(wait: Wait) -> str:
    """Return two sentences on which stories wait for a usage limit, and until when."""
    who = (
        one_line(listing(wait.stories, 3))
        if wait.stories
        else "The run"
        if wait.is_a_trials
        else "The night"
    )
    verb = "wait" if wait.stories[1:] else "waits"
    return (
        f"{who} {verb} for a usage limit to reset. "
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
    return NightView(current[-1].stage if current else None, night_budget(store, run.id))


def _view_trial(store: Store, run: Run) -> TrialProgress:
    marks = journal.of_kinds(store, run.id, (EventKind.TRIAL_VERDICT, EventKind.RUN_RESUME))
    verdict = marks[-1].fields.get("verdict") if marks else None
    return TrialProgress(trials.count_scored(store, run.options.comparison), verdict)


def _view_story(store: Store, progress: Progress, settings: MeterSettings) -> StoryView:
    story = stories.get(store, progress.story_id)
    warned = latches.tripped_cap(store, STORY_CAP.kind, story.id) is not None
    budget = story_budget(store, story, settings.limits)
    dollars = dollars_spent(store, STORY_CAP, Spender(story=story), settings)
    return StoryView(story.key, progress, budget, warned, dollars)
