"""The process that indexes one project's logs as they grow, until its stdin closes."""

import os
import sys
import time
from pathlib import Path

from tallow.agents.logs import Log, Logs
from tallow.meter.export.soon import export_soon
from tallow.meter.index import Indexer, Stamp, stamp_of, stamped
from tallow.store.database import Store
from tallow.system import posix
from tallow.system.repositories import work_trees

LOOK_SECONDS = 0.3
_RECENT_LOGS = 12
_ACTIVE_SECONDS = 60
_LONGEST_DAY_SECONDS = 25 * 3600
# The shortest pause between sweeps, and the share of a core that they may take.
_ACTIVE_PACE = 0.5, 0.02
_IDLE_PACE = 5, 0.001


def main() -> None:
    with Store() as store:
        watcher = Watcher(store, Path(sys.argv[-1]), everywhere="all" in sys.argv[1:-1])
        watcher.look()
        while not posix.stdin_closes_within(LOOK_SECONDS):
            watcher.look()


class Watcher:
    """An indexer that often checks the latest logs and where new ones appear, and seldom all."""

    def __init__(self, store: Store, root: Path, *, everywhere: bool = False) -> None:
        """With `everywhere`, it also reads other projects' logs of the last day, for a budget."""
        self._is_everywhere = everywhere
        self._root, self._data_directory = root, store.directory
        self._indexer = Indexer(store)
        self._logs = Logs(os.environ)
        self._recent: dict[Log, Stamp] = {}
        self._watched: dict[str, Stamp | None] = {}
        self._swept_at = self._active_at = -float("inf")
        self._sweep_seconds = 0.0

    def look(self) -> None:
        now = time.monotonic()
        before, self._recent = self._recent, dict(stamped(self._recent))
        self._indexer.index(each for each in self._recent.items() if each not in before.items())
        has_news = any(stamp_of(path) != stamp for path, stamp in self._watched.items())
        if has_news or before != self._recent:
            self._active_at = now
            export_soon(self._data_directory)
        is_active = now - self._active_at < _ACTIVE_SECONDS
        pause_seconds, share = _ACTIVE_PACE if is_active else _IDLE_PACE
        if has_news or now - self._swept_at > max(pause_seconds, self._sweep_seconds / share):
            self._sweep()

    def _sweep(self) -> None:
        started = time.process_time()
        roots = work_trees(self._root)
        watched = self._logs.watched_paths(() if self._is_everywhere else roots)
        self._watched = {path: stamp_of(path) for path in watched}
        found = dict(stamped(self._logs.find(roots)))
        if self._is_everywhere:
            since_ns = (time.time() - _LONGEST_DAY_SECONDS) * 1e9
            found.update(it for it in stamped(self._logs.find()) if it[1].changed_ns >= since_ns)
        stamps = sorted(found.items(), key=lambda each: each[1])
        # Reading is left out, and finding each log's bookmark costs about as much again.
        self._sweep_seconds = 2 * (time.process_time() - started)
        self._indexer.index(stamps)
        self._recent = dict(stamps[-_RECENT_LOGS:])
        self._swept_at = time.monotonic()


if __name__ == "__main__":
    main()
