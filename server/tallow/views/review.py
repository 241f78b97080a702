"""A night's pending proposals, for a person to look over."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tallow.night.edits.staging import Proposal, pending, preview
from tallow.runs.liveness import find_run
from tallow.runs.project import Project
from tallow.store import runs
from tallow.store.database import Store
from tallow.system.errors import RefusedError


@dataclass(frozen=True)
class Diff:
    proposal: Proposal
    path: Path
    proposed: str


@dataclass(frozen=True)
class Review:
    diffs: list[Diff]
    report: Path


def review(store: Store, project: Project, proposals: Sequence[Proposal]) -> Review:
    root = project.root
    diffs = [Diff(each, root / each.path, preview(root, each)[1]) for each in proposals]
    return Review(diffs, runs.folder(store, proposals[0].run_id) / "report.md")


def chosen_proposals(
    store: Store, project: Project, run_name: str | None, names: Sequence[str] | None
) -> list[Proposal]:
    """One or more, all of one night: by default, the latest that has any pending."""
    waiting = pending(store, project.id) if project.id else []
    if not waiting:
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
