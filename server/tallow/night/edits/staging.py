"""Stage proposals, which are edits that passed a night's gate and wait to be adopted."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from tallow.night.edits.documents import (
    Document,
    DocumentKind,
    blank_text,
    portable_path,
    read_document,
)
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
    """This is the file as the night found it."""
    edits: tuple[Edit, ...]
    confirmed: bool


@dataclass(frozen=True)
class Proposal:
    id: int
    run_id: str
    kind: DocumentKind
    name: str
    path: Path
    """The file is `root / path`, since a path inside the project is relative."""
    edits: tuple[Edit, ...]
    confirmed: bool
    run_folder: Path


def stage(store: Store, run: runs.Run, changes: Sequence[Change]) -> None:
    """Make these the run's pending proposals, with a preview of each in the run's folder."""
    previews = runs.folder(store, run.id) / "proposed"
    with store.write():
        proposals.drop_pending(store, run.id)
        for stale in previews.glob("*.md"):
            stale.unlink()
        for number, change in enumerate((change for change in changes if change.edits), 1):
            document, edits = change.document, limited_to_matched_rules(change)
            proposals.add(
                store,
                run,
                kind=document.kind,
                name=document.name,
                path=portable_path(run.root, document.path),
                edits_json=json.dumps([*map(_edit_to_json, edits)]),
                confirmed=change.confirmed,
            )
            name = f"{number}-{safe_name(document.name.removesuffix('.md'))}.md"
            write_atomically(previews / name, apply_edits(document.text, change.edits).text)


def pending(store: Store, project_id: str) -> list[Proposal]:
    """Return the project's pending proposals, the newest night's first."""
    return [_proposal(store, row) for row in proposals.pending(store, project_id)]


def preview(root: Path, proposal: Proposal) -> tuple[str, str]:
    """Return the file's text now, which is empty if there is none, and its text after adopting."""
    text = read_document(root / proposal.path)
    start = new_file_text(proposal) if text is None else text
    return text or "", with_proposal(start, proposal)


def new_file_text(proposal: Proposal) -> str:
    """Return the text that a proposal's missing file starts from, unless the night had the file."""
    if _night_had_the_file(proposal):
        raise RefusedError(
            f"{proposal.path} was moved or deleted since night {proposal.run_id} edited it. "
            "Nothing was changed. Put the file back, or discard the proposal."
        )
    return blank_text(proposal.kind, proposal.name)


def with_proposal(text: str, proposal: Proposal) -> str:
    """Return the text with the proposal's edits, and refuse an edit that no longer fits.

    An edit whose rule is already there is skipped.
    """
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


def _night_had_the_file(proposal: Proposal) -> bool:
    """Return whether the night's frozen inputs show a file there, and not a blank in its place."""
    main, others = (proposal.run_folder / f"inputs/{name}.json" for name in ("documents", "skills"))
    documents = json.loads(main.read_bytes()) if main.exists() else []
    documents += json.loads(others.read_bytes()).values() if others.exists() else []
    blank = blank_text(proposal.kind, proposal.name)
    return any(
        isinstance(each, dict) and Path(each["path"]) == proposal.path and each["text"] != blank
        for each in documents
    )


def limited_to_matched_rules(change: Change) -> Iterator[Edit]:
    """Yield each edit with the rules that it removed, so that it spares any rule written later."""
    text = change.document.text
    for edit in change.edits:
        before, text = rules_of(text), apply_edits(text, [edit]).text
        yield replace(edit, among=tuple(rule for rule in before if not has_rule(text, rule)))


def _edit_to_json(edit: Edit) -> dict[str, object]:
    return {
        "op": edit.op,
        "content": edit.content,
        "anchor": edit.anchor,
        "rationale": edit.rationale,
        "among": edit.among,
    }


def _proposal(store: Store, row: Row) -> Proposal:
    return Proposal(
        id=row["id"],
        run_id=row["run_id"],
        kind=row["kind"],
        name=row["name"],
        path=Path(row["path"]),
        edits=msgspec.convert(json.loads(row["edits"]), tuple[Edit, ...]),
        confirmed=bool(row["confirmed"]),
        run_folder=runs.folder(store, row["run_id"]),
    )
