"""The notifications about nights, their proposals, and trials."""

from collections.abc import Sequence
from pathlib import Path

from tallow.meter.caps import NIGHT_CAP
from tallow.meter.in_force import settings_in_force
from tallow.store import journal, proposals, runs
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind
from tallow.store.runs import Run, State
from tallow.views.advice_forms import NOTHING_TO_MINE
from tallow.views.buttons import Adopt, Button, Review, Stop, Undo
from tallow.views.editor.notices import Notice, report_button
from tallow.views.editor.quick_fixes import cap_stops, go_on_button, skipped_steps
from tallow.views.stored_report import report_in

NIGHT_EVENTS = (EventKind.PROPOSAL_READY, EventKind.ADOPTED)
UNDO = Button("Undo", Undo())

_ABOUT_THE_CAP = (EventKind.NIGHT_BUDGET_REACHED, EventKind.BUDGET_RAISED, EventKind.RUN_RESUME)


def end_notices(store: Store, latest: Sequence[Run]) -> list[Notice]:
    """Return how the latest night and trial ended, once, unless another notice tells of it."""
    ended = [
        run
        for run in latest
        if run.state is State.FINISHED
        and not run.has_stories
        and journal.claim_routine(store, run.id, EventKind.RUN_FINISHED)
    ]
    notices = (_night_end(store, run) if run.is_night else _verdict(run) for run in ended)
    return [notice for notice in notices if notice]


def small_cap_notices(store: Store, latest: Sequence[Run]) -> list[Notice]:
    """Return a live night's warning that its cap is too small, until it is reached or raised."""
    return [
        Notice(event.message, "warning", [Button("Stop night", Stop(run.id))])
        for run in latest
        if run.is_night and run.state is State.RUNNING
        for event in journal.claim_routine(store, run.id, EventKind.WARNING)
        if event.message.startswith(f"{NIGHT_CAP.setting} (")
        and not journal.of_kinds(store, run.id, _ABOUT_THE_CAP, after_id=event.id)
    ]


def night_notice(store: Store, run: Run, event: Event) -> Notice | None:
    """Return the notice of an event in NIGHT_EVENTS, or None if it is out of date."""
    if event.kind == EventKind.ADOPTED:
        names = event.fields["files"]
        text = f"The night adopted its edits to {', '.join(names)}."
        return (
            Notice(text, buttons=undo) if (undo := undo_button(store, run.id, names[0])) else None
        )
    return _proposal_notice(store, run, event)


def undo_button(store: Store, run_id: str, name: str) -> list[Button]:
    """Return the button that undoes the adoption of this proposal and no other, while it stands."""
    adoption = proposals.adoption_of(store, run_id, name)
    return [Button("Undo", Undo(adoption))] if adoption else []


def _night_end(store: Store, run: Run) -> Notice | None:
    report, show = report_in(runs.folder(store, run.id)), report_button(run)
    if report is None:
        return None
    ending = f"The night has ended. {report.headline}."
    if skipped := skipped_steps(store, run):
        if _ended_at_the_cap_that_warned(store, run):
            return None
        stops = cap_stops(store, run, settings_in_force(store, run.id))
        return Notice(f"{ending} {skipped}", "warning", [*map(go_on_button, stops), show])
    if report.staged:
        return None
    advice = [note for note in report.notes if note.startswith(NOTHING_TO_MINE)]
    return Notice(" ".join(filter(None, [ending, report.why_no_edits, *advice])), "info", [show])


def _ended_at_the_cap_that_warned(store: Store, run: Run) -> bool:
    """Return whether the cap's own notice stands for this ending, whenever an editor shows it.

    A night warns once, so after a raise or a resume only its ending tells of the next cap.
    """
    events = journal.of_kinds(store, run.id, _ABOUT_THE_CAP)
    return bool(events) and events[-1].kind == EventKind.NIGHT_BUDGET_REACHED


def _verdict(run: Run) -> Notice:
    return Notice(f"The trial has a verdict. {run.reason}", buttons=[report_button(run)])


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
