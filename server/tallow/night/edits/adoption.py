"""Write proposals into the user's files, and take them out again.

Every file's text before and after is committed to the store first. An adoption or an undo that
was cut short is then always settled the same way: by reverting its files.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path

from tallow.night.edits.documents import SKILL_FILE, portable_path, read_document
from tallow.night.edits.learned import revert
from tallow.night.edits.staging import Proposal, new_file_text, pending, with_proposal
from tallow.store import proposals as stored
from tallow.store.database import Store
from tallow.store.proposals import AdoptedFile, AdoptionRecord
from tallow.system import locks
from tallow.system.errors import RefusedError, TallowError
from tallow.system.files import write_atomically


def adopt(store: Store, project_id: str, root: Path, proposals: Sequence[Proposal]) -> list[Path]:
    """Apply all the proposals, the oldest first, or none. Return the files that changed."""
    if not proposals:
        raise RefusedError("There is nothing to adopt.")
    root = root.resolve()
    with _locked(store):
        _recover(store, project_id, root)
        _require_pending(store, project_id, proposals)
        files = _plan(root, proposals)
        adoption_id = stored.begin_adoption(store, project_id, root, files)
        try:
            for file in files:
                _write(root / file.path, file.after)
        except TallowError as error:
            _recover(store, project_id, root)
            raise TallowError(f"{error} Nothing was adopted.") from error
        stored.finish_adoption(store, adoption_id, [proposal.id for proposal in proposals])
    return [root / file.path for file in files]


def undo(store: Store, project_id: str, root: Path, adoption_id: int | None = None) -> list[Path]:
    """Revert an adoption, by default the latest, and return the files that changed.

    Later edits and later adoptions stay. Its proposals are pending again.
    """
    with _locked(store):
        record = stored.latest_adoption(store, project_id, adoption_id)
        if record is None:
            raise RefusedError("There is no adoption to undo.")
        if record.state == "adopted":
            _recover(store, project_id, root.resolve())
        return _revert(store, record, root.resolve())


def discard(store: Store, proposals: Sequence[Proposal]) -> None:
    with _locked(store), store.write():
        for proposal in proposals:
            stored.discard(store, proposal.id)


def _locked(store: Store) -> AbstractContextManager[int]:
    """Hold the adoption lock. One serves every project, since projects can share a skill."""
    return locks.hold(store.directory / "adopt.lock")


def _recover(store: Store, project_id: str, root: Path) -> None:
    """Revert an adoption or an undo that was cut short."""
    record = stored.latest_adoption(store, project_id)
    if record and record.state != "adopted":
        _revert(store, record, root)


def _require_pending(store: Store, project_id: str, proposals: Sequence[Proposal]) -> None:
    waiting = {proposal.id for proposal in pending(store, project_id)}
    for proposal in proposals:
        if proposal.id not in waiting:
            raise RefusedError(
                f"The proposal for {proposal.path} from night {proposal.run_id} is no longer "
                "pending. Nothing was changed."
            )


def _plan(root: Path, proposals: Sequence[Proposal]) -> list[AdoptedFile]:
    files: dict[Path, AdoptedFile] = {}
    for proposal in sorted(proposals, key=lambda proposal: proposal.id):
        text = read_document(root / proposal.path)
        target = (root / proposal.path).resolve()
        if (file := files.get(target)) is None:
            before = new_file_text(proposal) if text is None else text
            file = AdoptedFile(portable_path(root, target), text is None, before, before)
        files[target] = replace(file, after=with_proposal(file.after, proposal))
    return [file for file in files.values() if file.after != file.before]


def _revert(store: Store, record: AdoptionRecord, root: Path) -> list[Path]:
    # Worktrees share a project, so today's root stands in only for one that has gone.
    root = record.root if record.root.is_dir() else root
    changes: dict[Path, str | None] = {}
    for file in record.files:
        text = read_document(root / file.path)
        if text is None:
            continue
        reverted = revert(text, before=file.before, after=file.after)
        if file.created and reverted.split() == file.before.split():
            changes[root / file.path] = None
        elif reverted != text:
            changes[root / file.path] = reverted
    stored.begin_undo(store, record.id)
    try:
        for path, new_text in changes.items():
            _write(path, new_text)
    except TallowError as error:
        raise TallowError(f"{error} Put that right, then run `tallow undo`.") from error
    stored.finish_undo(store, record.id)
    return list(changes)


def _write(path: Path, text: str | None) -> None:
    """Write the text. For None, remove the file, and a skill's folder if that is then empty."""
    try:
        if text is None:
            path.unlink()
        else:
            write_atomically(path, text)
    except OSError as error:
        raise TallowError(f"Cannot write {path}: {error.strerror}.") from error
    if text is None and path.name == SKILL_FILE:
        with suppress(OSError):
            path.parent.rmdir()
