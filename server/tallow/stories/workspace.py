"""A work tree with its control files: the backlog, deferred work and tallow.toml."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tallow.backlog.deferrals import deferred_stories, deferred_work_path
from tallow.backlog.trackers import has_database, owned_paths, refresh, source_paths
from tallow.config.load import SETTINGS_FILE
from tallow.store.runs import RunOptions
from tallow.system.errors import RefusedError
from tallow.system.files import DRAFTS, copy_over
from tallow.system.git import Git
from tallow.system.text import listing


@dataclass(frozen=True)
class Workspace:
    root: Path
    backlog_name: str
    """What the run works through, which in a sweep is deferred work."""
    stories_name: str | None = None
    """In a sweep, the project's own backlog, if it has one."""

    @classmethod
    def of(cls, root: Path, options: RunOptions) -> "Workspace":
        return cls(root, options.backlog, options.stories)

    @cached_property
    def git(self) -> Git:
        return Git(self.root)

    @property
    def backlog(self) -> Path:
        return self.root / self.backlog_name

    @property
    def deferred_work(self) -> Path:
        return deferred_work_path(self.root, self.backlog)

    @property
    def deferred_work_name(self) -> str:
        return self.deferred_work.relative_to(self.root).as_posix()

    @property
    def backlogs(self) -> list[Path]:
        return [self.root / name for name in (self.backlog_name, self.stories_name) if name]

    @property
    def control_files(self) -> set[Path]:
        return {*self.backlogs, self.deferred_work}

    @property
    def database(self) -> Path | None:
        """Return the stories' backlog if a database has its marks, which no commit then holds."""
        return self.backlogs[-1] if has_database(self.backlogs[-1]) else None

    @property
    def marked_files(self) -> set[Path]:
        return self.control_files - {self.database}

    def of_backlogs(self, paths: Iterable[str]) -> list[str]:
        """Return those of git's names that are a backlog's, or that its tool keeps."""
        names = self.names_of(*self.backlogs)
        owned = self.names_of(*(path for each in self.backlogs for path in owned_paths(each)))
        return [path for path in paths if path in names or _is_under(path, owned)]

    def copy_backlog_to(self, other: "Workspace") -> None:
        """Give another work tree this one's backlog, with the files that it is read from."""
        copy_over(self.backlog.resolve(), other.backlog)
        if self.backlog == self.database:
            return  # Every work tree reads the same one.
        ours = {p.relative_to(self.root) for p in source_paths(self.backlog) if p.is_file()}
        for path in filter(Path.is_file, source_paths(other.backlog)):
            if path.relative_to(other.root) not in ours:
                path.unlink()
        for name in ours:
            copy_over(self.root / name, other.root / name)

    def keys_behind(self, entries: Sequence[str]) -> set[str]:
        """Return the keys of the stories whose deferrals wrote these entries of a sweep."""
        origins = deferred_stories(self.backlog, self.stories_name) if self.stories_name else {}
        return {origins[entry] for entry in entries if entry in origins}

    def names_of(self, *paths: Path) -> set[str]:
        """Return git's names for these files, and for their targets if they are links."""
        both = (
            form for path in paths for form in (path.parent.resolve() / path.name, path.resolve())
        )
        return {
            path.relative_to(self.root).as_posix()
            for path in both
            if path.is_relative_to(self.root)
        }

    def work_between(self, before: str, after: str) -> list[str]:
        """Return the changed paths, less the control files, which are never a story's work."""
        return self.without_control_files(self.git.changed_paths(before, after))

    def work_since(self, commit: str) -> list[str]:
        return self.work_between(commit, self.snapshot())

    def refresh_databases(self) -> None:
        for path in self.backlogs:
            refresh(path)

    def uncommitted_work(self) -> list[str]:
        """Return the work since HEAD. It may be the user's, so none of it is copied into git."""
        self._refuse_nested_work()
        return self.without_control_files(self.git.uncommitted_paths())

    def snapshot(self) -> str:
        """Store the work tree as a git tree. Refused if some of the work would be left out."""
        self._refuse_nested_work()
        return self.git.snapshot()

    def remove_drafts(self) -> None:
        """Remove the temporary files left by a process that was killed while replacing a file."""
        for name in self.git.untracked_named(DRAFTS):
            (self.root / name).unlink(missing_ok=True)

    def control_files_are_committed(self) -> bool:
        """Return whether git has no change to them. A sweep ignores an untracked story backlog."""
        own = self.names_of(*self.marked_files & {self.backlog, self.deferred_work})
        tracked = filter(self.git.is_tracked, self.names_of(*self.marked_files) - own)
        return self.git.is_clean(sorted([*own, *tracked]))

    def to_commit(self, tree: str) -> list[str]:
        """Return the changed paths, less tallow.toml and any backlog that git does not track."""
        untracked = {
            name for name in self.names_of(*self.backlogs) if not self.git.is_tracked(name)
        }
        left_out = untracked | self.settings_names()
        changed = self.git.changed_paths("HEAD", tree)
        if untracked or self.database:  # A database has files of its own.
            left_out |= {
                name for name in self.of_backlogs(changed) if not self.git.is_tracked(name)
            }
        return [path for path in changed if path not in left_out]

    def settings_names(self) -> set[str]:
        """Return git's names for tallow.toml."""
        return self.names_of(self.root / SETTINGS_FILE)

    def control_names(self) -> set[str]:
        """Return git's names for the control files, tallow.toml among them."""
        return self.names_of(self.root / SETTINGS_FILE, *self.control_files)

    def without_control_files(self, paths: list[str]) -> list[str]:
        control = self.control_names().union(self.of_backlogs(paths))
        return [path for path in paths if path not in control]

    def _refuse_nested_work(self) -> None:
        if nested := self.git.nested_work():
            raise RefusedError(
                f"Tallow cannot save or commit work inside another repository: {listing(nested)}. "
                "In a submodule, commit or undo the changes. Otherwise ignore the folder, move it "
                "away, or remove its .git."
            )


def _is_under(path: str, names: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(f"{name}/") for name in names)
