"""What a night found."""

import re
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Any

from tallow.budget.caps import BudgetStatus
from tallow.night.consolidation import Consolidation
from tallow.night.edits import gate
from tallow.night.edits.gate import Comparison
from tallow.night.edits.learned import Edit
from tallow.night.edits.staging import Change
from tallow.night.steps import FINAL_VALIDATION, GROUP_PREFIX, MINING
from tallow.night.tasks.task import Result, Task
from tallow.system.text import listing


@dataclass(frozen=True)
class Group:
    """The tasks of one skill in the fan-out."""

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


Json = dict[str, Any]


def findings(outcome: Outcome, skipped_steps: list[str], budget: BudgetStatus) -> Json:
    skipped = budget_skipped(skipped_steps)
    main, scored = outcome.main, [result.score for result in outcome.held_out if result.score]
    held_out = scored and {
        "n_test": len(scored),
        "hard": fmean(score.hard for score in scored),
        "soft": fmean(score.soft for score in scored),
    }
    return {
        "n_sessions": outcome.session_count,
        "n_tasks": len(outcome.tasks),
        "n_replayed": len({r.task.id for r in main.baseline + main.training}) if main else 0,
        **(_consolidation(main) if main else _nothing_to_consolidate(skipped)),
        "held_out_test": held_out or None,
        "skill_groups": [_group(group) for group in outcome.groups],
        "budget_skipped": skipped,
        "budget_stopped": bool(skipped_steps),
        "notes": _notes(outcome, skipped, budget),
    }


def budget_skipped(steps: list[str]) -> list[str]:
    """A group is listed once, and the final validation never: its trial's result stands."""
    listed = (step for step in steps if not re.search(rf"{FINAL_VALIDATION}, round \d+$", step))
    names = (step.rpartition(": ")[0] if step.startswith(GROUP_PREFIX) else step for step in listed)
    return list(dict.fromkeys(names))


def _nothing_to_consolidate(skipped: list[str]) -> Json:
    return {
        "baseline_score": None,
        "candidate_score": None,
        "accepted": False,
        "confirmed": False,
        "gate_action": "budget_exhausted" if MINING in skipped else "no_tasks",
        "holdout_leaked": False,
        "no_edits_reason": "There were no tasks to learn from.",
        **{member: [] for member in ("edits", "rejected_edits", "unmatched_edits", "gate_trials")},
        "confirmation": None,
    }


def _consolidation(work: Consolidation) -> Json:
    tried = [(t.kept and work.accepted, _edit(t.kind, e)) for t in work.trials for e in t.edits]
    too_long = "It would grow the learned block past max_learned_chars."
    trials = [_trial(t.kind, t.comparison, t.kept, t.blocked_by_regression) for t in work.trials]
    anything_kept = any(trial.kept for trial in work.trials)
    if anything_kept:
        trials.append(_trial("final", work.overall, work.accepted, False))
    return {
        "baseline_score": work.baseline_score,
        "candidate_score": work.candidate_score,
        "accepted": work.accepted,
        "confirmed": work.confirmed,
        "gate_action": work.gate_action,
        "holdout_leaked": work.tasks.leaks,
        "no_edits_reason": "" if work.trials else work.why_no_edits,
        "edits": [edit for stands, edit in tried if stands],
        "rejected_edits": [edit for stands, edit in tried if not stands]
        + [_edit(*pair) | {"reason": too_long} for pair in work.oversize],
        "unmatched_edits": [_edit(*pair) for pair in work.unmatched],
        "gate_trials": trials,
        "confirmation": _confirmation(work) if anything_kept else None,
    }


def _confirmation(work: Consolidation) -> Json:
    trial, fresh = work.overall, work.fresh
    return {
        "verdict": "accept" if work.confirmed else fresh.verdict,
        "trial": {"wins": trial.wins, "losses": trial.losses, "p_value": trial.p_value},
        "rounds": work.rounds,
        "wins": fresh.wins,
        "losses": fresh.losses,
        "log_likelihood_ratio": fresh.log_ratio,
        "deciding_ratio": gate.DECIDING_LOG_RATIO,
        "baseline_score": fresh.before,
        "candidate_score": fresh.after,
    }


def _trial(target: str, comparison: Comparison, accepted: bool, blocked: bool) -> Json:
    return {
        "target": target,
        "baseline_score": comparison.before,
        "candidate_score": comparison.after,
        "accepted": accepted,
        "blocked_by_regression": blocked,
        "task_deltas": [
            {
                "task_id": pair.task.id,
                "tags": pair.task.tags,
                "baseline_score": pair.before,
                "candidate_score": pair.after,
                "scores_are_finite": True,
                "status": pair.status,
            }
            for pair in comparison.pairs
        ],
    }


def _edit(target: str, edit: Edit) -> Json:
    return {"target": target, **asdict(edit)}


def _group(group: Group) -> Json:
    work = group.consolidation
    found: Json = (
        _consolidation(work) if work else _nothing_to_consolidate([]) | {"gate_action": None}
    )
    shared = "accepted", "confirmed", "gate_action", "baseline_score", "candidate_score", "edits"
    return {
        "skill_name": group.skill_name,
        "status": "consolidated" if work else "skipped",
        **{member: found[member] for member in shared},
        "n_tasks": group.task_count,
        "n_applied_edits": len(found["edits"]),
        "n_rejected_edits": len(found["rejected_edits"]),
        "reason": group.reason,
    }


def _notes(outcome: Outcome, skipped: list[str], budget: BudgetStatus) -> list[str]:
    notes = [*outcome.mining_notes]
    if skipped:
        spend = f"{budget.weighted} of {budget.cap} weighted tokens"
        notes.append(f"max_tokens_per_night reached ({spend}); skipped: {', '.join(skipped)}")
    for work in outcome.consolidations():
        of = "" if work is outcome.main else f" of {work.original.skill.name}"
        if work.why_unconfirmed:
            notes.append(f"The edit{of} was not confirmed again: {work.why_unconfirmed}.")
        if work.baseline and work.tasks.leaks:
            notes.append(f"Training and validation{of} share a task, so any gain is unverified.")
        no_score = [r.task for r in work.baseline + work.training if r.score is None]
        if slow := [task.id for task in no_score if task.grading != "rubric"]:
            notes.append(f"A regex took too long, so {listing(slow)} was left out. Simplify it.")
        if unscored := len(no_score) - len(slow):
            notes.append(f"The judge's reply was unreadable for {unscored} answers{of}, left out.")
    if budget.estimated:
        notes.append("Some replies reported no usage, so their tokens are estimated from length.")
    return notes
