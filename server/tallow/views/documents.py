"""The JSON of a run, which scripts rely on. Members may be added, but not renamed or removed."""

from collections.abc import Sequence
from typing import Any

from tallow.budget.caps import BudgetStatus
from tallow.store.journal import Event
from tallow.views.night_report import NightReport
from tallow.views.run import NightView, RunView, StoryView
from tallow.views.windows import window_documents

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
        "until": run.options.until,
        "branch": run.options.branch or None,
        "waiting": view.wait and {"until": view.wait.until, "stories": view.wait.stories},
        "usage": view.spend.as_json(),
        "estimated": view.spend.estimated,
        "dollars": view.cost.dollars.as_json(),
        "budget_usd": view.cost.cap,
        "windows": window_documents(view.windows),
        "stories": [_story_document(story) for story in view.stories],
        "questions": [
            {"key": each.key, "question": each.text, "answer": each.answer}
            for each in view.questions
        ],
        **(_night_members(view.night) if view.night else {}),
        **({"verdict": view.trial.verdict or "pending"} if view.trial else {}),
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


def journal_document(events: Sequence[Event]) -> Document:
    return {"events": [event.as_json() for event in events]}


def budget_members(budget: BudgetStatus, *, warned: bool) -> Document:
    return {
        "usage": budget.as_json(),
        "estimated": budget.estimated,
        "budget": budget.cap,
        "headroom": budget.headroom,
        "token_budget_warned": warned,
    }


def _night_members(night: NightView) -> Document:
    return {"step": night.step, "budget": night.budget.cap, "headroom": night.budget.headroom}


def _story_document(story: StoryView) -> Document:
    progress = story.progress
    return {
        "key": story.key,
        "title": progress.title,
        "phase": progress.phase,
        **budget_members(story.budget, warned=story.warned),
        "dollars": story.dollars.as_json(),
        "failed_attempts": progress.failed_attempts,
        "reason": progress.reason or None,
        "commit": progress.commit_id,
        "saved_ref": progress.saved_ref,
    }
