"""The JSON that scripts rely on. Members may be added, and are never renamed or removed."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tallow.budget.caps import BudgetStatus
from tallow.budget.usage import Usage
from tallow.store.journal import Event
from tallow.views.night_report import NightReport
from tallow.views.run import NightView, RunView, StoryView

if TYPE_CHECKING:
    from tallow.backlog.model import Backlog
    from tallow.config.models import Limits
    from tallow.night.edits.staging import Proposal
    from tallow.night.estimate import Cost, StepEstimate
    from tallow.stories.plan import Plan
    from tallow.views.budget import BudgetView

Document = dict[str, Any]


def status_document(view: RunView) -> Document:
    run = view.run
    return {
        "run": run.id,
        "kind": run.kind,
        "state": run.state,
        "reason": run.reason,
        "pid": run.pid,
        "run_dir": str(view.folder),
        "started_at": run.started_at,
        "ended_at": run.ended_at,
        "waiting": view.wait and {"until": view.wait.until, "stories": view.wait.stories},
        "usage": view.spend.as_json(),
        "estimated": view.spend.estimated,
        "stories": [_story_document(story) for story in view.stories],
        "questions": [
            {"key": each.key, "question": each.text, "answer": each.answer}
            for each in view.questions
        ],
        **(_night_members(view.night) if view.night else {}),
    }


def night_document(view: RunView, night: NightReport) -> Document:
    """Return a night's report.json, with how its run stands.

    Until there is a report, the members that scripts test have empty values.
    """
    run = view.run
    unreported = {
        "run": run.id,
        "run_dir": str(view.folder),
        "dry_run": run.options.dry_run,
        "usage": view.spend.as_json(),
        "tokens_used": view.spend.weighted,
        "estimated": view.spend.estimated,
        "gate_action": None,
        "baseline_score": None,
        "candidate_score": None,
        "accepted": False,
        "confirmed": False,
        "budget_skipped": [],
    }
    return (night.report.as_json() if night.report else unreported) | {
        "state": run.state,
        "reason": run.reason,
        "pid": run.pid,
        "prompts": str(night.prompts) if night.prompts else None,
    }


def estimate_document(
    steps: Sequence[StepEstimate], limits: Limits, warnings: Sequence[str]
) -> Document:
    def cost_members(cost: Cost) -> Document:
        budget = BudgetStatus(cost.usage, limits.cache_read_weight, 0, True)
        return {"usage": budget.as_json(), "fits": cost.fits}

    return {
        "max_tokens_per_night": limits.max_tokens_per_night,
        "night_budget_mode": limits.night_budget_mode,
        "steps": [
            {
                "step": step.name,
                "calls": step.calls,
                "cached": cost_members(step.cached),
                "uncached": cost_members(step.uncached),
            }
            for step in steps
        ],
        "warnings": warnings,
    }


def adoption_document(
    action: str, chosen: Sequence[Proposal], diffs: Sequence[list[str]], files: Sequence[Path]
) -> Document:
    return {
        "run": chosen[0].run_id,
        "action": action,
        "proposals": [
            {
                "name": proposal.name,
                "kind": proposal.kind,
                "path": str(proposal.path),
                "confirmed": proposal.confirmed,
                "diff": "".join(f"{line}\n" for line in diff),
            }
            for proposal, diff in zip(chosen, diffs, strict=True)
        ],
        "files": [*map(str, files)],
    }


def budget_document(view: BudgetView) -> Document:
    return {
        "run": view.run.id if view.run else None,
        "caps": [
            {
                "limit": each.limit,
                "of": each.subject,
                "budget": each.cap,
                "usage": each.budget.as_json() if each.budget else None,
                "headroom": each.budget.headroom if each.budget else None,
            }
            for each in view.caps
        ],
    }


def dry_run_document(plan: Plan, limits: Limits) -> Document:
    """Return a document in the shape of a status, for a run that was not started."""
    nothing = BudgetStatus(Usage(), limits.cache_read_weight, limits.max_tokens_per_story, False)
    return {
        "run": None,
        "kind": "stories",
        "state": "finished",
        "reason": "dry run",
        "pid": None,
        "run_dir": None,
        "usage": nothing.as_json(),
        "warnings": plan.warnings,
        "stories": [
            {"key": story.key, "title": story.title, "phase": "pending"}
            | _budget_members(nothing, warned=False)
            for story in plan.stories
        ],
    }


def journal_document(events: Sequence[Event]) -> Document:
    return {
        "events": [
            {"ts": event.ts, "kind": event.kind, "message": event.text, **event.fields}
            for event in events
        ]
    }


def backlog_document(backlog: Backlog) -> Document:
    return {
        "stories": [
            {"key": story.key, "line": story.line, "status": story.status}
            for story in backlog.stories
        ],
        "problems": [
            {"line": problem.line, "message": problem.message, "severity": problem.severity}
            for problem in backlog.problems
        ],
    }


def _night_members(night: NightView) -> Document:
    return {"step": night.step, "budget": night.budget.cap, "headroom": night.budget.headroom}


def _story_document(story: StoryView) -> Document:
    progress = story.progress
    return {
        "key": story.key,
        "title": progress.title,
        "phase": progress.phase,
        **_budget_members(story.budget, warned=story.warned),
        "failed_attempts": progress.failed_attempts,
        "reason": progress.reason or None,
        "commit": progress.commit_id,
        "saved_ref": progress.saved_ref,
    }


def _budget_members(budget: BudgetStatus, *, warned: bool) -> Document:
    return {
        "usage": budget.as_json(),
        "estimated": budget.estimated,
        "budget": budget.cap,
        "headroom": budget.headroom,
        "token_budget_warned": warned,
    }
