"""Bring the user's own agent logs into the ledger."""

import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from tallow.agents.logs import Log, Place, scan
from tallow.budget.windows import Login, WindowUse
from tallow.meter.window_uses import save_uses
from tallow.store import ledger, outdated
from tallow.store.database import Store
from tallow.store.ledger import Batch, Bookmark
from tallow.system.forking import side_by_side
from tallow.system.repositories import main_root
from tallow.system.text import valid_unicode

# A run's warning waits for at most one transaction of about this size.
TRANSACTION_ROWS = 5_000
BATCH_ROWS = 1_000
SHARE_BYTES = 8 << 20
_LOGS_A_QUERY = 500

Progress = Callable[[int, int], None]
"""Is told how many logs have been read, and of how many. A short scan tells it nothing."""


class Stamp(NamedTuple):
    """What shows, without opening a file, that it has changed."""

    changed_ns: int
    size: int
    inode: int

    @classmethod
    def of(cls, text: str) -> "Stamp":
        return cls(*map(int, text.split()))

    def __str__(self) -> str:
        return f"{self.changed_ns} {self.size} {self.inode}"


class Unread(NamedTuple):
    stamp: Stamp
    log: Log
    mark: Bookmark

    @property
    def size(self) -> int:
        """About how many bytes there are to read. Of a database, that is not known."""
        return 0 if self.log.is_database else max(0, self.stamp.size - self.mark.position)


class Indexer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.unreadable: dict[str, str] = {}
        """The error for each log that could not be read, by its path."""

    def index(self, logs: Iterable[tuple[Log, Stamp]], progress: Progress | None = None) -> None:
        """Read what is new in these logs. Only those that changed are held in memory."""
        self.read(self.unread(logs), progress)

    def unread(self, logs: Iterable[tuple[Log, Stamp]]) -> list[Unread]:
        """Return the logs that have changed since they were read."""
        changed, remaining = [], iter(logs)
        while some := list(islice(remaining, _LOGS_A_QUERY)):
            known = ledger.stamps(self._store, [log.path for log, _ in some])
            for log, stamp in some:
                if log.path not in known:
                    changed.append(Unread(stamp, log, Bookmark()))
                elif known[log.path] != str(stamp):
                    mark = ledger.bookmark(self._store, log.path)
                    changed.append(Unread(stamp, log, _where_to_go_on(log, stamp, mark)))
        return changed

    def read(self, changed: list[Unread], progress: Progress | None = None) -> None:
        if not changed:
            return
        # A fork copies its parent's requests, and they stay with the first log that shows them.
        changed.sort(key=lambda each: each.stamp)
        shares, done = _shares(changed), 0
        read = partial(
            _batches,
            outdated_until=outdated.last_moment(self._store),
            data_dir=self._store.directory,
        )
        with side_by_side(read, shares) as batches, self._store.tuned_for_bulk():
            if report := progress if len(shares) > 1 else None:
                report(done, len(changed))
            for batch in _joined(batches):
                ledger.write_batch(self._store, batch)
                self.unreadable |= batch.unreadable
                done += sum(bool(mark.stamp) for mark in batch.bookmarks.values())
                if report:
                    report(done, len(changed))


def _shares(changed: list[Unread]) -> list[list[Unread]]:
    """Split the logs, in order, into lists that take about as long to read."""
    shares: list[list[Unread]] = []
    size = SHARE_BYTES
    for each in changed:
        if size >= SHARE_BYTES:
            shares.append([])
            size = 0
        shares[-1].append(each)
        size += each.size
    return shares


def _joined(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Join the batches. Each commit writes most of the ledger's index again, so few are made."""
    joined = None
    for batch in batches:
        joined = joined.followed_by(batch) if joined else batch
        if joined.size >= TRANSACTION_ROWS:
            yield joined
            joined = None
    if joined:
        yield joined


def _batches(changed: list[Unread], outdated_until: float, data_dir: Path) -> Iterator[Batch]:
    """Read the logs. This may run in another process, so it must not use the store."""
    batch = Batch(outdated_until=outdated_until)
    for stamp, log, mark in changed:
        try:
            start = Place(mark.position, mark.checksum, mark.skipped, mark.torn, mark.context)
            for requests, origin, place, windows in scan(log, start):
                if windows:
                    _keep_windows(data_dir, log, windows)
                session_id, folder = mark.session_id, mark.folder
                if origin and (not folder or log.is_database):
                    session_id = valid_unicode(origin.session_id)
                    folder = _repository(origin.cwd)
                if requests:
                    name = session_id or valid_unicode(log.session_id or Path(log.path).stem)
                    batch.add(name, folder, requests, stamp.changed_ns / 1e9)
                has_usage = mark.has_usage or any(each.usage.raw for each in requests)
                mark = Bookmark("", *place[:4], session_id, folder, has_usage, place.context)
                batch.bookmarks[log.path] = mark
                if len(batch.requests) >= BATCH_ROWS:
                    yield batch
                    batch = Batch(outdated_until=outdated_until)
        except OSError as error:
            batch.unreadable[log.path] = error.strerror or str(error)
            continue
        batch.bookmarks[log.path] = mark._replace(stamp=str(stamp))
        if batch.size >= BATCH_ROWS:
            yield batch
            batch = Batch(outdated_until=outdated_until)
    yield batch


def _keep_windows(data_dir: Path, log: Log, windows: Sequence[WindowUse]) -> None:
    """Save the readings that still hold. Usage is counted even if they cannot be saved."""
    with suppress(OSError):
        save_uses(data_dir, Login(log.agent), [w for w in windows if w.resets_at > time.time()])


def _where_to_go_on(log: Log, stamp: Stamp, mark: Bookmark) -> Bookmark:
    """Return the bookmark, or the start if the file was replaced or changed without growing."""
    if mark.stamp and not log.is_database:
        before = Stamp.of(mark.stamp)
        if before.inode != stamp.inode or before.size >= stamp.size:
            return Bookmark()
    return mark


def stamped(logs: Iterable[Log]) -> Iterator[tuple[Log, Stamp]]:
    """Yield the logs that exist, each with its stamp."""
    return ((log, stamp) for log in logs if (stamp := _stamp(log)))


def stamp_of(path: str) -> Stamp | None:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    # Opening a pipe would wait for ever.
    is_plain = stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)
    return Stamp(status.st_mtime_ns, status.st_size, status.st_ino) if is_plain else None


def _stamp(log: Log) -> Stamp | None:
    stamp = stamp_of(log.path)
    if stamp and log.is_database:
        journal = stamp_of(f"{log.path}-wal")
        return max(stamp, journal) if journal and journal.size else stamp
    return stamp


def _repository(cwd: str) -> str:
    return valid_unicode(str(_main_root(Path(cwd)))) if cwd.startswith("/") else ""


_main_root = lru_cache(maxsize=256)(main_root)
