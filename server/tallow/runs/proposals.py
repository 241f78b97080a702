"""Choose, review, adopt and undo what nights propose, without disturbing a running story."""

import difflib
from collections.abc import Sequence
from pathlib import Path

from tallow.meter.in_force import settings_in_force
from tallow.night.by_trials.status import pending_status
from tallow.night.edits import adoption
from tallow.night.edits.documents import read_documents
from tallow.night.edits.staging import Proposal, pending, preview
from tallow.night.folder import Inputs
from tallow.runs.liveness import find_run, live_runs
from tallow.runs.project import Project, find_project
from tallow.store import journal, pending_edits, runs
from tallow.store.database import Store
from tallow.store.journal import EventKind, Urgency
from tallow.store.pending_edits import StoredEdit
from tallow.store.runs import Run
from tallow.system.errors import RefusedError, TallowError


def chosen_proposals(
    store: Store, project: Project, run_name: str | None, names: Sequence[str] | None
) -> list[Proposal]:
    """Return one or more proposals of one night, by default the latest that has any pending."""
    waiting = pending(store, project.id) if project.id else []
    if not waiting:
        if status := pending_status(store, project.id):
            later = "It can be adopted once a night confirms it; --discard drops it."
            raise RefusedError(" ".join([status.in_brief, *status.sentences, later]))
        raise RefusedError("No proposal is pending. A night may stage one.")
    run_id = find_run(store, project, run_name).id if run_name else waiting[0].run_id
    offered = [proposal for proposal in waiting if proposal.run_id == run_id]
    if not offered:
        raise RefusedError(f"Run {run_id} has no pending proposal. Night {waiting[0].run_id} has.")
    known = [proposal.name for proposal in offered]
    if unknown := [name for name in names or () if name not in known]:
        raise RefusedError(
            f"Night {run_id} has no pending proposal for {', '.join(unknown)}. "
            f"It has: {', '.join(known)}."
        )
    return [proposal for proposal in offered if names is None or proposal.name in names]


def diff_of(root: Path, proposal: Proposal) -> list[str]:
    """Return the lines of a diff from the file as it is to what adopting would make of it."""
    before, after = preview(root, proposal)
    name = str(proposal.path)
    return [*difflib.unified_diff(before.splitlines(), after.splitlines(), name, name, lineterm="")]


def adopt(store: Store, project: Project, proposals: Sequence[Proposal]) -> list[Path]:
    _refuse_beside_a_story(store, project)
    return adoption.adopt(store, project.ensure_id(store), project.root, proposals)


def discard_edit_on_trial(store: Store, project: Project) -> StoredEdit | None:
    """Drop the edit that is on trial for good, and return it, if there is one."""
    if edit := pending_edits.pending(store, project.id):
        if any(run.is_night for run in live_runs(store, project)):
            raise RefusedError("A night is trying that edit now. `tallow stop` ends it.")
        pending_edits.end(store, edit.id, "discarded")
    return edit


def undo(store: Store, project: Project, adoption_id: int | None = None) -> list[Path]:
    _refuse_beside_a_story(store, project)
    return adoption.undo(store, project.ensure_id(store), project.root, adoption_id)


def adopt_confirmed(store: Store, run: Run) -> None:
    """With `auto_adopt`, adopt the confirmed edits to the memory and the main skill."""
    settings = settings_in_force(store, run.id)
    if not settings.night.auto_adopt:
        return
    inputs = Inputs(run.root, runs.folder(store, run.id))
    documents = inputs.documents(lambda: read_documents(run.root, settings))
    main = {documents.memory.path, documents.skill.path}
    staged = [proposal for proposal in pending(store, run.project_id) if proposal.run_id == run.id]
    chosen = [each for each in staged if each.confirmed and run.root / each.path in main]
    if not chosen:
        return
    try:
        adopt(store, find_project(run.root), chosen)
    except TallowError as error:
        journal.append(
            store, run.id, EventKind.WARNING, "not adopted", str(error), Urgency.ATTENTION
        )
        return
    names = [proposal.name for proposal in chosen]
    message = f"edits to {', '.join(names)}. `tallow undo` takes them back."
    journal.append(
        store, run.id, EventKind.ADOPTED, "adopted", message, Urgency.NOTIFY, files=names
    )


def _refuse_beside_a_story(store: Store, project: Project) -> None:
    for run in live_runs(store, project):
        in_place = settings_in_force(store, run.id).stories.isolation == "none"
        if run.has_stories and in_place and run.root == project.root:
            raise RefusedError(
                f"Run {run.id} is editing this work tree, and would take the change for a story's "
                "work. Try again when it has ended."
            )
