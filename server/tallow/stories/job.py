"""A job is one story in one run, with all that its steps need."""

import threading
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Unpack

from tallow.config.models import Settings
from tallow.meter.in_force import settings_in_force
from tallow.meter.record import write_attention
from tallow.store import journal, runs, stories
from tallow.store.database import Store
from tallow.store.journal import EventKind, Urgency
from tallow.store.runs import RunKind
from tallow.store.stories import Changes, Progress, StoredStory
from tallow.stories.workspace import Workspace
from tallow.system.text import safe_name

# Stories land one at a time, and git's list of worktrees takes one writer.
HOME_LOCK = threading.RLock()


def triage_key(run_id: str) -> str:
    return f"triage-{run_id}"


@dataclass
class Job:
    store: Store
    home: Workspace
    """Where work lands: the user's checkout, or the work tree of the run's own branch."""
    story: StoredStory
    progress: Progress
    held_locks: tuple[int, ...]

    @cached_property
    def checkout(self) -> Workspace:
        """Return the user's own work tree, which has the settings and all that git ignores."""
        return replace(self.home, root=runs.get(self.store, self.run_id).root)

    @property
    def has_own_branch(self) -> bool:
        return self.home != self.checkout

    @cached_property
    def workspace(self) -> Workspace:
        """Return the work tree in which the agent works."""
        if self.progress.worktree is None:
            return self.home
        return replace(self.home, root=(self.run_folder / self.progress.worktree).resolve())

    @property
    def name(self) -> str:
        """Return a name for the story's folder or branch. The id keeps similar keys apart."""
        return f"{safe_name(self.story.key)}-{self.story.id}"

    @property
    def is_isolated(self) -> bool:
        return self.progress.worktree is not None

    @property
    def is_triage(self) -> bool:
        """Return whether this is a sweep's triage, which runs as a story but has no row."""
        return self.story.key == triage_key(self.run_id)

    @property
    def is_sweep(self) -> bool:
        return runs.get(self.store, self.run_id).kind == RunKind.SWEEP

    @property
    def run_id(self) -> str:
        return self.progress.run_id

    @property
    def run_folder(self) -> Path:
        return runs.folder(self.store, self.run_id)

    @property
    def settings(self) -> Settings:
        return settings_in_force(self.store, self.run_id)

    def save(self, **changes: Unpack[Changes]) -> None:
        self.progress = replace(self.progress, **changes)
        stories.save(self.store, self.progress)

    def note(self, kind: EventKind, title: str, message: str = "", **fields: object) -> None:
        self._append(kind, title, message, Urgency.ROUTINE, fields)

    def alert(self, kind: EventKind, title: str, message: str, **fields: object) -> None:
        """Tell the user something that they should not miss in the morning."""
        self._append(kind, title, message, Urgency.ATTENTION, fields)

    def notify(self, kind: EventKind, title: str, message: str, **fields: object) -> None:
        """Tell the user something that they may want to act on while the run goes on."""
        self._append(kind, title, message, Urgency.NOTIFY, fields)

    def flush_alerts(self) -> None:
        write_attention(self.store, self.run_id)

    def _append(
        self, kind: EventKind, title: str, message: str, urgency: Urgency, fields: dict[str, object]
    ) -> None:
        key = self.story.key
        title = f"{title}: {key}"
        journal.append(self.store, self.run_id, kind, title, message, urgency, story=key, **fields)
