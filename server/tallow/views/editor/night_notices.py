"""The notifications about nights and their proposals."""

from collections.abc import Sequence
from pathlib import Path

from tallow.meter.in_force import settings_in_force
from tallow.store import journal, proposals, runs
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind
from tallow.store.runs import Run, State
from tallow.views.buttons import Adopt, Button, Review, Undo
from tallow.views.editor.notices import Notice, report_button
from tallow.views.editor.quick_fixes import cap_stops, go_on_button, skipped_steps
from tallow.views.stored_report import report_in

NIGHT_EVENTS = (EventKind.PROPOSAL_READY, EventKind.ADOPTED)
UNDO = Button("Undo", Undo())


def night_end_notices(store: Store, run: Run | None, told: Sequence[Notice]) -> list[Notice]:
    """Return how a night ended, once, unless its proposal or a notice in `told` says so."""
    if run is None or run.state is not State.FINISHED:
        return []
    if not journal.claim_routine(store, run.id, EventKind.RUN_FINISHED):
        return []
    report, show = report_in(runs.folder(store, run.id)), report_button(run)
    if report is None or any(show in notice.buttons for notice in told):
        return []
    ending = f"The night has ended. {report.headline}."
    if skipped := skipped_steps(store, run):
        stops = cap_stops(store, run, settings_in_force(store, run.id))
        return [Notice(f"{ending} {skipped}", "warning", [*map(go_on_button, stops), show])]
    if report.staged:
        return []
    return [Notice(f"{ending} {report.why_no_edits}".strip(), "info", [show])]


def night_notice(store: Store, run: Run, event: Event) -> Notice | None:
    """Return the notice of an event in NIGHT_EVENTS, or None if it is out of date."""
    if event.kind == EventKind.ADOPTED:
        return Notice(event.text, "info", [UNDO])
    return _proposal_notice(store, run, event)


def _proposal_notice(store: Store, run: Run, event: Event) -> Notice | None:
    if not any(row["run_id"] == run.id for row in proposals.pending(store, run.project_id)):
        return None
    review = Button("Review", Review(run.id))
    return Notice(event.text, "info", [review, Button("Adopt", Adopt(run.id))])


def waiting_prompts(store: Store, run: Run) -> Path | None:
    """Return the file of prompts that a handed-off night waits on, if there is one."""
    from tallow.models.handoff import PROMPTS

    path = runs.folder(store, run.id) / PROMPTS
    return path if path.exists() else None
