"""Decide, with nobody to ask, whether an unfinished run may go on and whether there is work."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from tallow.agents.contract import Outcome
from tallow.backlog.model import Story
from tallow.config.load import SETTINGS_FILE, load_settings
from tallow.meter.caps import HARD_CAPS, Per
from tallow.runs.delivery.undelivered import has_only_delivery_left
from tallow.runs.live_settings import changes_for
from tallow.runs.liveness import latest_story_run, project_runs
from tallow.runs.project import Project
from tallow.runs.stories import preview_stories, preview_sweep
from tallow.runs.windows import has_paused_at_a_window
from tallow.store import journal, questions, runs, sessions, stories
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import Run, RunKind, Selection, State
from tallow.store.stories import Phase
from tallow.stories.triage import stored_rulings
from tallow.stories.workspace import Workspace
from tallow.system.errors import RefusedError
from tallow.system.text import listing, one_line

_MOST_TRIES = 2
# A dead worker's agent or check may have written a file this long after its last line of log.
_SILENT_WORK_SECONDS = 600


class DaysWork(NamedTuple):
    selection: Selection | None
    """None if nothing can start."""
    held_back: list[str]


def why_it_waits(store: Store, project: Project, run: Run) -> str | None:
    """Return what the unfinished run needs a person for, or None if it may be resumed."""
    unsettled = stories.in_run(store, run.id, only_unsettled=True)
    answered = {each.key for each in questions.of_run(store, run.id) if each.answer}
    for progress in unsettled:
        key = stories.get(store, progress.story_id).key
        if progress.phase is Phase.ESCALATED and not progress.is_parked and key not in answered:
            return f"{key} needs you: {one_line(progress.reason)}"
    if run.state is State.STOPPED and runs.was_stopped_by_a_person(store, run.id):
        return "You stopped it."
    if run.state is State.FAILED or (
        run.state is State.PAUSED and not _passes(store, project, run)
    ):
        return run.reason
    is_in_place = any(not (each.worktree or each.is_parked or each.is_over) for each in unsettled)
    if is_in_place and (edited := _edited_since(store, project, run)):
        return (
            f"Its unfinished work is in your work tree, where {listing(edited, 3)} changed since. "
            "Going on would commit that with the story."
        )
    return None


def refuse_settings_that_a_run_wrote(store: Store, project: Project) -> None:
    """Refuse settings that the last run's agent may have loosened, until a person saves them."""
    run = latest_story_run(store, project)
    if run is None or run.options.branch:
        return
    try:
        # A program can set the time of modification back, but not this one.
        saved_at = (project.root / SETTINGS_FILE).stat().st_ctime
        is_the_runs = run.started_at <= saved_at <= _ended_at(store, run)
    except FileNotFoundError:
        is_the_runs = bool(journal.alerts(store, run.id, EventKind.SETTINGS_CHANGED))
    if is_the_runs and (changes := changes_for(store, run, load_settings(project.root))):
        raise RefusedError(
            f"{SETTINGS_FILE} changed during run {run.id}, perhaps by its agent. No job goes on "
            f"until you have looked it over and saved it again: {'; '.join(map(str, changes))}."
        )


def stories_to_try(store: Store, project: Project, most: int | None) -> DaysWork:
    """Return what a new run should take.

    A deferred story stays in the backlog, and would be paid for again every day.
    """
    plan = preview_stories(project, Selection())

    def keeps_failing(story: Story) -> bool:
        backlog = plan.workspace.backlog_name
        tries = stories.latest_tries(store, project.id, backlog, story.key, _MOST_TRIES)
        return len(tries) == _MOST_TRIES and all(
            each.phase is Phase.DEFERRED and each.title == story.title and story.text in each.text
            for each in tries
        )

    left_out = tuple(story.key for story in plan.stories if keeps_failing(story))
    selection = Selection(max_stories=most, left_out=left_out)
    rest = preview_stories(project, selection) if left_out else plan
    failing = [f"{key} was deferred twice. Reword it, or start it by hand." for key in left_out]
    return DaysWork(selection if rest.stories else None, [*failing, *rest.held_back])


def entries_to_try(store: Store, project: Project, most: int | None) -> DaysWork:
    """Return a sweep's work if an entry is open that the last neither left nor failed at."""
    left_open: set[str] = set()
    last = next((run for run in project_runs(store, project) if run.kind is RunKind.SWEEP), None)
    if last and last.state is State.FINISHED:
        with suppress(FileNotFoundError):
            rulings = stored_rulings(runs.folder(store, last.id))
            left_open = {key for each in rulings if each.action != "bundle" for key in each.keys}
        left_open |= {key for each in stories.in_run(store, last.id) for key in each.closes}
    plan = preview_sweep(project)
    has_news = any(entry.key not in left_open for entry in plan.stories)
    return DaysWork(Selection(max_stories=most) if has_news else None, plan.held_back)


def _passes(store: Store, project: Project, run: Run) -> bool:
    """Return whether a new day may have ended the cause of the pause, or leaves other work."""
    reason, begun = run.reason or "", stories.in_run(store, run.id)
    if any(each.is_parked and each.reason in reason for each in begun):
        keys = {stories.get(store, each.story_id).key for each in begun}
        return run.kind is RunKind.STORIES and any(
            story.key not in keys and not keys.intersection(story.depends_on)
            for story in preview_stories(
                project, replace(run.options.selection, max_stories=None)
            ).stories
        )
    # A resume is refused, with the time of the reset, while the window is still too full.
    if has_only_delivery_left(store, run.id) or has_paused_at_a_window(store, run):
        return True
    # A pause names the setting that is its cause.
    causes = ["stories.github_label", *(cap.setting for cap in HARD_CAPS if cap.scope is Per.DAY)]
    if any(setting in reason for setting in causes):
        return True
    latest = (each.session_id for each in begun if not each.is_settled)
    return any(sessions.get(store, id).outcome == Outcome.UNAVAILABLE for id in latest if id)


def _edited_since(store: Store, project: Project, run: Run) -> list[str]:
    """Return the uncommitted files that were written after the run had ended."""
    ended_at = _ended_at(store, run)
    names = Workspace.of(project.root, run.options).uncommitted_work()
    present = (name for name in names if (project.root / name).exists())
    return [name for name in present if (project.root / name).lstat().st_mtime > ended_at]


def _ended_at(store: Store, run: Run) -> float:
    if run.ended_at is not None:
        return run.ended_at
    written = (log.lstat().st_mtime for log in runs.folder(store, run.id).glob("*/*/*"))
    return max(written, default=run.started_at) + _SILENT_WORK_SECONDS
