"""The JSON that scripts rely on. Members may be added, and are never renamed or removed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tallow.budget.usage import Usage
from tallow.meter.standing import Standing
from tallow.store.journal import Event
from tallow.views.run import RunView, StoryView

if TYPE_CHECKING:
    from tallow.backlog.model import Backlog
    from tallow.config.models import Limits
    from tallow.stories.plan import Plan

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
        "usage": view.spend.as_json(),
        "estimated": view.spend.estimated,
        "stories": [_story_document(story) for story in view.stories],
    }


def dry_run_document(plan: Plan, limits: Limits) -> Document:
    """The shape of a status, for a run that was not started."""
    nothing = Standing(Usage(), limits.cache_read_weight, limits.max_tokens_per_story, False)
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


def _story_document(story: StoryView) -> Document:
    progress = story.progress
    return {
        "key": story.key,
        "title": progress.title,
        "phase": progress.phase,
        **_budget_members(story.standing, warned=story.warned),
        "failed_attempts": progress.failed_attempts,
        "reason": progress.reason or None,
        "commit": progress.commit_id,
        "saved_ref": progress.saved_ref,
    }


def _budget_members(standing: Standing, *, warned: bool) -> Document:
    return {
        "usage": standing.as_json(),
        "estimated": standing.estimated,
        "budget": standing.cap,
        "headroom": standing.headroom,
        "token_budget_warned": warned,
    }
