"""The editor's commands for nights and their proposals. Importing this loads the night's code."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tallow.config.load import load_settings
from tallow.lsp.context import Abilities, Notification, Result
from tallow.lsp.refusals import refusal
from tallow.lsp.window import Window
from tallow.night.by_trials.status import pending_status
from tallow.night.edits.adoption import discard
from tallow.night.edits.documents import portable_path
from tallow.night.edits.staging import Proposal, pending, preview, with_proposal
from tallow.night.tasks.files import mark_reviewed, read_tasks
from tallow.runs.liveness import live_runs
from tallow.runs.nights import default_tasks_path, start_night
from tallow.runs.project import Project
from tallow.runs.proposals import adopt, chosen_proposals, discard_edit_on_trial, undo
from tallow.store import proposals as stored
from tallow.store import runs
from tallow.store.database import Store
from tallow.system.errors import RefusedError, TallowError
from tallow.system.text import listing
from tallow.views.buttons import (
    Action,
    Adopt,
    Button,
    Discard,
    MarkReviewed,
    NightAction,
    OpenFile,
    Review,
    RunNight,
    Stop,
    Undo,
)
from tallow.views.editor.dialogs import Confirm
from tallow.views.editor.night_notices import undo_button
from tallow.views.editor.notices import Notice
from tallow.views.editor.rows import start_time
from tallow.views.editor.run_notices import opening_notices

_FOR_GOOD = "This cannot be undone. None of your files changes."


def carry_out(
    store: Store, project: Project, action: NightAction, able: Abilities, window: Window
) -> Sequence[Result]:
    if isinstance(action, RunNight):
        return _run_night(store, project, action, able, window)
    if isinstance(action, MarkReviewed):
        return [_mark_reviewed(project, action, window)]
    if isinstance(action, Undo):
        return [_undo(store, project, action, window)]
    if isinstance(action, Discard) and action.edit is not None:
        return [_discard_edit_on_trial(store, project, action)]
    if not (project.id and stored.pending(store, project.id)):
        return [_nothing_is_pending(store, project)]
    try:
        proposals = chosen_proposals(store, project, action.run, action.skills)
    except RefusedError as error:
        return [Notice(str(error), "error", [Button("Review what is pending", Review())])]
    # An answer may come after a later night has staged other proposals.
    run, names = proposals[0].run_id, [proposal.name for proposal in proposals]
    if isinstance(action, Discard):
        if able.dialogs and not action.confirmed:
            night = start_time(runs.get(store, run))
            question = f"Discard the edits to {listing(names, 3)} from the night of {night}?"
            button = Button("Discard", Discard(run, names, confirmed=True))
            return [Confirm(question, [_FOR_GOOD], [button])]
        discard(store, proposals)
        return [Notice(f"Discarded the proposed edits to {', '.join(names)}.")]
    paths = [project.root / proposal.path for proposal in proposals]
    again = Button("Adopt", Adopt(run, names))
    if isinstance(action, Adopt) and (question_first := window.save_first(paths, again)):
        return [question_first]
    if misfit := _misfit(project, proposals):
        return [misfit]
    if isinstance(action, Adopt):
        return [_adopt(store, project, proposals, again.action)]
    return [
        _diffs(project.root, proposals) if able.diffs else runs.folder(store, run) / "report.md"
    ]


def proposed_text(store: Store, project: Project, proposal_id: int, text: str | None) -> str:
    """Return what adopting would make of a text, which by default is the saved file's."""
    for proposal in pending(store, project.id) if project.id else ():
        if proposal.id == proposal_id:
            return (
                with_proposal(text, proposal)
                if text is not None
                else preview(project.root, proposal)[1]
            )
    raise RefusedError("This proposal is no longer pending.")


def _run_night(
    store: Store, project: Project, wanted: RunNight, able: Abilities, window: Window
) -> Sequence[Result]:
    if live := next((run for run in live_runs(store, project) if run.is_night), None):
        return [Notice("A night is running already.", buttons=[Button("Stop it", Stop(live.id))])]
    try:
        tasks = _tasks_path(project.root, wanted.tasks)
        # A private task may have been deleted in the editor alone.
        read = [tasks] if tasks and able.dialogs else []
        if question := window.save_first(read, Button("Run Night", wanted)):
            return [question]
        return opening_notices(store, start_night(store, project, tasks, dry_run=wanted.dry_run).id)
    except RefusedError as error:
        return [refusal(project, error, wanted)]


def _tasks_path(root: Path, given: str | None) -> Path | None:
    return root / given if given else default_tasks_path(root, load_settings(root))


def _mark_reviewed(project: Project, wanted: MarkReviewed, window: Window) -> Result:
    root = project.root
    if (path := _tasks_path(root, wanted.tasks)) is None:
        return Notice("There is no tasks file, so nights mine their tasks from your sessions.")
    if question := window.save_first([path], Button("Go On", wanted)):
        return question
    try:
        found = read_tasks(path, needs_review=False)
    except RefusedError as error:
        return refusal(project, error, wanted)
    name, digest = str(portable_path(root, path)), hashlib.sha256(path.read_bytes()).hexdigest()
    if not (found.is_reviewed or wanted.confirmed == digest):
        sent = f"Nights will send its tasks ({len(found.tasks):,}) to a model as they stand."
        buttons = [
            Button("Mark as Reviewed", MarkReviewed(name, confirmed=digest)),
            Button("Open the File", OpenFile(name)),
        ]
        return Confirm(f"Have you read {name}, and removed what is private?", [sent], buttons)
    mark_reviewed(path)
    return Notice(f"{name} is marked as reviewed.", buttons=[Button("Run night", RunNight(name))])


def _nothing_is_pending(store: Store, project: Project) -> Notice:
    text = "No proposal is pending. A night may stage one."
    buttons = [Button("Run night", RunNight())]
    if status := pending_status(store, project.id):
        text = f"{status.in_brief} It can be adopted once a night confirms it."
        buttons.append(Button("Discard it", Discard(edit=status.edit.id)))
    return Notice(text, "error", buttons)


def _misfit(project: Project, proposals: Sequence[Proposal]) -> Notice | None:
    """Return the refusal of the first proposal that no longer fits its file."""
    for proposal in proposals:
        try:
            preview(project.root, proposal)
        except RefusedError as error:
            buttons = [Button("Discard", Discard(proposal.run_id, [proposal.name]))]
            if (project.root / proposal.path).is_file():
                buttons.insert(0, Button("Open the file", OpenFile(str(proposal.path))))
            return Notice(str(error), "error", buttons)
    return None


def _adopt(store: Store, project: Project, proposals: Sequence[Proposal], again: Action) -> Notice:
    try:
        changed = _changed(project, adopt(store, project, proposals))
    except TallowError as error:
        return Notice(str(error), "error", [Button("Try again", again)])
    undo_it = undo_button(store, proposals[0].run_id, proposals[0].name)
    return Notice(f"Adopted. {changed}", buttons=undo_it)


def _undo(store: Store, project: Project, wanted: Undo, window: Window) -> Result:
    record = stored.latest_adoption(store, project.id or "", wanted.adoption)
    if record is None:
        is_named = wanted.adoption is not None
        text = "That adoption is undone already." if is_named else "There is no adoption to undo."
        return Notice(text, "info" if is_named else "error")
    again = replace(wanted, adoption=record.id)
    paths = [record.root / file.path for file in record.files]
    before = [file.before for file in record.files]
    if question := window.save_first(paths, Button("Undo", again), before):
        return question
    try:
        changed = _changed(project, undo(store, project, record.id))
    except RefusedError as error:
        return Notice(str(error), "error", [Button("Try again", again)])
    return Notice(f"Undone, and the proposal is pending again. {changed}")


def _discard_edit_on_trial(store: Store, project: Project, wanted: Discard) -> Result:
    status = pending_status(store, project.id)
    if status is None or status.edit.id != wanted.edit:
        return Notice("That edit is no longer on trial.")
    if live := next((run for run in live_runs(store, project) if run.is_night), None):
        stop = Button("Stop the night", Stop(live.id))
        return Notice("A night is trying that edit now.", "error", [stop])
    if not wanted.confirmed:
        button = Button("Discard", replace(wanted, confirmed=True))
        lines = [status.in_brief, status.edit.summary, _FOR_GOOD]
        return Confirm("Discard the edit on trial?", lines, [button])
    discard_edit_on_trial(store, project)
    return Notice("Discarded the edit that was on trial.")


def _changed(project: Project, files: list[Path]) -> str:
    names = ", ".join(str(portable_path(project.root, path)) for path in files)
    return f"Changed {names}." if files else "No file had to change."


def _diffs(root: Path, proposals: Sequence[Proposal]) -> Notification:
    diffs = [
        {
            "id": proposal.id,
            "run": proposal.run_id,
            "name": proposal.name,
            "uri": (root / proposal.path).as_uri(),
            "exists": (root / proposal.path).exists(),
            "proposed": preview(root, proposal)[1],
        }
        for proposal in proposals
    ]
    return Notification("tallow/showDiffs", {"diffs": diffs})
