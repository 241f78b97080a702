"""The journal's events that a person should not miss, each with the buttons that go on from it.

Every event above routine becomes an alert, unless a set below says why not. An alert waits until
it is dealt with or dismissed, and is the source of a row, a notification and any mark on a line.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from tallow.config.limits import Limits
from tallow.meter.budget_status import story_budget
from tallow.meter.caps import CAPS, STORY_CAP
from tallow.store import journal, runs
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind
from tallow.store.runs import Run, State
from tallow.views.advice import editors_words
from tallow.views.buttons import Button, OpenBacklog, RetryPush, ShowDetails, ShowDiff
from tallow.views.editor.deferrals import (
    WAIT_SECONDS,
    Deferral,
    limits_of_a_new_run,
    observed_runs,
    open_deferrals,
    standing_deferrals,
)
from tallow.views.editor.night_notices import NIGHT_EVENTS
from tallow.views.editor.project_files import ProjectFiles
from tallow.views.editor.quick_fixes import raise_button

SHOWN_AS_STATE = {
    *(cap.kind for cap in CAPS),
    *NIGHT_EVENTS,
    EventKind.RUN_FAILED,
    EventKind.STORY_ESCALATED,
    EventKind.LIMIT_WAIT,
    EventKind.WINDOW_CAP_REACHED,
}
"""Caps, pauses, questions, waits and proposals have rows for as long as they last."""
FOR_THE_RECORD = {EventKind.BRANCH, EventKind.FALLBACK, EventKind.USAGE_UNLOGGED}
"""These ask nothing of anyone, so they are only listed under their run."""

_ABOUT_THE_BACKLOG = {
    EventKind.BACKLOG_CHANGED,
    EventKind.BACKLOG_RESTORED,
    EventKind.OTHERS_MARKED_DONE,
    EventKind.MARK_TAKEN_BACK,
    EventKind.STORY_NOT_MARKED,
    EventKind.STORIES_LEFT,
}
_ABOUT_A_CHANGE = {
    EventKind.STORY_AWAITING_OPERATOR,
    EventKind.COMMITS_STAND,
    EventKind.UNMARKED_WORK,
}
_DELIVERY = (EventKind.PULL_REQUEST, EventKind.PULL_REQUEST_FAILED, EventKind.RUN_RESUME)
_NEW_SETTINGS = (EventKind.SETTINGS_CHANGED, EventKind.RUN_RESUME)


@dataclass(frozen=True)
class Alert:
    event: Event
    run: Run
    label: str
    reason: str
    buttons: Sequence[Button]
    """The first one shows the whole of the reason."""
    story_title: str = ""

    @property
    def is_a_deferral(self) -> bool:
        return self.event.kind == EventKind.STORY_DEFERRED


def waiting_alerts(store: Store, project_id: str | None, files: ProjectFiles) -> list[Alert]:
    """Return the project's alerts that still wait for a person, oldest first."""
    since, left_out = time.time() - WAIT_SECONDS, SHOWN_AS_STATE | FOR_THE_RECORD
    events = journal.undismissed(store, project_id, since, but_for=left_out)
    deferrals = open_deferrals(store, standing_deferrals(store, project_id, events), files)
    limits = limits_of_a_new_run(files)
    alerts = [_of_deferral(store, each, limits) for each, _ in deferrals]
    others = [event for event in events if event.kind != EventKind.STORY_DEFERRED]
    observed = observed_runs(store, others)
    for event in others:
        if _is_open(store, run := observed[event.run_id], event):
            alerts.append(alert_of(run, event))
    return sorted(alerts, key=lambda alert: alert.event.id)


def alert_of(run: Run, event: Event) -> Alert:
    title = "Show saved files" if event.fields.get("ref") else "Show details"
    buttons = [Button(title, ShowDetails(run.id, event=event.id))]
    if event.kind in _ABOUT_THE_BACKLOG:
        buttons.append(Button("Open backlog", OpenBacklog(run.id)))
    elif event.kind in _ABOUT_A_CHANGE:
        buttons.append(Button("Show changes", ShowDiff(run.id, event.fields["story"])))
    elif event.kind == EventKind.PULL_REQUEST_FAILED:
        buttons.append(Button("Retry push", RetryPush(run.id)))
    is_a_name = event.kind == EventKind.BRANCH or "." in event.title.partition(" ")[0]
    label = event.title if is_a_name else event.title[:1].upper() + event.title[1:]
    return Alert(event, run, label, editors_message(event), buttons)


def editors_message(event: Event) -> str:
    """Return the event's message in an editor's words. Its title is what marks it as Tallow's."""
    return editors_words(event.text).removeprefix(f"{event.title}: ") if event.message else ""


def _of_deferral(store: Store, deferral: Deferral, limits: Limits) -> Alert:
    key, reason, buttons = deferral.story.key, deferral.reason, deferral.buttons()
    if (budget := story_budget(store, deferral.story, limits)).is_over:
        buttons.append(raise_button(STORY_CAP, key, budget))
    return Alert(
        deferral.event, deferral.run, f"{key} is deferred", reason, buttons, deferral.progress.title
    )


def _is_open(store: Store, run: Run, event: Event) -> bool:
    """Return whether nothing that has happened since has settled the event."""
    if event.kind == EventKind.SETTINGS_CHANGED:
        # A live run offers the change itself, and a resume tells of it as it takes it up.
        is_ignored = "story" in event.fields and run.state is not State.RUNNING
        return is_ignored and not journal.of_kinds(store, run.id, _NEW_SETTINGS, after_id=event.id)
    if event.kind == EventKind.PULL_REQUEST_FAILED:
        if journal.of_kinds(store, run.id, _DELIVERY, after_id=event.id):
            return False
        if later := _later_story_runs(store, run):
            return all(each.options.branch != run.options.branch for each in later)
        # With a summary the run has paused for this alone, and the latest run's pause has a row.
        return not event.fields["summary"]
    if event.kind == EventKind.STORIES_LEFT:
        # It is written just before the run ends, which an open window does not wait for.
        is_resumed = journal.of_kinds(store, run.id, (EventKind.RUN_RESUME,), after_id=event.id)
        is_ending = run.state in (State.RUNNING, State.FINISHED) and not is_resumed
        return is_ending and not _later_story_runs(store, run)
    return True


def _later_story_runs(store: Store, run: Run) -> list[Run]:
    return [each for each in runs.begun_after(store, run) if each.has_stories]
