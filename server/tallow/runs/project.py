"""Find the project that a folder belongs to, and its id."""

import shutil
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tallow.store import runs
from tallow.store.database import Store, StoreError
from tallow.system.errors import RefusedError
from tallow.system.files import write_atomically
from tallow.system.git import Git, GitError
from tallow.system.repositories import records_of_work_trees_in


@dataclass(frozen=True)
class Project:
    root: Path
    id_file: Path
    """In git's common directory, so that worktrees share the id and a move keeps it."""
    _originals: dict[str, Path | None] = field(default_factory=dict, compare=False, repr=False)
    """What `_original` found for each id, since an editor asks many times a second."""

    @property
    def id(self) -> str | None:
        """Return the id, or None before the first run. A fresh copy of a project has had none."""
        if not (written := _read_id(self.id_file)):
            return None
        if written not in self._originals:
            with suppress(StoreError), Store() as store:
                self._originals[written] = self._original(store, written)
        original = self._originals.get(written)
        return None if original and _read_id(original) == written else written

    def ensure_id(self, store: Store) -> str:
        with store.write():
            written = _read_id(self.id_file)
            if written and not self._original(store, written):
                return written
            if written:
                # With these records, git in the copy would take over the original's worktrees.
                for record in records_of_work_trees_in(self.id_file.parent, store.directory):
                    shutil.rmtree(record)
            project_id = uuid.uuid4().hex
            write_atomically(self.id_file, f"{project_id}\n")
            self._originals[project_id] = None
            return project_id

    def _original(self, store: Store, project_id: str) -> Path | None:
        """Return the id file of the repository that this one is a copy of, if it is one.

        It is a copy if the id's runs were all made in another repository, which still has the id.
        """
        roots, original = runs.roots(store, project_id), None
        if self.root in roots:
            return None
        for root in roots:
            with suppress(RefusedError, OSError):
                theirs = find_project(root).id_file
                if theirs.parent.samefile(self.id_file.parent):
                    return None
                if _read_id(theirs) == project_id:
                    original = theirs
        return original


def _read_id(path: Path) -> str | None:
    try:
        return path.read_text().strip()
    except FileNotFoundError:
        return None


def find_project(folder: Path) -> Project:
    """Return the folder's project. This writes nothing, and executes nothing from the folder."""
    try:
        found = Git(folder).run("rev-parse", "--show-toplevel", "--git-common-dir")
    except GitError as error:
        if "not a git repository" not in str(error):
            raise RefusedError(str(error)) from error
        message = f"{folder} is not in a git repository. Run `git init`, or try `tallow demo`."
        raise RefusedError(message) from error
    root, common_dir = found.split("\n")
    return Project(Path(root).resolve(), (folder / common_dir).resolve() / "tallow-project-id")


def project_id_if_any(folder: Path) -> str | None:
    try:
        return find_project(folder).id
    except (RefusedError, OSError):
        return None
