"""The editor's commands for nights and their proposals. Importing this loads the night's code."""

from collections.abc import Sequence
from pathlib import Path

from tallow.lsp.context import Abilities, Notification, Result
from tallow.night.edits.adoption import discard
from tallow.night.edits.documents import portable_path
from tallow.night.edits.staging import Proposal, preview
from tallow.runs.nights import start_night
from tallow.runs.project import Project
from tallow.runs.proposals import adopt, chosen_proposals, undo
from tallow.store import runs
from tallow.store.database import Store
from tallow.views.buttons import Adopt, Discard, NightAction, RunNight, Undo
from tallow.views.editor.night_notices import UNDO
from tallow.views.editor.notices import Notice
from tallow.views.editor.run_notices import opening_notices


def carry_out(
    store: Store, project: Project, action: NightAction, able: Abilities
) -> Sequence[Result]:
    if isinstance(action, RunNight):
        tasks = project.root / action.tasks if action.tasks else None
        return opening_notices(store, start_night(store, project, tasks, dry_run=action.dry_run).id)
    if isinstance(action, Undo):
        changed = _changed(project, undo(store, project))
        return [Notice(f"Undone, and the proposal is pending again. {changed}")]
    proposals = chosen_proposals(store, project, action.run, action.skills)
    if isinstance(action, Adopt):
        changed = _changed(project, adopt(store, project, proposals))
        return [Notice(f"Adopted. {changed}", buttons=[UNDO])]
    if isinstance(action, Discard):
        discard(store, proposals)
        names = ", ".join(proposal.name for proposal in proposals)
        return [Notice(f"Discarded the proposed edits to {names}.")]
    # A proposal that no longer fits its file is refused, whether or not the editor shows diffs.
    diffs = _diffs(project.root, proposals)
    return [diffs if able.diffs else runs.folder(store, proposals[0].run_id) / "report.md"]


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
