"""Say how an edit's trials stand. This only reads, and is light enough for the editor."""

from dataclasses import dataclass

from tallow.store import pending_edits, proposals
from tallow.store.database import Store
from tallow.store.pending_edits import StoredEdit
from tallow.trials import wording
from tallow.trials.comparison import load_comparison
from tallow.trials.evidence import Evidence, evidence_of
from tallow.trials.gate import Verdict


@dataclass(frozen=True)
class EditStatus:
    edit: StoredEdit
    evidence: Evidence

    @property
    def progress(self) -> str:
        evidence = self.evidence
        return f"{evidence.standing.tasks} of {evidence.comparison.plan.tasks} tasks"

    @property
    def sentences(self) -> list[str]:
        """The evidence so far, and what finishing may cost."""
        said = [wording.headline(self.evidence), *wording.findings(self.evidence)]
        is_open = self.evidence.verdict is Verdict.PENDING and self.edit.state == "pending"
        return [*said, wording.forecast(self.evidence)] if is_open else said

    @property
    def in_brief(self) -> str:
        files = ", ".join(self.evidence.comparison.changed_files)
        return f"An edit to {files} is on trial, with {self.progress} judged."


def status_of(store: Store, edit: StoredEdit) -> EditStatus:
    comparison = load_comparison(store, edit.comparison_id)
    return EditStatus(edit, evidence_of(store, edit.project_id, comparison))


def pending_status(store: Store, project_id: str | None) -> EditStatus | None:
    edit = pending_edits.pending(store, project_id)
    return status_of(store, edit) if edit else None


def confirmed_edit_waits(store: Store, project_id: str | None) -> bool:
    """Return whether an edit that trials confirmed is neither adopted nor discarded."""
    waiting = proposals.pending(store, project_id or "")
    return any(pending_edits.ended_by(store, row["run_id"]) for row in waiting)


def evidence_for_proposal(store: Store, run_id: str) -> list[str]:
    """Return what trials showed of a night's proposals, or nothing if its gate was another."""
    edit = pending_edits.ended_by(store, run_id)
    return status_of(store, edit).sentences if edit else []
