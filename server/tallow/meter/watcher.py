"""Index one project's logs as they grow."""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tallow.agents.logs import Log, Logs
from tallow.meter.export.soon import export_soon
from tallow.meter.index import Indexer, Stamp, Unread, stamp_of, stamped
from tallow.store.database import Store
from tallow.system.repositories import work_trees

_RECENT_LOGS = 12
_ACTIVE_SECONDS = 60
_LONGEST_DAY_SECONDS = 25 * 3600
# The shortest pause between sweeps, and the share of a core that they may take.
_ACTIVE_PACE = 0.5, 0.02
_IDLE_PACE = 5, 0.001
# A longer scan would hold the GIL, and leave its memory behind.
_SHORT_SCAN_BYTES = 1 << 20
_SHORT_GAP_NS = 600 * 10**9


@dataclass(frozen=True)
class Coverage:
    """How much of a project's logs a watcher has counted."""

    logs: Sequence[Log] = ()
    is_behind: bool = True
    """Whether it has yet to end its first look, or is in a long scan."""
    unreadable: Mapping[str, str] = field(default_factory=dict)
    """The error for each log that could not be read, by its path."""
    failure: str = ""
    """Why it has stopped for now, if it has."""


class Watcher:
    """An indexer that often checks the latest logs and where new ones appear, and seldom all."""

    def __init__(
        self,
        store: Store,
        root: Path,
        long_scan: Callable[[list[Log]], None],
        *,
        everywhere: bool = False,
    ) -> None:
        """With `everywhere`, it also reads other projects' logs of the last day, for a budget."""
        self.coverage = Coverage()
        self._is_everywhere = everywhere
        self._root, self._data_directory = root, store.directory
        self._indexer, self._long_scan = Indexer(store), long_scan
        self._left_unread: set[Unread] = set()
        self._logs = Logs(os.environ)
        self._recent: dict[Log, Stamp] = {}
        self._watched: dict[str, Stamp | None] = {}
        self._swept_at = self._active_at = -float("inf")
        self._sweep_seconds = 0.0

    def look(self) -> None:
        now = time.monotonic()
        before, self._recent = self._recent, dict(stamped(self._recent))
        self._index(each for each in self._recent.items() if each not in before.items())
        has_news = any(stamp_of(path) != stamp for path, stamp in self._watched.items())
        if has_news or before != self._recent:
            self._active_at = now
            export_soon(self._data_directory)
        is_active = now - self._active_at < _ACTIVE_SECONDS
        pause_seconds, share = _ACTIVE_PACE if is_active else _IDLE_PACE
        if has_news or now - self._swept_at > max(pause_seconds, self._sweep_seconds / share):
            self._sweep()
        self.coverage = replace(
            self.coverage, is_behind=False, unreadable={**self._indexer.unreadable}
        )

    def _sweep(self) -> None:
        started = time.thread_time()
        roots = work_trees(self._root)
        watched = self._logs.watched_paths(() if self._is_everywhere else roots)
        self._watched = {path: stamp_of(path) for path in watched}
        found = dict(stamped(self._logs.find(roots)))
        self.coverage = replace(self.coverage, logs=[*found])
        if self._is_everywhere:
            since_ns = (time.time() - _LONGEST_DAY_SECONDS) * 1e9
            found.update(it for it in stamped(self._logs.find()) if it[1].changed_ns >= since_ns)
        stamps = sorted(found.items(), key=lambda each: each[1])
        # Reading is left out, and finding each log's bookmark costs about as much again.
        self._sweep_seconds = 2 * (time.thread_time() - started)
        self._index(stamps)
        self._recent = dict(stamps[-_RECENT_LOGS:])
        self._swept_at = time.monotonic()

    def _index(self, logs: Iterable[tuple[Log, Stamp]]) -> None:
        changed = self._indexer.unread(logs)
        # What a long scan could not open is tried here, or each sweep would start another.
        new = [each for each in changed if each not in self._left_unread]
        if sum(each.size for each in new) <= _SHORT_SCAN_BYTES and not any(
            map(_is_far_behind, new)
        ):
            for each in changed:
                self._indexer.unreadable.pop(each.log.path, None)
            self._indexer.read(changed)
            return
        self.coverage = replace(self.coverage, is_behind=True)
        self._long_scan([each.log for each in changed])
        self._left_unread = set(self._indexer.unread((each.log, each.stamp) for each in changed))


def _is_far_behind(unread: Unread) -> bool:
    """Return whether this is a database that was not read lately, so that much may be new."""
    if not unread.log.is_database:
        return False
    read_ns = Stamp.of(unread.mark.stamp).changed_ns if unread.mark.stamp else 0
    return unread.stamp.changed_ns - read_ns > _SHORT_GAP_NS
