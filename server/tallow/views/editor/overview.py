"""The rows of the editor's Tallow view: what waits for a person, then runs, then nights."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tallow.budget.caps import BudgetStatus
from tallow.config.models import Settings
from tallow.meter.budget_status import (
    budget_status_of,
    stored_limits,
    story_budget,
)
from tallow.meter.caps import NIGHT_CAP, CapSettings
from tallow.meter.usage_limits import Wait, current_wait
from tallow.runs.project import Project
from tallow.store import journal, overview, sessions, stories
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import LANES, Run, State
from tallow.store.sessions import Session, total_usage
from tallow.store.stories import Phase, Progress
from tallow.stories.job import triage_key
from tallow.views.advice import editors_words
from tallow.views.buttons import (
    Button,
    Discard,
    RaiseBudget,
    Restore,
    ShowDiff,
    ShowReport,
    ShowSession,
)
from tallow.views.editor.alerts import SHOWN_AS_STATE, Alert, alert_of, waiting_alerts
from tallow.views.editor.changed_settings import unapplied
from tallow.views.editor.deferrals import dismiss_button, failure_button
from tallow.views.editor.night_notices import waiting_prompts
from tallow.views.editor.night_rows import cut_short_rows, night_rows, proposal_rows
from tallow.views.editor.notices import report_button
from tallow.views.editor.pauses import controls, details_buttons, reason_now
from tallow.views.editor.project_files import ProjectFiles, saved_files
from tallow.views.editor.project_view import offers_to_raise
from tallow.views.editor.rows import (
    KIND_NAMES,
    MOST_OF_A_KIND,
    MOST_SESSIONS,
    WAIT_MARK,
    Row,
    newest_only,
    recent_runs,
    run_name,
    run_row,
)
from tallow.views.editor.run_notices import answer_button, unanswered
from tallow.views.editor.standing_rows import standing_sections
from tallow.views.editor.story_texts import story_name
from tallow.views.editor.trial_rows import trial_rows
from tallow.views.numbers import brief
from tallow.views.run import describe_wait, short_wait

_NEEDS_RESUME = (State.PAUSED, State.INTERRUPTED, State.FAILED)
MOST_STORIES = 50
MOST_ALERTS = 50
_MOST_OPEN = 2


def overview_rows(store: Store, project: Project) -> list[Row]:
    """Return the view's sections, of which a project that has never run has none."""
    day_runs, night_runs, trial_runs = (recent_runs(store, project, lane) for lane in LANES)
    waiting = waiting_rows(store, project, day_runs[:1] + night_runs[:1] + trial_runs[:1])
    files = saved_files(project.root)
    alerts = waiting_alerts(store, project.id, files)
    run_rows = [_story_run(store, run, run is day_runs[0], files) for run in day_runs]
    sections = [
        _waiting_section(waiting, alerts),
        Row("runs", "Runs", "in weighted tokens", children=newest_only(run_rows)),
        Row("nights", "Nights", children=night_rows(store, project, night_runs)),
        Row("trials", "Trials", children=trial_rows(store, trial_runs)),
        *standing_sections(store, project),
    ]
    return [replace(section, expanded=True) for section in sections if section.children]


def story_rows(store: Store, run: Run) -> list[Row]:
    """Return the rows of a run's latest stories, for when the run's own row is opened."""
    limits, wait = stored_limits(store, run.id), current_wait(store, run)
    latest = overview.recent_progress(store, run.id, MOST_STORIES)
    rows = [_story(store, run, progress, limits, wait) for progress in latest]
    if earlier := sum(overview.phase_counts(store, run.id).values()) - len(rows):
        words = f"{earlier:,} earlier stories, in the report"
        rows.append(Row(f"{run.id} more", words, mark="action", click=report_button(run)))
    return [*rows, *_notes(store, run)]


def waiting_rows(store: Store, project: Project, latest: Sequence[Run]) -> list[Row]:
    """Return what waits for a person, alerts aside. `latest` is the newest run of each lane."""
    files = saved_files(project.root)
    caps = [*_caps(store, project)][:MOST_OF_A_KIND]
    raises = [button.action for row in caps for button in row.buttons]
    at_a_cap = {each.run for each in raises if isinstance(each, RaiseBudget)}
    rows = []
    for run in latest:
        asked = [*_questions(store, run)] if run.state is not State.FINISHED else []
        rows += asked
        if run.state in _NEEDS_RESUME and not asked and run.id not in at_a_cap:
            rows.append(_unfinished(store, run, files.settings_for(store, run)))
    for each in unapplied(store, latest, files):
        row_id, label = f"settings {each.run.id}", "Setting not applied"
        rows.append(Row(row_id, label, each.figures, each.text, "over", each.row_buttons))
    return [*rows, *caps, *cut_short_rows(store, latest, at_a_cap), *proposal_rows(store, project)]


def log_button(run: Run, key: str, session_id: str | None = None) -> Button:
    return Button("Show session", ShowSession(run.id, key, session_id))


def diff_button(run: Run, key: str, title: str = "Show changes") -> Button:
    return Button(title, ShowDiff(run.id, story=key))


def _waiting_section(rows: Sequence[Row], alerts: Sequence[Alert]) -> Row:
    """Return the section. A pile of alerts starts closed, so that each takes one line."""
    children = [*map(_with_buttons, rows)]
    for alert in alerts[-MOST_ALERTS:]:
        row = replace(_alert_row(alert), buttons=[*alert.buttons, dismiss_button(alert.event)])
        children.append(replace(_with_buttons(row), expanded=len(alerts) <= _MOST_OPEN, click=None))
    buttons = [dismiss_button(*(alert.event for alert in alerts))] if alerts[1:] else []
    return Row("waiting", "Waiting for you", mark="waiting", buttons=buttons, children=children)


def _alert_row(alert: Alert) -> Row:
    about = [*filter(None, [alert.story_title, alert.reason])]
    tooltip = "\n".join([alert.label, *about, run_name(alert.run)])
    mark = "deferral" if alert.is_a_deferral else "alert"
    row_id = f"alert {alert.event.id}"
    return Row(row_id, alert.label, " · ".join(about), tooltip, mark, click=alert.buttons[0])


def _notes(store: Store, run: Run) -> Iterator[Row]:
    """Yield the run's alerts that are no story's row, whether or not they still wait."""
    left_out = {*SHOWN_AS_STATE, EventKind.STORY_DEFERRED}
    events = [event for event in journal.alerts(store, run.id) if event.kind not in left_out]
    for event in events[-MOST_OF_A_KIND:]:
        yield replace(_alert_row(alert_of(run, event)), id=f"note {event.id}", mark="note")


def _with_buttons(row: Row) -> Row:
    """Return the row with a child for each button but Discard, which cannot be undone."""
    safe = [each for each in row.buttons if not isinstance(each.action, Discard)]
    children = [
        Row(f"{row.id} {each.action.command}", each.title, mark="action", click=each)
        for each in safe
    ]
    return replace(row, children=children, expanded=True)


def _story_run(store: Store, run: Run, is_newest: bool, files: ProjectFiles) -> Row:
    counts = overview.phase_counts(store, run.id)
    facts = [f"{counts[end]:,} {end}" for end in (Phase.DONE, Phase.DEFERRED) if end in counts]
    row = run_row(store, run, is_newest, facts)
    if is_newest:
        settings = files.settings_for(store, run)
        stored = editors_words(run.reason or "")
        tooltip = row.tooltip.replace(stored, reason_now(store, run, settings))
        row = replace(row, tooltip=tooltip, buttons=controls(store, run, settings))
    if run.state is State.FINISHED and Phase.DEFERRED in counts:
        row = replace(row, mark=Phase.DEFERRED)
    buttons = [*row.buttons, report_button(run)]
    return replace(row, buttons=buttons, has_stories=bool(counts), expanded=is_newest)


def _story(
    store: Store, run: Run, progress: Progress, limits: CapSettings, wait: Wait | None
) -> Row:
    story = stories.get(store, progress.story_id)
    budget, key = story_budget(store, story, limits), story.key
    own = [session for session in sessions.of_story(store, story.id) if session.run_id == run.id]
    buttons = [log_button(run, key)]
    children = [_session(run, key, session) for session in own[-MOST_SESSIONS:]]
    if progress.is_deferred:
        show, restore = diff_button(run, key, "Show saved work"), Restore(key, run.id)
        buttons += [show, Button("Restore", restore)] if progress.saved_ref else []
        children += [
            Row(f"{run.id} {key} {each.title}", each.title, mark="action", click=each)
            for each in (failure_button(run, key), *buttons[1:])
        ]
    else:
        buttons.append(diff_button(run, key))
    is_at_rest = progress.is_settled or progress.phase is Phase.ESCALATED
    mark = progress.phase.value if is_at_rest else run.state.value
    name = "Triage" if key == triage_key(run.id) else story_name(key, progress)
    phase = "" if progress.phase is Phase.DONE else f" · {progress.phase}"
    reason = progress.reason
    share = BudgetStatus(
        total_usage(own),
        run.display_weight,
        0,
        any(budget_status_of(session, run.display_weight).estimated for session in own),
    )
    figure, lines = brief(share), [f"{progress.phase}: {share}", f"In all its runs: {budget}"]
    if share.usage == budget.usage:
        figure, lines = (
            figure if progress.is_settled else brief(budget),
            [f"{progress.phase}: {budget}"],
        )
    if wait and key in wait.stories:
        mark, phase, reason = WAIT_MARK, f" · {short_wait(wait)}", describe_wait(wait)
    return Row(
        f"{run.id} {story.id}",
        name,
        figure + phase,
        "\n".join(filter(None, [name, *lines, reason])),
        mark,
        buttons,
        click=buttons[:2][-1] if progress.is_settled else buttons[0],
        children=children,
    )


def _session(run: Run, key: str, session: Session) -> Row:
    spend = budget_status_of(session, run.display_weight)
    outcome = (session.outcome or run.state).replace("_", " ")
    return Row(
        session.id,
        session.stage.capitalize(),
        f"{brief(spend)} · {outcome} · {session.agent}",
        "\n".join(filter(None, [str(spend), session.cause])),
        "session",
        click=log_button(run, key, session.id),
    )


def _questions(store: Store, run: Run) -> Iterator[Row]:
    for question in unanswered(store, run.id)[:MOST_OF_A_KIND]:
        key, buttons = question.key, [answer_button(question)]
        if overview.last_progress(store, run.project_id, run.id, key):
            buttons += [log_button(run, key), diff_button(run, key)]
        asks = f"{key} asks"
        yield Row(
            f"ask {key}", asks, question.text, f"{asks}: {question.text}", "question", buttons
        )


def _unfinished(store: Store, run: Run, settings: Settings) -> Row:
    label, reason = f"{KIND_NAMES[run.kind]} {run.state}", reason_now(store, run, settings)
    buttons = controls(store, run, settings)
    if run.state is State.PAUSED and waiting_prompts(store, run):
        buttons.insert(0, Button("Open prompts", ShowReport(run.id)))
        return Row(f"held {run.id}", "Night needs your answers", "", reason, "question", buttons)
    return Row(
        f"held {run.id}", label, reason, reason, run.state, [*buttons, *details_buttons(run)]
    )


def _caps(store: Store, project: Project) -> Iterator[Row]:
    for number, offer in enumerate(offers_to_raise(store, project)):
        for button in offer.buttons:
            match button.action:
                case RaiseBudget(story=str(story)) if _is_deferred(store, project, story):
                    continue  # The deferral's own row has the button.
                case RaiseBudget(story=str(story)):
                    label, limit = f"{story} is over its cap", ""
                case RaiseBudget(limit=limit):
                    label = f"{'Night' if limit == NIGHT_CAP.setting else 'Run'} reached its cap"
            yield Row(f"cap {number}", label, limit, offer.text, "over", [button])


def _is_deferred(store: Store, project: Project, key: str) -> bool:
    last = overview.last_progress(store, project.id, None, key)
    return last is not None and last.is_deferred
