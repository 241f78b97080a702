"""Proposals: edits that passed a night's gate, and wait to be adopted."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from tallow.night.edits.documents import Document, blank_text, portable_path, read_document
from tallow.night.edits.learned import Edit, apply_edits, has_rule, rules_of
from tallow.store import proposals, runs
from tallow.store.database import Row, Store
from tallow.system.errors import RefusedError
from tallow.system.files import write_atomically
from tallow.system.text import one_line, safe_name


@dataclass(frozen=True)
class Change:
    """Edits that passed the gate together."""

    document: Document
    """As the night found it."""
    edits: tuple[Edit, ...]
    confirmed: bool


@dataclass(frozen=True)
class Proposal:
    id: int
    run_id: str
    kind: Literal["memory", "skill"]
    name: str
    path: Path
    """Relative to the project's root when inside it, so the file is `root / path`."""
    edits: tuple[Edit, ...]
    confirmed: bool


def stage(store: Store, run: runs.Run, changes: Sequence[Change]) -> None:
    """Make these the run's pending proposals, with a preview of each in the run's folder."""
    previews = runs.folder(store, run.id) / "proposed"
    with store.write():
        proposals.drop_pending(store, run.id)
        for stale in previews.glob("*.md"):
            stale.unlink()
        for number, change in enumerate((change for change in changes if change.edits), 1):
            document = change.document
            proposals.add(
                store,
                run,
                kind=document.kind,
                name=document.name,
                path=portable_path(run.root, document.path),
                edits_json=json.dumps([_edit_to_json(edit) for edit in _pinned(change)]),
                confirmed=change.confirmed,
            )
            name = f"{number}-{safe_name(document.name.removesuffix('.md'))}.md"
            write_atomically(previews / name, apply_edits(document.text, change.edits).text)


def pending(store: Store, project_id: str) -> list[Proposal]:
    """The newest night's first."""
    return [_proposal(row) for row in proposals.pending(store, project_id)]


def preview(root: Path, proposal: Proposal) -> tuple[str, str]:
    """Today's text, empty if there is no file, and what adopting would write."""
    text = read_document(root / proposal.path)
    start = blank_text(proposal.kind, proposal.name) if text is None else text
    return text or "", with_proposal(start, proposal)


def with_proposal(text: str, proposal: Proposal) -> str:
    """Refuses an edit that no longer fits. One whose rule is already there has nothing to do."""
    for edit in proposal.edits:
        result = apply_edits(text, [edit])
        if result.unmatched and (edit.op == "delete" or not has_rule(text, edit.content)):
            rule = one_line(edit.anchor or edit.content, 120)
            raise RefusedError(
                f'{proposal.path}: cannot {one_line(edit.op, 20)} the rule "{rule}", because the '
                f"learned rules have changed since night {proposal.run_id}. Nothing was changed. "
                "Put the rule back, or discard the proposal."
            )
        text = result.text
    return text


def _pinned(change: Change) -> Iterator[Edit]:
    """A rule that the user writes later is safe, though it has the anchor's words."""
    text = change.document.text
    for edit in change.edits:
        before, text = rules_of(text), apply_edits(text, [edit]).text
        yield replace(edit, among=tuple(rule for rule in before if not has_rule(text, rule)))


def _edit_from_json(fields: dict[str, Any]) -> Edit:
    among = fields.pop("among", None)
    return Edit(**fields, among=None if among is None else tuple(among))


def _edit_to_json(edit: Edit) -> dict[str, object]:
    return {
        "op": edit.op,
        "content": edit.content,
        "anchor": edit.anchor,
        "rationale": edit.rationale,
        "among": edit.among,
    }


def _proposal(row: Row) -> Proposal:
    return Proposal(
        id=row["id"],
        run_id=row["run_id"],
        kind=row["kind"],
        name=row["name"],
        path=Path(row["path"]),
        edits=tuple(map(_edit_from_json, json.loads(row["edits"]))),
        confirmed=bool(row["confirmed"]),
    )
