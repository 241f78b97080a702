"""The project that a folder belongs to."""

import uuid
from dataclasses import dataclass
from pathlib import Path

from tallow.store.database import Store
from tallow.system.errors import RefusedError
from tallow.system.files import write_atomically
from tallow.system.git import Git, GitError


@dataclass(frozen=True)
class Project:
    root: Path
    id_file: Path
    """In git's common directory, so that worktrees share the id and a move keeps it."""

    @property
    def id(self) -> str | None:
        """None until the first run."""
        try:
            return self.id_file.read_text().strip()
        except FileNotFoundError:
            return None

    def ensure_id(self, store: Store) -> str:
        with store.write():
            if not (project_id := self.id):
                project_id = uuid.uuid4().hex
                write_atomically(self.id_file, f"{project_id}\n")
            return project_id


def find_project(folder: Path) -> Project:
    """Reads only: it writes nothing, and executes nothing from the folder."""
    try:
        found = Git(folder).run("rev-parse", "--show-toplevel", "--git-common-dir")
    except GitError as error:
        if "not a git repository" not in str(error):
            raise RefusedError(str(error)) from error
        message = f"{folder} is not in a git repository. Run `git init`, or try `tallow demo`."
        raise RefusedError(message) from error
    root, common_dir = found.split("\n")
    return Project(Path(root).resolve(), (folder / common_dir).resolve() / "tallow-project-id")
