"""The rows of nights and their proposals in the editor's Tallow view."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from tallow.meter.budget_status import budget_status_of
from tallow.night.by_trials.status import evidence_for_proposal
from tallow.runs.project import Project
from tallow.store import nights, proposals, runs, sessions
from tallow.store.database import Store
from tallow.store.nights import PastNight, was_cut_short
from tallow.store.runs import Run, State
from tallow.store.sessions import Session
from tallow.system.text import listing
from tallow.views.buttons import Adopt, Button, Discard, Resume, Review
from tallow.views.editor.notices import report_button
from tallow.views.editor.quick_fixes import skipped_steps
from tallow.views.editor.rows import (
    MOST_OF_A_KIND,
    MOST_SESSIONS,
    Row,
    newest_only,
    run_name,
    run_row,
    start_time,
)
from tallow.views.editor.trial_rows import edit_on_trial_rows
from tallow.views.numbers import brief

_MOST_RULES = 6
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
    return [*edit_on_trial_rows(store, project), *newest_only(rows)]


def cut_short_rows(
    store: Store, latest: Sequence[Run], at_a_cap: Collection[str | None]
) -> Iterator[Row]:
    """Yield the row of a night that its cap cut short, once the cap leaves it room to go on."""
    for run in latest:
        if run.id not in at_a_cap and was_cut_short(store, run):
            said = f"Its cap now has room. {skipped_steps(store, run)}"
            tooltip = f"{said}\nResuming pays only for what was skipped."
            resume = Button("Resume", Resume(run.id))
            yield Row(f"cut short {run.id}", "Night can go on", said, tooltip, "paused", [resume])


def proposal_rows(store: Store, project: Project) -> Iterator[Row]:
    names: dict[str, list[str]] = defaultdict(list)
    rules: dict[str, list[str]] = defaultdict(list)
    for row in proposals.pending(store, project.id) if project.id else ():
        names[row["run_id"]].append(row["name"])
        edits = json.loads(row["edits"])
        rules[row["run_id"]] += [f"{e['op']}: {e['content'] or e['anchor']}" for e in edits]
    for run_id in [*names][:MOST_OF_A_KIND]:
        buttons = [
            Button("Review", Review(run_id)),
            Button("Adopt", Adopt(run_id)),
            Button("Discard", Discard(run_id)),
        ]
        files, run = listing(names[run_id], 3), runs.get(store, run_id)
        said = [f"{run_name(run)} proposes edits to {files}.", *rules[run_id][:_MOST_RULES]]
        tooltip = "\n".join([*said, *evidence_for_proposal(store, run_id)])
        number = nights.number_for(store, run.project_id, run_id)
        about = f"night {number} · {files} · {start_time(run)}"
        yield Row(f"proposal {run_id}", "Proposed edits", about, tooltip, "proposal", buttons)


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
