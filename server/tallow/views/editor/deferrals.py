"""The deferred stories that still wait for a person, and what can be done about each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from tallow.backlog.model import Status, Story
from tallow.config.limits import Limits
from tallow.meter.budget_status import story_budget
from tallow.meter.caps import STORY_CAP
from tallow.runs.liveness import observe
from tallow.store import journal, overview, runs, stories
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind
from tallow.store.runs import Run, RunKind
from tallow.store.stories import Progress, StoredStory
from tallow.stories.branch.marks import FINISHES
from tallow.system.text import listing, one_line
from tallow.views.buttons import Button, Dismiss, Restore, RunStories, ShowDetails, Sweep
from tallow.views.editor.project_files import ProjectFiles

WAIT_SECONDS = 30 * 86_400
"""How long a deferral, or any other alert, waits if nobody deals with it."""
_MOST_RUNS = 60


@dataclass(frozen=True)
class Deferral:
    event: Event
    run: Run
    story: StoredStory
    progress: Progress
    is_held_by_its_cap: bool = False
    """Whether an enforced cap would defer it again at once."""

    @property
    def reason(self) -> str:
        """Return why it was deferred, and the files that this took out of the user's work tree."""
        reason = one_line(self.progress.reason, 300)
        if undone := self.event.fields.get("rolled_back"):
            return f"{reason} Saved and rolled back, with any edit of yours: {listing(undone, 5)}."
        return reason

    def buttons(self, *, may_start: bool = True) -> list[Button]:
        key, run = self.story.key, self.run
        restore = [Button("Restore", Restore(key, run.id))] if self.progress.saved_ref else []
        again = [try_again_button(run, key)] if may_start and not self.is_held_by_its_cap else []
        return [failure_button(run, key), *restore, *again]


def failure_button(run: Run, key: str) -> Button:
    return Button("Show failure", ShowDetails(run.id, key))


def try_again_button(run: Run, key: str) -> Button:
    if run.kind is RunKind.SWEEP:
        return Button("Sweep again", Sweep())
    return Button("Try again", RunStories(story=key, backlog=run.options.backlog))


def dismiss_button(*events: Event) -> Button:
    return Button("Dismiss all" if events[1:] else "Dismiss", Dismiss([e.id for e in events]))


def standing_deferrals(
    store: Store, project_id: str | None, events: Sequence[Event]
) -> list[Deferral]:
    """Return the deferrals among the events whose stories no later run has taken up."""
    if not (deferred := [event for event in events if event.kind == EventKind.STORY_DEFERRED]):
        return []
    found, swept = [], dict(_swept_on_a_branch(store, project_id))
    observed = observed_runs(store, deferred)
    for event in deferred:
        run, key = observed[event.run_id], event.fields["story"]
        tries = stories.latest_tries(store, project_id, run.options.backlog, key, 1)
        if tries and tries[0].run_id == run.id and swept.get(key, 0) < event.id:
            found.append(Deferral(event, run, stories.get(store, tries[0].story_id), tries[0]))
    return found


def open_deferrals(
    store: Store, deferrals: Sequence[Deferral], files: ProjectFiles
) -> Iterator[tuple[Deferral, Story]]:
    """Yield those that are not dismissed, restored or settled in the backlog, with their rows."""
    dismissed = journal.dismissed_among(store, [each.event.id for each in deferrals])

    # This runs at each change of the store, so a file is looked at once and not for each row.
    @cache
    def open_rows(name: str) -> dict[str, Story]:
        rows = files.backlog(files.root / name).stories
        return {row.key: row for row in rows if row.status not in (Status.DONE, Status.SKIPPED)}

    limits = limits_of_a_new_run(files) if deferrals else Limits()
    is_enforced = STORY_CAP.mode(limits) == "enforce"
    for each in deferrals:
        if each.event.id in dismissed:
            continue
        if row := open_rows(each.story.backlog).get(each.story.key):
            # The story is read again, since its own cap may have been raised.
            story = stories.get(store, each.story.id) if is_enforced else None
            is_held = story is not None and story_budget(store, story, limits).is_over
            yield replace(each, is_held_by_its_cap=is_held), row


def limits_of_a_new_run(files: ProjectFiles) -> Limits:
    return saved.limits if (saved := files.settings()) else Limits()


def observed_runs(store: Store, events: Sequence[Event]) -> dict[str | None, Run]:
    return {run_id: observe(store, str(run_id)) for run_id in {each.run_id for each in events}}


def _swept_on_a_branch(store: Store, project_id: str | None) -> Iterator[tuple[str, int]]:
    """Yield each story that a sweep finished where the user sees no mark, with the event's id."""
    for run_id in reversed(
        overview.recent_runs(store, project_id, RunKind.STORIES, most=_MOST_RUNS)
    ):
        if (run := runs.get(store, run_id)).kind is RunKind.SWEEP and run.options.branch:
            for event in journal.of_kinds(store, run_id, (EventKind.STORY_DONE,)):
                yield from ((key, event.id) for key in event.fields.get(FINISHES, ()))
