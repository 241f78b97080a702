"""Bring the user's own agent logs into the ledger."""

import os
import stat
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tallow.agents.logs import Log, Place, scan
from tallow.store import ledger, outdated
from tallow.store.database import Store
from tallow.store.ledger import Batch, Bookmark
from tallow.system.repositories import main_root
from tallow.system.text import valid_unicode

# A run's warning waits for at most one transaction of about this size.
BATCH_ROWS = 2_000


class Stamp(NamedTuple):
    """What shows, without opening a file, that it has changed."""

    changed_ns: int
    size: int
    inode: int

    def __str__(self) -> str:
        return f"{self.changed_ns} {self.size} {self.inode}"


class _Unread(NamedTuple):
    stamp: Stamp
    log: Log
    mark: Bookmark


class Indexer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.unreadable: dict[str, str] = {}
        """The error for each log that could not be read, by its path."""

    def index(self, logs: Iterable[tuple[Log, Stamp]]) -> None:
        """Read what is new in these logs. Only those that changed are held in memory."""
        changed = [
            _Unread(stamp, log, _where_to_go_on(log, stamp, mark))
            for log, stamp in logs
            if (mark := ledger.bookmark(self._store, log.path)).stamp != str(stamp)
        ]
        # A fork copies its parent's requests, and they stay with the first log that shows them.
        changed.sort(key=lambda each: each.stamp)
        if changed:
            self._write_while_reading(self._batches(changed, outdated.last_moment(self._store)))

    def _write_while_reading(self, batches: Iterator[Batch]) -> None:
        """Write each batch in a thread while the next is read. Reading must not use the store."""
        with self._store.tuned_for_bulk(), ThreadPoolExecutor(1) as writer:
            writing = None
            for batch in batches:
                if writing:
                    writing.result()
                writing = writer.submit(ledger.write_batch, self._store, batch)
            if writing:
                writing.result()

    def _batches(self, changed: list[_Unread], outdated_until: float) -> Iterator[Batch]:
        batch = Batch(outdated_until=outdated_until)
        for stamp, log, mark in changed:
            try:
                start = Place(mark.position, mark.checksum, mark.skipped, mark.torn, mark.context)
                for requests, origin, place in scan(log, start):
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
                self.unreadable[log.path] = error.strerror or str(error)
                continue
            batch.bookmarks[log.path] = mark._replace(stamp=str(stamp))
            if batch.size >= BATCH_ROWS:
                yield batch
                batch = Batch(outdated_until=outdated_until)
        if batch.size:
            yield batch


def _where_to_go_on(log: Log, stamp: Stamp, mark: Bookmark) -> Bookmark:
    """Return the bookmark, or the start if the file was replaced or changed without growing."""
    if mark.stamp and not log.is_database:
        before = Stamp(*map(int, mark.stamp.split()))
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
