"""The work tree, as the story loop sees it."""

from dataclasses import dataclass
from pathlib import Path

from tallow.backlog.deferred import deferred_work_path
from tallow.config.load import SETTINGS_FILE
from tallow.system.git import Git


@dataclass(frozen=True)
class Workspace:
    root: Path
    backlog_name: str

    @property
    def git(self) -> Git:
        return Git(self.root)

    @property
    def backlog(self) -> Path:
        return self.root / self.backlog_name

    @property
    def deferred_work(self) -> Path:
        return deferred_work_path(self.root, self.backlog)

    def names_of(self, *paths: Path) -> set[str]:
        """What git calls these files: both the link and its target, if that is in the project."""
        both = (
            form for path in paths for form in (path.parent.resolve() / path.name, path.resolve())
        )
        return {
            path.relative_to(self.root).as_posix()
            for path in both
            if path.is_relative_to(self.root)
        }

    def work_between(self, before: str, after: str) -> list[str]:
        """Changed paths, less the user's control files, which are never a story's work."""
        control = self.names_of(self.root / SETTINGS_FILE, self.backlog, self.deferred_work)
        return [path for path in self.git.changed_paths(before, after) if path not in control]

    def work_since(self, commit: str) -> list[str]:
        return self.work_between(commit, self.git.snapshot())

    def paperwork(self) -> list[str]:
        """Changes to the backlog and to deferred work. An untracked backlog stays untracked."""
        backlog = {name for name in self.names_of(self.backlog) if self.git.is_tracked(name)}
        names = backlog | self.names_of(self.deferred_work)
        changed = self.git.changed_paths("HEAD", self.git.snapshot())
        return [path for path in changed if path in names]
