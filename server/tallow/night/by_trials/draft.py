"""An edit to try: how it is stored, the two set-ups that it gives, and whether it is new."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from tallow.config.models import Settings
from tallow.night.edits.documents import (
    Document,
    DocumentKind,
    blank_text,
    portable_path,
    read_document,
)
from tallow.night.edits.learned import Edit, apply_edits
from tallow.night.edits.staging import Change, limited_to_matched_rules
from tallow.store.pending_edits import StoredEdit
from tallow.system.text import one_line
from tallow.trials.comparison import Arm, Comparison
from tallow.trials.planning import todays_arm


@dataclass(frozen=True)
class FileEdits:
    kind: DocumentKind
    name: str
    path: str
    """As a proposal has it."""
    tried_as: str
    """The file's path in a trial's checkout, which differs if it is a link."""
    edits: tuple[Edit, ...]

    def text_in(self, arm: Arm) -> str:
        return arm.files.get(self.tried_as, blank_text(self.kind, self.name))


@dataclass(frozen=True)
class Draft:
    files: tuple[FileEdits, ...]

    @classmethod
    def of(cls, stored: StoredEdit) -> "Draft":
        return cls(msgspec.json.decode(stored.changes, type=tuple[FileEdits, ...]))

    def to_json(self) -> str:
        return json.dumps(msgspec.to_builtins(self.files))

    @property
    def edits(self) -> list[Edit]:
        return [edit for file in self.files for edit in file.edits]

    @property
    def summary(self) -> str:
        return "\n".join(f"{f.name}: {in_words(edit)}" for f in self.files for edit in f.edits)

    def arms(self, root: Path, settings: Settings) -> tuple[Arm, Arm] | None:
        """Return today's set-up without the edit and with it, or None if it no longer fits."""
        old = todays_arm(root, settings)
        # A skill outside the usual folders would otherwise be an old commit's in the old arm.
        unlisted = (file.tried_as for file in self.files if file.tried_as not in old.files)
        old = old.with_files({name: read_document(root / name) for name in unlisted})
        edited = {file.tried_as: apply_edits(file.text_in(old), file.edits) for file in self.files}
        lost = (edit.op != "add" for each in edited.values() for edit in each.unmatched)
        texts = {name: each.text for name, each in edited.items() if each.applied}
        return None if any(lost) or not texts else (old, old.with_files(texts))

    def confirmed_changes(self, root: Path, comparison: Comparison) -> list[Change]:
        return [
            Change(
                Document(f.kind, f.name, root / f.path, f.text_in(comparison.old)), f.edits, True
            )
            for f in self.files
            if f.tried_as in comparison.changed_files
        ]


def new_draft(root: Path, changes: Iterable[Change], tried: Sequence[Edit]) -> Draft:
    """Return the edits that were never tried, to files that a trial's checkout can hold."""
    known = {effect for edit in tried for effect in _effects(edit)}
    files = []
    for change in changes:
        document = change.document
        edits = tuple(e for e in limited_to_matched_rules(change) if {*_effects(e)} - known)
        edits = tuple(apply_edits(document.text, edits).applied)
        if edits and (name := name_in_checkout(root, document)):
            path = str(portable_path(root, document.path))
            files.append(FileEdits(document.kind, document.name, path, name, edits))
    return Draft(tuple(files))


def removal(document: Document, rule: str) -> Change:
    why = "Every session pays to read this rule, and trials have not shown that it helps."
    return Change(document, (Edit("delete", "", rule, why, among=(rule,)),), False)


def name_in_checkout(root: Path, document: Document) -> str | None:
    """Return the file's path in the project, or None if it lies outside."""
    paths = (document.path.resolve(), document.path)
    inside = next((path for path in paths if path.is_relative_to(root)), None)
    return inside.relative_to(root).as_posix() if inside else None


def in_words(edit: Edit) -> str:
    gone, new = one_line("; ".join(edit.among or [edit.anchor]), 300), one_line(edit.content, 300)
    words = {"add": f'add "{new}"', "delete": f'remove "{gone}"'}
    return words.get(edit.op, f'replace "{gone}" with "{new}"')


def rule_key(rule: str) -> str:
    """Return what is left of a rule without its letter case, spacing and punctuation."""
    return " ".join(re.findall(r"\w+", rule.casefold()))


def _effects(edit: Edit) -> Iterator[tuple[str, str]]:
    if edit.op == "delete":
        yield from (("removes", rule_key(rule)) for rule in edit.among or ())
    else:
        yield "adds", rule_key(edit.content)
