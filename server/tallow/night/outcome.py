"""What a night found, and how that goes into its report."""

from dataclasses import dataclass, field
from statistics import fmean

from tallow.budget.caps import BudgetStatus
from tallow.night.consolidation import Consolidation
from tallow.night.edits import gate
from tallow.night.edits.documents import DocumentKind
from tallow.night.edits.gate import Comparison
from tallow.night.edits.learned import Edit
from tallow.night.edits.staging import Change
from tallow.night.report import (
    MIN_VALIDATION_TASKS,
    Confirmation,
    GateAction,
    GateTrial,
    HeldOutTest,
    Report,
    ReportedEdit,
    SignTest,
    SkillGroup,
    TaskDelta,
)
from tallow.night.steps import StepKind, StepName
from tallow.night.tasks.task import Result, Task
from tallow.system.text import listing


@dataclass
class Group:
    """What came of one skill's own tasks, when a night edits several skills."""

    skill_name: str
    task_count: int
    consolidation: Consolidation | None = None
    reason: str = ""


@dataclass
class Outcome:
    session_count: int = 0
    harvested_until: float | None = None
    tasks: list[Task] = field(default_factory=list)
    mining_notes: list[str] = field(default_factory=list)
    main: Consolidation | None = None
    held_out: list[Result] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)

    def consolidations(self) -> list[Consolidation]:
        return [c for c in (self.main, *(group.consolidation for group in self.groups)) if c]

    def changes(self) -> list[Change]:
        return [change for each in self.consolidations() for change in each.changes()]


def add_findings(
    report: Report, outcome: Outcome, skipped: list[StepName], budget: BudgetStatus
) -> None:
    """Fill in the members of the report that say what the night found."""
    report.n_sessions, report.n_tasks = outcome.session_count, len(outcome.tasks)
    if outcome.main:
        _add_consolidation(report, outcome.main)
    elif StepName(StepKind.MINING) in skipped:
        report.gate_action = GateAction.BUDGET_EXHAUSTED
    if scores := [result.score for result in outcome.held_out if result.score]:
        hard, soft = fmean(s.hard for s in scores), fmean(s.soft for s in scores)
        report.held_out_test = HeldOutTest(len(scores), hard, soft)
    report.skill_groups = [*map(_skill_group, outcome.groups)]
    # A group is listed once. The final validation never is, since its trial's result stands.
    names = (step.group or str(step) for step in skipped if not step.round)
    report.budget_skipped = list(dict.fromkeys(names))
    report.budget_stopped = bool(skipped)
    report.notes = _notes(outcome, report.budget_skipped, budget)
    report.staged = [] if report.dry_run else [each.document.name for each in outcome.changes()]


def _add_consolidation(report: Report, work: Consolidation) -> None:
    _add_decision(report, work)
    report.n_replayed = len({result.task.id for result in work.baseline + work.training})
    report.holdout_leaked = work.tasks.leaks
    report.no_edits_reason = "" if work.trials else work.why_no_edits
    report.rejected_edits = _rejected_edits(work)
    report.unmatched_edits = [_edit(work, kind, edit) for kind, edit in work.unmatched]
    report.gate_trials = [
        _trial(trial.kind, trial.comparison, trial.kept, trial.blocked_by_regression)
        for trial in work.trials
    ]
    if any(trial.kept for trial in work.trials):
        report.gate_trials.append(_trial("final", work.overall, work.accepted, False))
        report.confirmation = _confirmation(work)


def _skill_group(group: Group) -> SkillGroup:
    entry = SkillGroup(skill_name=group.skill_name, n_tasks=group.task_count, reason=group.reason)
    if work := group.consolidation:
        _add_decision(entry, work)
        entry.status = "consolidated"
        entry.n_applied_edits, entry.n_rejected_edits = len(entry.edits), len(_rejected_edits(work))
    return entry


def _add_decision(entry: Report | SkillGroup, work: Consolidation) -> None:
    entry.gate_action = work.gate_action
    entry.accepted, entry.confirmed = work.accepted, work.confirmed
    entry.baseline_score, entry.candidate_score = work.baseline_score, work.candidate_score
    entry.edits = [
        _edit(work, each.document.kind, e) for each in work.changes() for e in each.edits
    ]


def _rejected_edits(work: Consolidation) -> list[ReportedEdit]:
    failed = (trial for trial in work.trials if not (trial.kept and work.accepted))
    oversize = [_edit(work, kind, edit) for kind, edit in work.oversize]
    for edit in oversize:
        edit.reason = "It would grow the learned block past max_learned_chars."
    return [_edit(work, trial.kind, edit) for trial in failed for edit in trial.edits] + oversize


def _edit(work: Consolidation, kind: DocumentKind, edit: Edit) -> ReportedEdit:
    document = work.original.of_kind(kind)
    file = document.name if kind == "memory" else f"{document.name}/{document.path.name}"
    return ReportedEdit(kind, edit.op, edit.content, edit.anchor, edit.rationale, file=file)


def _trial(target: str, comparison: Comparison, accepted: bool, blocked: bool) -> GateTrial:
    deltas = [
        TaskDelta(pair.task.id, pair.task.tags, pair.before, pair.after, True, pair.status)
        for pair in comparison.pairs
    ]
    return GateTrial(target, comparison.before, comparison.after, accepted, blocked, deltas)


def _confirmation(work: Consolidation) -> Confirmation:
    trial, fresh = work.overall, work.fresh
    short_of_confirmed = "reject" if fresh.verdict == "reject" else "undecided"
    return Confirmation(
        verdict="accept" if work.confirmed else short_of_confirmed,
        trial=SignTest(trial.wins, trial.losses, trial.p_value),
        rounds=work.rounds,
        wins=fresh.wins,
        losses=fresh.losses,
        log_likelihood_ratio=fresh.log_ratio,
        deciding_ratio=gate.DECIDING_LOG_RATIO,
        baseline_score=fresh.before,
        candidate_score=fresh.after,
    )


def _notes(outcome: Outcome, skipped: list[str], budget: BudgetStatus) -> list[str]:
    notes = [*outcome.mining_notes]
    if skipped:
        spend = f"{budget.weighted} of {budget.cap} weighted tokens"
        notes.append(f"max_tokens_per_night reached ({spend}); skipped: {', '.join(skipped)}")
    for work in outcome.consolidations():
        of = "" if work is outcome.main else f" of {work.original.skill.name}"
        if work.why_unconfirmed:
            notes.append(f"The edit{of} was not confirmed again: {work.why_unconfirmed}.")
        if work.gate_action is GateAction.ACCEPTED and work.has_too_few_tasks:
            notes.append(
                f"The validation tasks{of} ({len(work.overall.pairs)}) are too few to tell whether "
                f"an edit helps other tasks. Confirming one takes {MIN_VALIDATION_TASKS}."
            )
        if work.baseline and work.tasks.leaks:
            notes.append(f"Training and validation{of} share a task, so any gain is unverified.")
        if refused := [r.task.id for r in work.baseline + work.training if r.refused]:
            notes.append(f"The model or its content filter refused {listing(refused)}: scored 0.")
        no_score = [r.task for r in work.baseline + work.training if r.score is None]
        if slow := [task.id for task in no_score if task.grading != "rubric"]:
            notes.append(f"A regex took too long, so {listing(slow)} was left out. Simplify it.")
        if unscored := len(no_score) - len(slow):
            notes.append(f"The judge's reply was unreadable for {unscored} answers{of}, left out.")
    if budget.estimated:
        notes.append("Some replies reported no usage, so their tokens are estimated from length.")
    return notes
