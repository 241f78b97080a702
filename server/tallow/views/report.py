"""A run's report for the clients: its JSON, which scripts rely on, and its page for an editor."""

from dataclasses import asdict, replace
from pathlib import Path

from tallow.night.report import read_report, report_page
from tallow.runs.delivery.report import Cost, RunReport, StoryReport, build_report
from tallow.runs.delivery.report_markdown import written
from tallow.runs.delivery.report_outline import needs_you, outline
from tallow.runs.project import Project
from tallow.store.database import Store
from tallow.store.runs import Run, folder
from tallow.system.files import write_atomically
from tallow.views.advice import editors_words
from tallow.views.documents import Document
from tallow.views.trial import view_trial
from tallow.views.trial_report import trial_outline

PAGE = "run-report.md"
"""The extension shows a file of this name in the Markdown preview."""


def write_page(store: Store, project: Project, run: Run) -> Path:
    if run.is_trial:
        text = written(
            trial_outline(
                view_trial(store, run), replace(run, reason=editors_words(run.reason or ""))
            )
        )
    else:
        text = written(outline(build_report(store, run, root=project.root), editors_words))
    write_atomically(path := folder(store, run.id) / PAGE, text)
    return path


def write_nights_page(saved: Path) -> Path:
    """Return a night's report.md as a page with the editor's advice, if it has a report.json."""
    if (report := read_report(saved.with_name("report.json"))) is None:
        return saved
    write_atomically(path := saved.with_name(PAGE), report_page(report, editors_words))
    return path


def report_document(report: RunReport) -> Document:
    run = report.run
    return {
        "run": run.id,
        "kind": run.kind,
        "state": run.state,
        "reason": run.reason,
        "started_at": run.started_at,
        "ended_at": run.ended_at,
        "branch": run.options.branch or None,
        "base": run.options.base or None,
        "pull_request": report.pull_request,
        "push_failure": report.push_failure,
        **_cost_members(report.cost),
        "needs_you": needs_you(report),
        "questions": [{"key": each.key, "question": each.text} for each in report.questions],
        "alerts": [{"kind": each.kind, "message": each.text} for each in report.alerts],
        "stories": [_story_document(story) for story in report.stories],
    }


def _story_document(story: StoryReport) -> Document:
    change, check = story.change, story.failed_check
    size = change and {
        "files": change.files,
        "added_lines": change.added_lines,
        "removed_lines": change.removed_lines,
    }
    return {
        "key": story.key,
        "title": story.title,
        "phase": story.phase,
        "reason": story.reason or None,
        "commit": story.commit,
        "committed_with": story.committed_with,
        "saved_ref": story.saved_ref,
        **_cost_members(story.cost),
        "summary": story.summary,
        "change": size,
        "flags": [asdict(flag) for flag in story.flags],
        "reviews": [{"approved": r.approved, "findings": r.findings} for r in story.reviews],
        "failed_attempts": story.failed_attempts,
        "failed_check": check and {"summary": check.summary, "output": check.output},
    }


def _cost_members(cost: Cost) -> Document:
    return {
        "usd": None if cost.usd is None else round(cost.usd, 6),
        "unpriced": cost.dollars.unpriced,
        "usage": cost.tokens.as_json(),
        "estimated": cost.tokens.estimated,
        "seconds": round(cost.seconds, 1),
    }
