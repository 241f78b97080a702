"""The rows of the editor's Tallow view: what waits for a person, then runs, then nights."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from tallow.meter.budget_status import (
    budget_status_of,
    budget_status_of_run,
    stored_limits,
    story_budget,
)
from tallow.meter.caps import NIGHT_CAP, CapSettings
from tallow.meter.usage_limits import Wait, current_wait
from tallow.night.by_trials.status import evidence_for_proposal, pending_status
from tallow.runs.liveness import observe
from tallow.runs.project import Project
from tallow.store import journal, nights, overview, proposals, runs, sessions, stories
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.nights import PastNight
from tallow.store.runs import LANES, Run, RunKind, State
from tallow.store.sessions import Session
from tallow.store.stories import Phase, Progress
from tallow.stories.job import triage_key
from tallow.system.text import listing, one_line
from tallow.views.buttons import (
    Adopt,
    Button,
    Discard,
    RaiseBudget,
    Restore,
    Review,
    ShowDiff,
    ShowReport,
    ShowSession,
)
from tallow.views.editor.notices import answer_button, report_button, unanswered, waiting_prompts
from tallow.views.editor.project_view import offers_to_raise
from tallow.views.editor.story_texts import story_name
from tallow.views.numbers import brief
from tallow.views.run import describe_wait, run_controls, short_wait

_KIND_NAMES = {
    RunKind.STORIES: "Run",
    RunKind.SWEEP: "Sweep",
    RunKind.NIGHT: "Night",
    RunKind.TRIAL: "Trial",
}
MOST_OF_A_KIND = 10
_NEEDS_RESUME = (State.PAUSED, State.INTERRUPTED, State.FAILED)
MOST_RUNS = 10
MOST_STORIES = 50
MOST_SESSIONS = 12
WAIT_MARK = "usage-limit"
# A night that ended with one of these gate actions staged nothing, whatever its trials scored.
_WHY_UNCHANGED = {
    "reject": "no edit kept",
    "greedy_noop": "no edit kept",
    "reject_unverified": "edits unverified",
    "undecided": "edits undecided",
    "budget_exhausted": "out of budget",
    "no_tasks": "nothing to learn from",
}


@dataclass(frozen=True)
class Row:
    """A row of the Tallow view. All of its text is plain."""

    id: str
    label: str
    description: str = ""
    tooltip: str = ""
    mark: str = ""
    """The row's kind or state, from which the editor chooses an icon."""
    buttons: Sequence[Button] = ()
    click: Button | None = None
    children: Sequence["Row"] = ()
    expanded: bool = False
    run: str | None = None
    has_stories: bool = False
    """Whether the editor should ask for the row's children when it is opened."""

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "label": one_line(self.label, 200),
            "description": one_line(self.description, 200),
            "tooltip": "\n".join(one_line(line, 1_000) for line in self.tooltip.split("\n")[:20]),
            "mark": self.mark,
            "actions": [button.as_json() for button in self.buttons],
            "click": self.click.as_json() if self.click else None,
            "children": [child.as_json() for child in self.children],
            "expanded": self.expanded,
            "run": self.run,
            "hasStories": self.has_stories,
        }


def overview_rows(store: Store, project: Project) -> list[Row]:
    """Return the view's sections, of which a project that has never run has none."""
    day_runs, night_runs, trial_runs = (recent_runs(store, project, lane) for lane in LANES)
    waiting = waiting_rows(store, project, day_runs[:1] + night_runs[:1] + trial_runs[:1])
    scored = {night.run_id: night for night in nights.history(store, project.id)}
    run_rows = [_story_run(store, run, run is day_runs[0]) for run in day_runs]
    night_rows = [
        _night(store, run, run is night_runs[0], scored.get(run.id)) for run in night_runs
    ]
    trial_rows = [_trial(store, run, run is trial_runs[0]) for run in trial_runs]
    sections = [
        Row("waiting", "Waiting for you", mark="waiting", children=[*map(_with_buttons, waiting)]),
        Row("runs", "Runs", "in weighted tokens", children=_newest_only(run_rows)),
        Row("nights", "Nights", children=[*_on_trial(store, project), *_newest_only(night_rows)]),
        Row("trials", "Trials", children=_newest_only(trial_rows)),
    ]
    return [replace(section, expanded=True) for section in sections if section.children]


def story_rows(store: Store, run: Run) -> list[Row]:
    """Return the rows of a run's latest stories, for when the run's own row is opened."""
    limits, wait = stored_limits(store, run.id), current_wait(store, run)
    latest = overview.recent_progress(store, run.id, MOST_STORIES)
    rows = [_story(store, run, progress, limits, wait) for progress in latest]
    if earlier := sum(overview.phase_counts(store, run.id).values()) - len(rows):
        rows.append(Row(f"{run.id} more", "", f"{earlier:,} earlier: tallow status {run.id}"))
    return rows


def recent_runs(store: Store, project: Project, lane: RunKind) -> list[Run]:
    """Return the latest runs of a lane, newest first, and one more than is shown."""
    ids = overview.recent_runs(store, project.id, lane, most=MOST_RUNS + 1)
    return [observe(store, run_id) for run_id in ids]


def waiting_rows(store: Store, project: Project, latest: Sequence[Run]) -> list[Row]:
    """Return what waits for a person. `latest` is the newest run of each lane."""
    caps = [*_caps(store, project)][:MOST_OF_A_KIND]
    raises = [button.action for row in caps for button in row.buttons]
    at_a_cap = {each.run for each in raises if isinstance(each, RaiseBudget)}
    rows = []
    for run in latest:
        asked = [*_questions(store, run)] if run.state is not State.FINISHED else []
        rows += asked
        if run.state in _NEEDS_RESUME and not asked and run.id not in at_a_cap:
            rows.append(_unfinished(store, run))
    return [*rows, *caps, *_proposals(store, project)]


def run_name(run: Run) -> str:
    return f"{_KIND_NAMES[run.kind]} of {start_time(run)}"


def start_time(run: Run) -> str:
    began = datetime.fromtimestamp(run.started_at).astimezone()
    return f"{began:%b} {began.day}, {began:%H:%M}"


def log_button(run: Run, key: str, session_id: str | None = None) -> Button:
    return Button("Show session", ShowSession(run.id, key, session_id))


def diff_button(run: Run, key: str, title: str = "Show changes") -> Button:
    return Button(title, ShowDiff(run.id, story=key))


def _with_buttons(row: Row) -> Row:
    """Return the row with a child for each button but Discard, which cannot be undone."""
    safe = [each for each in row.buttons if not isinstance(each.action, Discard)]
    children = [
        Row(f"{row.id} {each.action.command}", each.title, mark="action", click=each)
        for each in safe
    ]
    return replace(row, children=children, expanded=True)


def _newest_only(rows: Sequence[Row]) -> list[Row]:
    more = [Row(f"{row.id} more", "", "Earlier ones: tallow runs") for row in rows[MOST_RUNS:]]
    return [*rows[:MOST_RUNS], *more]


def _run_row(store: Store, run: Run, is_newest: bool, facts: Sequence[str]) -> Row:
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
        run_controls(run) if is_newest else [],  # Later work bars a resume.
        run=run.id,
    )


def _story_run(store: Store, run: Run, is_newest: bool) -> Row:
    counts = overview.phase_counts(store, run.id)
    facts = [f"{counts[end]:,} {end}" for end in (Phase.DONE, Phase.DEFERRED) if end in counts]
    row = _run_row(store, run, is_newest, facts)
    buttons = [*row.buttons, report_button(run)]
    return replace(row, buttons=buttons, has_stories=bool(counts), expanded=is_newest)


def _trial(store: Store, run: Run, is_newest: bool) -> Row:
    verdicts = journal.of_kinds(store, run.id, (EventKind.TRIAL_VERDICT,))[-1:]
    row = _run_row(store, run, is_newest, [event.title for event in verdicts])
    report = report_button(run)
    return replace(row, click=report, buttons=[*row.buttons, report])


def _night(store: Store, run: Run, is_newest: bool, past: PastNight | None) -> Row:
    scores = (past.baseline_score, past.candidate_score) if past else ()
    score = " → ".join(f"{each:.0%}" for each in scores if each is not None)
    why_not = _WHY_UNCHANGED.get(past.gate_action) if past else None
    row = _run_row(store, run, is_newest, [*filter(None, [why_not or score])])
    if why_not and run.state is State.FINISHED:
        row = replace(row, mark="unchanged")
    steps = [_step(run, step) for step in sessions.of_run(store, run.id)[-MOST_SESSIONS:]]
    row = replace(row, children=steps)
    if past and score:
        gate = past.gate_action.replace("_", " ")
        row = replace(row, tooltip=f"{row.tooltip}\nValidation score: {score}. Gate: {gate}.")
    if not (runs.folder(store, run.id) / "report.md").exists():
        return row
    report = report_button(run)
    return replace(row, click=report, buttons=[*row.buttons, report])


def _step(run: Run, step: Session) -> Row:
    spend = budget_status_of(step, run.display_weight)
    return Row(step.id, step.stage.capitalize(), brief(spend), str(spend))


def _story(
    store: Store, run: Run, progress: Progress, limits: CapSettings, wait: Wait | None
) -> Row:
    story = stories.get(store, progress.story_id)
    budget, key = story_budget(store, story, limits), story.key
    own = [session for session in sessions.of_story(store, story.id) if session.run_id == run.id]
    buttons = [log_button(run, key)]
    children = [_session(run, key, session) for session in own[-MOST_SESSIONS:]]
    if progress.phase is not Phase.DEFERRED:
        buttons.append(diff_button(run, key))
    elif progress.saved_ref:
        show, restore = diff_button(run, key, "Show saved work"), Restore(key, run.id)
        buttons += [show, Button("Restore", restore)]
        children.append(Row(progress.saved_ref, show.title, mark="action", click=show))
        children.append(Row(f"restore {run.id} {key}", "Restore", mark="action", click=buttons[2]))
    is_at_rest = progress.is_settled or progress.phase is Phase.ESCALATED
    mark = progress.phase.value if is_at_rest else run.state.value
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


def _unfinished(store: Store, run: Run) -> Row:
    label, reason, buttons = (
        f"{_KIND_NAMES[run.kind]} {run.state}",
        run.reason or "",
        run_controls(run),
    )
    if run.state is State.PAUSED and waiting_prompts(store, run):
        buttons.insert(0, Button("Open prompts", ShowReport(run.id)))
        return Row(f"held {run.id}", "Night needs your answers", "", reason, "question", buttons)
    return Row(f"held {run.id}", label, reason, reason, run.state, buttons)


def _caps(store: Store, project: Project) -> Iterator[Row]:
    for number, offer in enumerate(offers_to_raise(store, project)):
        for button in offer.buttons:
            match button.action:
                case RaiseBudget(story=str(story)):
                    label, limit = f"{story} is over its cap", ""
                case RaiseBudget(limit=limit):
                    label = f"{'Night' if limit == NIGHT_CAP.setting else 'Run'} reached its cap"
            yield Row(f"cap {number}", label, limit, offer.text, "over", [button])


def _on_trial(store: Store, project: Project) -> Iterator[Row]:
    """Yield the row of the edit that is on trial, which waits for nights and not for a person."""
    if status := pending_status(store, project.id):
        evidence, rules = status.evidence, status.edit.summary.split("\n")
        most = f"up to {evidence.cost_to_finish.tokens:,} tokens to finish"
        facts = f"{status.progress} · {most}{'' if evidence.has_history else ', at a guess'}"
        tooltip = "\n".join([status.in_brief, *rules[:8], *status.sentences])
        yield Row(f"on trial {status.edit.id}", "Edit on trial", facts, tooltip, "proposal")


def _proposals(store: Store, project: Project) -> Iterator[Row]:
    names = defaultdict(list)
    for row in proposals.pending(store, project.id) if project.id else ():
        names[row["run_id"]].append(row["name"])
    for run_id in [*names][:MOST_OF_A_KIND]:
        buttons = [
            Button("Review", Review(run_id)),
            Button("Adopt", Adopt(run_id)),
            Button("Discard", Discard(run_id)),
        ]
        files, night = listing(names[run_id], 3), run_name(runs.get(store, run_id))
        said = [f"{night} proposes edits to {files}.", *evidence_for_proposal(store, run_id)]
        tooltip = "\n".join(said)
        yield Row(f"proposal {run_id}", "Proposed edits", files, tooltip, "proposal", buttons)
