"""The journal's events as notifications. Each is shown once, by one editor."""

from tallow.budget.caps import BudgetStatus
from tallow.meter.budget_status import measure, spender_of
from tallow.meter.caps import WARNING_CAPS, Cap
from tallow.meter.in_force import settings_in_force
from tallow.runs.liveness import observe
from tallow.runs.project import Project
from tallow.store import journal, overview, questions, sessions, stories
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind, Urgency
from tallow.store.nights import was_cut_short
from tallow.store.questions import Question
from tallow.store.runs import Run, State
from tallow.store.stories import Phase
from tallow.system.text import one_line
from tallow.views.buttons import Answer, Button, Resume, ShowSession, Stop
from tallow.views.editor.alert_notices import SHOW_WAITING, alert_notice, news, summary
from tallow.views.editor.alerts import SHOWN_AS_STATE, waiting_alerts
from tallow.views.editor.night_notices import NIGHT_EVENTS, night_notice, waiting_prompts
from tallow.views.editor.notices import Notice, report_button
from tallow.views.editor.pauses import controls, details_buttons, reason_now
from tallow.views.editor.project_files import ProjectFiles, saved_files
from tallow.views.editor.quick_fixes import cap_stops, go_on_button, raise_button
from tallow.views.editor.schedule_notices import JOB_EVENTS, job_notice

_MOST_AT_ONCE = 3


def claim_notices(store: Store, project: Project, *, has_view: bool = True) -> list[Notice]:
    """Return the notices not yet shown. The caller must show them, as no one else gets them.

    An editor without the Tallow view gets each cap's own warning, however many there are.
    """
    events = journal.claim_notifications(store, project.id)
    if not (events := [*journal.claim_alerts(store, project.id), *events]):
        return []
    alerts = news(waiting_alerts(store, project.id, saved_files(project.root)), events)
    paused = {event.run_id for event in events if event.kind == EventKind.RUN_PAUSED}
    told = [
        (event, notice)
        for event in events
        if event.run_id is None or event.kind in SHOWN_AS_STATE
        if event.kind != EventKind.STORY_ESCALATED or event.run_id not in paused
        if (notice := _notice(store, event))
    ]
    pile = [alert for alert in alerts if not _is_urgent(store, alert.event)]
    of_stories = [
        event
        for event, _ in told
        if event.run_id and event.fields.get("story") and not _is_urgent(store, event)
        if has_view or event.kind not in WARNING_CAPS
    ]
    told += [(alert.event, alert_notice(alert)) for alert in alerts]
    told.sort(key=lambda pair: pair[0].id)
    if len(pile) <= 1 and len(pile) + len(of_stories) <= _MOST_AT_ONCE:
        return [notice for _, notice in told]
    summed_up = {event.id for event in (*of_stories, *(alert.event for alert in pile))}
    rest = [notice for event, notice in told if event.id not in summed_up]
    return [summary(store, pile, of_stories), *rest]


def finish_notices(store: Store, run: Run | None) -> list[Notice]:
    """Return the offer of a finished run's report, if no editor has made it yet."""
    if run is None or run.state is not State.FINISHED:
        return []
    events = journal.claim_routine(store, run.id, EventKind.RUN_FINISHED)
    if Phase.DEFERRED in overview.phase_counts(store, run.id):
        return [Notice(e.text, "warning", [SHOW_WAITING, report_button(run)]) for e in events[-1:]]
    return [Notice(event.text, "info", [report_button(run)]) for event in events[-1:]]


def opening_notices(store: Store, run_id: str) -> list[Notice]:
    """Return the warnings from a run's latest start or resume, for whoever asked for it."""
    notices: list[Notice] = []
    for event in journal.of_run(store, run_id):
        if event.kind == EventKind.RUN_RESUME:
            notices.clear()
        elif event.kind == EventKind.WARNING:
            notices.append(Notice(event.message, "warning"))
        elif event.kind == EventKind.SETTINGS_CHANGED and "story" not in event.fields:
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


def _is_urgent(store: Store, event: Event) -> bool:
    """Return whether it is of a story that is spending now, and so needs its own Stop button."""
    if event.urgency is not Urgency.NOTIFY or event.run_id is None:
        return False
    phase = stories.unsettled_phases(store, event.run_id).get(event.fields.get("story", ""))
    is_at_work = phase not in (None, Phase.ESCALATED, Phase.CARRIED)
    return is_at_work and observe(store, event.run_id).state is State.RUNNING


def _notice(store: Store, event: Event) -> Notice | None:
    if event.run_id is None:
        return job_notice(store, event) if event.kind in JOB_EVENTS else Notice(event.text)
    run = observe(store, event.run_id)
    if event.kind in NIGHT_EVENTS:
        return night_notice(store, run, event)
    if event.kind == EventKind.STORY_ESCALATED:
        return _question_notice(store, run, event)
    if event.urgency is not Urgency.NOTIFY:
        return None
    settings = ProjectFiles(run.root).settings_for(store, run)
    for stop in cap_stops(store, run, settings):
        if stop.cap.kind == event.kind:
            show = [report_button(run)] if run.state is State.FINISHED else []
            return Notice(stop.message, "warning", [go_on_button(stop), *show])
    state, text, buttons = run.state, event.text, []
    if state is State.RUNNING:
        buttons.append(Button("Stop run", Stop(event.run_id)))
    if cap := WARNING_CAPS.get(event.kind):
        if (now := _budget_now(store, run, cap, event.fields["session"])).is_over:
            buttons.append(raise_button(cap, event.fields["story"], now))
    elif event.kind == EventKind.NIGHT_BUDGET_REACHED and was_cut_short(store, run):
        buttons += [Button("Resume", Resume(run.id)), report_button(run)]  # It has room by now.
    elif state in (State.PAUSED, State.FAILED):
        buttons += map(answer_button, unanswered(store, run.id)[:1])
        buttons += [*controls(store, run, settings), *details_buttons(run)]
        if event.fields.get("reason") == run.reason:
            text = f"{event.title}: {one_line(reason_now(store, run, settings), 1_000)}"
    opens = (
        waiting_prompts(store, run) if event.kind == EventKind.RUN_PAUSED and run.is_night else None
    )
    return Notice(
        text, "error" if event.kind == EventKind.RUN_FAILED else "warning", buttons, opens
    )


def _question_notice(store: Store, run: Run, event: Event) -> Notice | None:
    """Return the question of a story that waits while others go on. A pause tells of any other."""
    key, parallel = event.fields["story"], settings_in_force(store, run.id).stories.parallel
    asked = [question for question in unanswered(store, run.id) if question.key == key]
    if not asked or not (event.urgency is Urgency.NOTIFY or parallel > 1):
        return None
    buttons = [answer_button(asked[0]), Button("Show session", ShowSession(run.id, key))]
    return Notice(f"{event.title}: {one_line(asked[0].text, 600)}", "warning", buttons)


def _budget_now(store: Store, run: Run, cap: Cap, session_id: str) -> BudgetStatus:
    """Return the spend and the cap as they are now, since a warning may have waited all night."""
    limits = ProjectFiles(run.root).limits_for(store, run)
    return measure(store, cap, spender_of(store, sessions.get(store, session_id)), limits)
