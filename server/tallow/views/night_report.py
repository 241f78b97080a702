"""What a person sees of nights: one night's report, and the scores of the latest."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tallow.models.handoff import PROMPTS
from tallow.runs.project import Project
from tallow.store import nights, proposals, runs
from tallow.store.database import Store
from tallow.store.runs import State
from tallow.views.run import RunView
from tallow.views.stored_report import MOST_NIGHTS, report_in

if TYPE_CHECKING:
    from tallow.night.report import Report


@dataclass(frozen=True)
class NightReport:
    report: Report | None
    """This is None until the night ends, and for one that ended without writing a report."""
    prompts: Path | None
    """This is the file of a handoff's prompts, while they wait for answers."""
    pending: list[str]
    """These name the night's proposals that are neither adopted nor discarded."""


def night_report(store: Store, view: RunView) -> NightReport:
    run, prompts = view.run, view.folder / PROMPTS
    waiting = proposals.pending(store, run.project_id)
    return NightReport(
        report=_current_report(view),
        prompts=prompts if run.state is State.PAUSED and prompts.exists() else None,
        pending=[row["name"] for row in waiting if row["run_id"] == run.id],
    )


def night_scores(store: Store, project: Project) -> list[dict[str, object]]:
    """Return the latest nights' scores, leaving out any that validated on its training tasks."""
    scores: list[dict[str, object]] = []
    for past in nights.history(store, project.id)[-MOST_NIGHTS:]:
        report = report_in(runs.folder(store, past.run_id))
        if past.baseline_score is not None and not (report and report.holdout_leaked):
            test = report.held_out_test.hard if report and report.held_out_test else None
            # Edits that were turned down changed nothing, however their trial scored.
            after = past.baseline_score if report and not report.accepted else past.candidate_score
            validation = {"before": past.baseline_score, "after": after}
            scores.append({"night": past.number, **validation, "test": test})
    return scores


def _current_report(view: RunView) -> Report | None:
    """Return the report, unless it is left over from before the night was resumed."""
    run = view.run
    report = report_in(view.folder) if run.state in (State.FINISHED, State.FAILED) else None
    is_stale = report and run.state is State.FAILED and report.notes != [run.reason]
    return None if is_stale else report
