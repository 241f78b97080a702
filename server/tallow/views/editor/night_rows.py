"""The rows of nights, trials and proposals in the editor's Tallow view."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tallow.meter.budget_status import budget_status_of
from tallow.night.by_trials.status import evidence_for_proposal, pending_status
from tallow.runs.project import Project
from tallow.store import journal, nights, proposals, runs, sessions
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.nights import PastNight
from tallow.store.runs import Run, State
from tallow.store.sessions import Session
from tallow.system.text import listing
from tallow.views.buttons import Adopt, Button, Discard, Review
from tallow.views.editor.notices import report_button
from tallow.views.editor.rows import (
    MOST_OF_A_KIND,
    MOST_SESSIONS,
    Row,
    newest_only,
    run_name,
    run_row,
)
from tallow.views.numbers import brief

# A night that ended with one of these gate actions staged nothing, whatever its trials scored.
_WHY_UNCHANGED = {
    "reject": "no edit kept",
    "greedy_noop": "no edit kept",
    "reject_unverified": "edits unverified",
    "undecided": "edits undecided",
    "budget_exhausted": "out of budget",
    "no_tasks": "nothing to learn from",
}


def night_rows(store: Store, project: Project, recent: Sequence[Run]) -> list[Row]:
    scored = {night.run_id: night for night in nights.history(store, project.id)}
    rows = [_night(store, run, run is recent[0], scored.get(run.id)) for run in recent]
    return [*_on_trial(store, project), *newest_only(rows)]


def trial_rows(store: Store, recent: Sequence[Run]) -> list[Row]:
    return newest_only([_trial(store, run, run is recent[0]) for run in recent])


def proposal_rows(store: Store, project: Project) -> Iterator[Row]:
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


def _trial(store: Store, run: Run, is_newest: bool) -> Row:
    verdicts = journal.of_kinds(store, run.id, (EventKind.TRIAL_VERDICT,))[-1:]
    row = run_row(store, run, is_newest, [event.title for event in verdicts])
    report = report_button(run)
    return replace(row, click=report, buttons=[*row.buttons, report])


def _night(store: Store, run: Run, is_newest: bool, past: PastNight | None) -> Row:
    scores = (past.baseline_score, past.candidate_score) if past else ()
    score = " → ".join(f"{each:.0%}" for each in scores if each is not None)
    why_not = _WHY_UNCHANGED.get(past.gate_action) if past else None
    row = run_row(store, run, is_newest, [*filter(None, [why_not or score])])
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


def _on_trial(store: Store, project: Project) -> Iterator[Row]:
    """Yield the row of the edit that is on trial, which waits for nights and not for a person."""
    if status := pending_status(store, project.id):
        evidence, rules = status.evidence, status.edit.summary.split("\n")
        most = f"up to {evidence.cost_to_finish.tokens:,} tokens to finish"
        facts = f"{status.progress} · {most}{'' if evidence.has_history else ', at a guess'}"
        tooltip = "\n".join([status.in_brief, *rules[:8], *status.sentences])
        yield Row(f"on trial {status.edit.id}", "Edit on trial", facts, tooltip, "proposal")
