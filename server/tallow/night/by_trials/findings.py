"""Put what an edit's trials showed into the night's report."""

import json
from collections.abc import Sequence

from tallow.night.by_trials.draft import Draft
from tallow.night.by_trials.status import EditStatus
from tallow.night.edits.staging import Change
from tallow.night.report import (
    ArmTotals,
    EditTrials,
    GateAction,
    Report,
    ReportedEdit,
    StepTokens,
    Tokens,
)
from tallow.store.pending_edits import EditState
from tallow.store.trials import ArmName

_ACTIONS: dict[EditState, tuple[GateAction, str]] = {
    "accepted": (GateAction.ACCEPTED, "Trials confirmed the edit"),
    "pending": (GateAction.UNDECIDED, "The edit is still on trial"),
    "not_shown": (GateAction.REJECTED, "The edit was not shown to help, and is dropped for good"),
    "discarded": (GateAction.REJECTED, "The edit was discarded during its trials"),
    "outdated": (GateAction.REJECTED, "The edit no longer fits its file"),
}


def add_trials(
    report: Report,
    status: EditStatus | None,
    idle: tuple[GateAction, str],
    changes: Sequence[Change],
    notes: Sequence[str],
) -> None:
    """Overrule what the text tasks said, since in this mode they only suggest an edit."""
    report.confirmation, report.edits = None, []
    report.accepted = report.confirmed = bool(changes)
    report.staged = [] if report.dry_run else [change.document.name for change in changes]
    report.notes = [*notes, *report.notes]
    report.steps = _one_row_a_step(report.steps)
    if not status:
        report.trials, (report.gate_action, report.no_edits_reason) = None, idle
        return
    report.gate_action, headline = _ACTIONS[status.edit.state]
    report.trials, report.no_edits_reason = _trials(status, headline), ""
    if changes:
        report.edits = report.trials.edits
    elif report.gate_action is GateAction.REJECTED:
        report.rejected_edits += report.trials.edits


def _trials(status: EditStatus, headline: str) -> EditTrials:
    edit, evidence, is_open = status.edit, status.evidence, status.edit.state == "pending"

    def totals(arm: ArmName) -> ArmTotals:
        tokens = [trial.tokens for trial in evidence.scored(arm)]
        weighted = None if None in tokens else sum(filter(None, tokens))
        return ArmTotals(len(tokens), evidence.passes(arm), weighted)

    return EditTrials(
        verdict=evidence.verdict.value,
        headline=f"{headline} ({status.progress})",
        source=edit.source,
        made_by=edit.run_id,
        edits=[
            ReportedEdit(
                file.kind, each.op, each.content, each.anchor, each.rationale, file=file.name
            )
            for file in Draft.of(edit).files
            for each in file.edits
        ],
        taught_by=json.loads(edit.taught_by),
        tasks=[task.id for task in evidence.comparison.tasks],
        tasks_judged=evidence.standing.tasks,
        arms={"old": totals("old"), "new": totals("new")},
        trials_left=evidence.trials_left * is_open,
        tokens_to_finish=evidence.cost_to_finish.tokens * is_open,
        findings=status.sentences,
    )


def _one_row_a_step(steps: Sequence[StepTokens]) -> list[StepTokens]:
    """Sum the rows that share a name, since each trial is a session of its own."""

    def total(name: str) -> StepTokens:
        own = [step for step in steps if step.step == name]
        sums = {kind: sum(getattr(step, kind) for step in own) for kind in Tokens.__struct_fields__}
        return StepTokens(name, **sums)

    return [*map(total, dict.fromkeys(step.step for step in steps))]
