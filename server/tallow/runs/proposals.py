"""Adopting what nights propose, beside whatever else is running in the project."""

from collections.abc import Sequence

from tallow.meter.in_force import settings_in_force
from tallow.night.edits import adoption
from tallow.night.edits.adoption import Adoption
from tallow.night.edits.documents import read_documents
from tallow.night.edits.staging import Proposal, pending
from tallow.night.inputs import Inputs
from tallow.runs.liveness import live_runs
from tallow.runs.project import Project, find_project
from tallow.store import journal, runs
from tallow.store.database import Store
from tallow.store.journal import EventKind, Urgency
from tallow.store.runs import Run
from tallow.system.errors import RefusedError, TallowError


def adopt(store: Store, project: Project, proposals: Sequence[Proposal]) -> Adoption:
    _refuse_beside_a_story(store, project)
    return adoption.adopt(store, project.ensure_id(store), project.root, proposals)


def undo(store: Store, project: Project) -> Adoption:
    _refuse_beside_a_story(store, project)
    return adoption.undo(store, project.ensure_id(store), project.root)


def adopt_confirmed(store: Store, run: Run) -> None:
    """`auto_adopt`: the memory and the main skill only, and only when the gate confirmed them."""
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
        if not run.is_night and in_place and run.root == project.root:
            raise RefusedError(
                f"Run {run.id} is editing this work tree, and would take the change for a story's "
                "work. Try again when it has ended."
            )
