"""A run and its stories, with their spend."""

from dataclasses import dataclass
from pathlib import Path

from tallow.meter.standing import (
    STORY_EXCEEDED,
    Standing,
    StoryLimits,
    standing_of,
    story_limits,
    story_standing,
)
from tallow.runs.liveness import observe
from tallow.store import latches, runs, sessions, stories
from tallow.store.database import Store
from tallow.store.runs import Run, State
from tallow.store.stories import Phase, Progress


@dataclass(frozen=True)
class StoryView:
    key: str
    progress: Progress
    standing: Standing
    """Over all of the story's runs, since that is what its cap counts."""
    warned: bool


@dataclass(frozen=True)
class RunView:
    run: Run
    folder: Path
    spend: Standing
    """This run's sessions alone, at the weight that it began with."""
    stories: list[StoryView]

    @property
    def current(self) -> StoryView | None:
        return next((story for story in self.stories if not story.progress.is_settled), None)

    @property
    def exit_code(self) -> int:
        if self.run.state is State.FINISHED:
            return 4 if any(s.progress.phase is Phase.DEFERRED for s in self.stories) else 0
        return {State.RUNNING: 0, State.PAUSED: 3}.get(self.run.state, 1)


def view_run(store: Store, run_id: str) -> RunView:
    run = observe(store, run_id)
    limits = story_limits(store, run_id)
    return RunView(
        run=run,
        folder=runs.folder(store, run_id),
        spend=standing_of(sessions.of_run(store, run_id), run.display_weight),
        stories=[_view_story(store, p, limits) for p in stories.in_run(store, run_id)],
    )


def _view_story(store: Store, progress: Progress, limits: StoryLimits) -> StoryView:
    story = stories.get(store, progress.story_id)
    warned = latches.tripped_cap(store, STORY_EXCEEDED, story.id) is not None
    return StoryView(story.key, progress, story_standing(store, story, limits), warned)
