"""The journal's events as notifications. Each is shown once, by one editor."""

from tallow.budget.caps import BudgetStatus
from tallow.meter.budget_status import measure, spender_of
from tallow.meter.caps import WARNING_CAPS, Cap
from tallow.meter.in_force import settings_in_force
from tallow.runs.liveness import observe
from tallow.runs.project import Project
from tallow.store import journal, questions, sessions
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind
from tallow.store.questions import Question
from tallow.store.runs import Run, State
from tallow.views.buttons import Answer, Button, Resume, Stop
from tallow.views.editor.night_notices import NIGHT_EVENTS, night_notice, waiting_prompts
from tallow.views.editor.notices import Notice, report_button
from tallow.views.editor.project_files import ProjectFiles
from tallow.views.editor.quick_fixes import cap_stops, go_on_button, raise_button


def claim_notices(store: Store, project: Project) -> list[Notice]:
    """Return the notices not yet shown. The caller must show them, as no one else gets them."""
    events = journal.claim_notifications(store, project.id)
    return [notice for event in events if (notice := _notice(store, event))]


def finish_notices(store: Store, run: Run | None) -> list[Notice]:
    """Return the offer of a finished run's report, if no editor has made it yet."""
    if run is None or run.state is not State.FINISHED:
        return []
    events = journal.claim_routine(store, run.id, EventKind.RUN_FINISHED)
    return [Notice(event.text, "info", [report_button(run)]) for event in events[-1:]]


def opening_notices(store: Store, run_id: str) -> list[Notice]:
    """Return the warnings from a run's latest start or resume, for whoever asked for it."""
    notices: list[Notice] = []
    for event in journal.of_run(store, run_id):
        if event.kind == EventKind.RUN_RESUME:
            notices.clear()
        elif event.kind == EventKind.WARNING:
            notices.append(Notice(event.message, "warning"))
        elif event.kind == EventKind.SETTINGS_CHANGED:
            notices.append(Notice(event.text))
    return notices


def resume_offers(latest: list[Run]) -> list[Notice]:
    """Return an offer to resume each interrupted run, for an editor that has just opened.

    A worker that dies writes no event, so there is no notice to claim.
    """
    return [
        Notice(
            f"Tallow's last {'night' if run.is_night else 'run'} was interrupted. {run.reason}",
            "warning",
            [Button("Resume", Resume(run.id))],
        )
        for run in latest
        if run.state is State.INTERRUPTED
    ]


def answer_button(question: Question) -> Button:
    return Button("Answer", Answer(story=question.key))


def unanswered(store: Store, run_id: str) -> list[Question]:
    return [question for question in questions.of_run(store, run_id) if question.answer is None]


def _notice(store: Store, event: Event) -> Notice | None:
    if event.run_id is None:
        return Notice(event.text)
    run = observe(store, event.run_id)
    if event.kind in NIGHT_EVENTS:
        return night_notice(store, run, event)
    for stop in cap_stops(store, run, settings_in_force(store, run.id)):
        if stop.cap.kind == event.kind:
            show = [report_button(run)] if run.state is State.FINISHED else []
            return Notice(stop.message, "warning", [go_on_button(stop), *show])
    state, buttons = run.state, []
    if state is State.RUNNING:
        buttons.append(Button("Stop run", Stop(event.run_id)))
    if cap := WARNING_CAPS.get(event.kind):
        if (now := _budget_now(store, run, cap, event.fields["session"])).is_over:
            buttons.append(raise_button(cap, event.fields["story"], now))
    elif state in (State.PAUSED, State.FAILED):
        buttons += map(answer_button, unanswered(store, run.id)[:1])
        buttons.append(Button("Resume", Resume(event.run_id)))
    opens = (
        waiting_prompts(store, run) if event.kind == EventKind.RUN_PAUSED and run.is_night else None
    )
    return Notice(
        event.text, "error" if event.kind == EventKind.RUN_FAILED else "warning", buttons, opens
    )


def _budget_now(store: Store, run: Run, cap: Cap, session_id: str) -> BudgetStatus:
    """Return the spend and the cap as they are now, since a warning may have waited all night."""
    limits = ProjectFiles(run.root).limits_for(store, run)
    return measure(store, cap, spender_of(store, sessions.get(store, session_id)), limits)
