"""The Tallow view: what waits for a person, then runs, then nights."""

from collections.abc import Sequence
from dataclasses import replace

from tallow.meter.budget_status import (
    StoryLimits,
    budget_status_of,
    budget_status_of_run,
    story_budget,
    story_limits,
)
from tallow.meter.usage_limits import Wait, current_wait
from tallow.runs.liveness import observe
from tallow.runs.project import Project
from tallow.store import nights, overview, runs, sessions, stories
from tallow.store.database import Store
from tallow.store.nights import PastNight
from tallow.store.runs import Run, RunKind, State
from tallow.store.sessions import Session
from tallow.store.stories import Phase, Progress
from tallow.stories.job import triage_key
from tallow.views.limit_wait import describe_wait, short_wait
from tallow.views.notices import Action
from tallow.views.numbers import brief
from tallow.views.rows import (
    Row,
    diff_action,
    log_action,
    resume_action,
    start_time,
    stop_action,
)
from tallow.views.story_texts import story_name
from tallow.views.waiting import waiting_rows

MOST_RUNS = 10
MOST_STORIES = 50
MOST_SESSIONS = 12
WAIT_MARK = "usage-limit"


def overview_rows(store: Store, project: Project) -> list[Row]:
    """Empty for a project that has never run."""
    day_runs, night_runs = (recent(store, project, nights=each) for each in (False, True))
    waiting = waiting_rows(store, project, day_runs[:1] + night_runs[:1])
    scored = {night.run_id: night for night in nights.history(store, project.id)}
    run_rows = [_run(store, run, run is day_runs[0]) for run in day_runs]
    night_rows = [
        _night(store, run, run is night_runs[0], scored.get(run.id)) for run in night_runs
    ]
    sections = [
        Row("waiting", "Waiting for you", mark="waiting", children=[*map(_with_buttons, waiting)]),
        Row("runs", "Runs", "in weighted tokens", children=_bounded(run_rows)),
        Row("nights", "Nights", children=_bounded(night_rows)),
    ]
    return [replace(section, expanded=True) for section in sections if section.children]


def story_rows(store: Store, run: Run) -> list[Row]:
    limits, found = (
        story_limits(store, run.id),
        overview.recent_progress(store, run.id, MOST_STORIES),
    )
    wait = current_wait(store, run)
    rows = [_story(store, run, progress, limits, wait) for progress in found]
    if earlier := sum(overview.phase_counts(store, run.id).values()) - len(rows):
        rows.append(Row(f"{run.id} more", "", f"{earlier:,} earlier: tallow status {run.id}"))
    return rows


def recent(store: Store, project: Project, *, nights: bool) -> list[Run]:
    """Newest first, and one more than is shown."""
    ids = overview.recent_runs(store, project.id, nights=nights, most=MOST_RUNS + 1)
    return [observe(store, run_id) for run_id in ids]


def run_controls(run: Run) -> list[Action]:
    """For the newest of its kind, since later work bars a resume."""
    if run.state is State.FINISHED:
        return []
    return [stop_action(run) if run.state is State.RUNNING else resume_action(run)]


def _with_buttons(row: Row) -> Row:
    """Discarding cannot be undone, so it is not left one stray click away."""
    safe = [action for action in row.actions if action.command != "tallow.discard"]
    buttons = [Row(f"{row.id} {a.command}", a.title, mark="action", click=a) for a in safe]
    return replace(row, children=buttons, expanded=True)


def _bounded(rows: Sequence[Row]) -> list[Row]:
    more = [Row(f"{row.id} more", "", "Earlier ones: tallow runs") for row in rows[MOST_RUNS:]]
    return [*rows[:MOST_RUNS], *more]


def _any_run(store: Store, run: Run, is_newest: bool, facts: Sequence[str]) -> Row:
    spend = budget_status_of_run(store, run.id, run.display_weight)
    wait = current_wait(store, run)
    state = [] if run.state is State.FINISHED else [short_wait(wait) if wait else run.state.value]
    reason = describe_wait(wait) if wait else run.reason
    tooltip = [f"Run {run.id} is {run.state}.", reason, str(spend)]
    return Row(
        run.id,
        f"Sweep, {start_time(run)}" if run.kind == RunKind.SWEEP else start_time(run),
        " · ".join([*state, brief(spend), *facts]),
        "\n".join(filter(None, tooltip)),
        WAIT_MARK if wait else run.state,
        run_controls(run) if is_newest else [],
        run=run.id,
    )


def _run(store: Store, run: Run, is_newest: bool) -> Row:
    counts = overview.phase_counts(store, run.id)
    facts = [f"{counts[end]:,} {end}" for end in (Phase.DONE, Phase.DEFERRED) if end in counts]
    row = _any_run(store, run, is_newest, facts)
    return replace(row, has_stories=bool(counts), expanded=is_newest)


def _night(store: Store, run: Run, is_newest: bool, past: PastNight | None) -> Row:
    scores = (past.baseline_score, past.candidate_score) if past else ()
    score = " → ".join(f"{each:.0%}" for each in scores if each is not None)
    row = _any_run(store, run, is_newest, [score] if score else [])
    steps = [_step(run, step) for step in sessions.of_run(store, run.id)[-MOST_SESSIONS:]]
    row = replace(row, children=steps)
    if past and score:
        gate = past.gate_action.replace("_", " ")
        row = replace(row, tooltip=f"{row.tooltip}\nValidation score: {score}. Gate: {gate}.")
    if not (runs.folder(store, run.id) / "report.md").exists():
        return row
    report = Action("Show report", "tallow.showReport", {"run": run.id})
    return replace(row, click=report, actions=[*row.actions, report])


def _step(run: Run, step: Session) -> Row:
    spend = budget_status_of([step], run.display_weight)
    return Row(step.id, step.stage.capitalize(), brief(spend), str(spend))


def _story(
    store: Store, run: Run, progress: Progress, limits: StoryLimits, wait: Wait | None
) -> Row:
    story = stories.get(store, progress.story_id)
    budget, key = story_budget(store, story, limits), story.key
    own = [session for session in sessions.of_story(store, story.id) if session.run_id == run.id]
    actions = [log_action(run, key)]
    children = [_session(run, key, session) for session in own[-MOST_SESSIONS:]]
    if progress.phase is not Phase.DEFERRED:
        actions.append(diff_action(run, key))
    elif progress.saved_ref:
        actions.append(diff_action(run, key, "Show saved work"))
        children.append(Row(progress.saved_ref, "Show saved work", mark="action", click=actions[1]))
    if progress.is_settled or progress.phase is Phase.ESCALATED:
        mark = progress.phase.value
    else:
        mark = run.state.value
    name = "Triage" if key == triage_key(run.id) else story_name(key, progress)
    phase = "" if progress.phase is Phase.DONE else f" · {progress.phase}"
    reason = progress.reason
    if wait and key in wait.stories:
        mark, phase, reason = WAIT_MARK, f" · {short_wait(wait)}", describe_wait(wait)
    return Row(
        f"{run.id} {story.id}",
        name,
        brief(replace(budget, cap=0) if progress.is_settled else budget) + phase,
        "\n".join(filter(None, [name, f"{progress.phase}: {budget}", reason])),
        mark,
        actions,
        click=actions[-1] if progress.is_settled else actions[0],
        children=children,
    )


def _session(run: Run, key: str, session: Session) -> Row:
    spend = budget_status_of([session], run.display_weight)
    outcome = (session.outcome or run.state).replace("_", " ")
    return Row(
        session.id,
        session.stage.capitalize(),
        f"{brief(spend)} · {outcome} · {session.agent}",
        "\n".join(filter(None, [str(spend), session.cause])),
        "session",
        click=log_action(run, key, session.id),
    )
