"""The connection to the user's one database. Each thread needs a Store of its own."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, Self

from tallow.store.migrations import MIGRATIONS
from tallow.system import locks
from tallow.system.errors import TallowError
from tallow.system.places import data_dir
from tallow.system.text import valid_unicode
from tallow.system.versions import why_sqlite_is_too_old

Row = sqlite3.Row
_ROWS_A_STATEMENT = 250
_BUSY_SECONDS = 30
_CLOSING_SECONDS = 0.2
_STUCK_SECONDS = 1
# Request ids are random, so in a large ledger each new row changes another page of its index.
# These keep a transaction's pages in memory, and copy a page out of the WAL less often.
_BULK_PRAGMAS = {"cache_size": -12_000, "temp_store": 2, "wal_autocheckpoint": 16_000}


class StoreError(TallowError):
    pass


class Store:
    def __init__(self, directory: Path | None = None) -> None:
        if cause := why_sqlite_is_too_old():
            raise StoreError(cause)
        self.directory = directory or data_dir()
        self.path = self.directory / "tallow.db"
        self._write_lock = self.directory / "write.lock"
        self.while_locked: Callable[[], None] | None = None
        """Called each second that a write waits for another process. It may raise to give up."""
        try:
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                self._create()
            self._file = self.path.stat()
            self._db = sqlite3.connect(
                self.path, isolation_level=None, timeout=1, check_same_thread=False
            )
            self._db.row_factory = Row
            self._migrate()
        except (OSError, sqlite3.Error) as error:
            raise self._failure(error) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        # The last connection to close checkpoints, which counts as a write. While another
        # process keeps the lock, it has a connection too, so this one is not the last.
        with ExitStack() as stack:
            with suppress(locks.LockBusyError, OSError):
                stack.enter_context(locks.hold(self._write_lock, timeout_seconds=_CLOSING_SECONDS))
            self._db.close()

    def another(self) -> "Store":
        """Return a connection to the same database, for another thread."""
        self.require_in_place()
        store = Store(self.directory)
        store.while_locked = self.while_locked
        return store

    def require_in_place(self) -> None:
        """Raise if the file was deleted or replaced, as SQLite would go on using the old one."""
        with suppress(OSError):
            if os.path.samestat(self._file, self.path.stat()):
                return
        raise StoreError(f"{self.path} was deleted or replaced, so nothing more can be counted.")

    def is_stuck(self) -> bool:
        """Return whether the write lock stays taken for longer than any write should need."""
        try:
            with suppress(OSError), locks.hold(self._write_lock, timeout_seconds=_STUCK_SECONDS):
                pass
        except locks.LockBusyError:
            return True
        return False

    @property
    def stuck_message(self) -> str:
        return (
            f"Another process holds {self._write_lock}, so nothing new can be recorded. "
            "Look for a suspended `tallow` command, and continue or end it."
        )

    @contextmanager
    def write(self) -> Iterator[None]:
        """Run the body in one transaction. An inner call joins the outer one.

        The file lock keeps writes and checkpoints apart, which older SQLite versions can race.
        """
        if self._db.in_transaction:
            yield
            return
        self.require_in_place()
        with locks.hold(self._write_lock, while_waiting=self.while_locked):
            self.rows("BEGIN IMMEDIATE")
            try:
                yield
                self.rows("COMMIT")
            finally:
                self._db.rollback()

    @contextmanager
    def tuned_for_bulk(self) -> Iterator[None]:
        usual = {name: self.value(f"PRAGMA {name}") for name in _BULK_PRAGMAS}
        self._set_pragmas(_BULK_PRAGMAS)
        try:
            yield
        finally:
            self._set_pragmas(usual)

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        seconds_left = _BUSY_SECONDS
        while True:
            try:
                return self._db.execute(sql, [_storable(value) for value in parameters]).fetchall()
            except sqlite3.Error as error:
                if not (seconds_left and _is_busy(error)):
                    raise self._failure(error) from error
            seconds_left -= 1
            if self.while_locked:
                self.while_locked()

    def row(self, sql: str, *parameters: object) -> Row | None:
        return next(iter(self.rows(sql, *parameters)), None)

    def value(self, sql: str, *parameters: object) -> Any:
        row = self.row(sql, *parameters)
        return row[0] if row else None

    def change(self, sql: str, *parameters: object) -> list[Row]:
        with self.write():
            return self.rows(sql, *parameters)

    def insert_many(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        """Insert the rows where `sql` has `VALUES {}`. Their text must be valid Unicode."""
        try:
            with self.write():
                for start in range(0, len(rows), _ROWS_A_STATEMENT):
                    some = rows[start : start + _ROWS_A_STATEMENT]
                    marks = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
                    self._db.execute(sql.format(marks), [*chain.from_iterable(some)])
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def insert(self, table: str, values: Mapping[str, object]) -> None:
        marks = ", ".join("?" * len(values))
        self.change(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", *values.values())

    def update(self, table: str, where: Mapping[str, object], **values: object) -> None:
        assignments = ", ".join(f"{column} = ?" for column in values)
        condition = " AND ".join(f"{column} = ?" for column in where)
        sql = f"UPDATE {table} SET {assignments} WHERE {condition}"
        self.change(sql, *values.values(), *where.values())

    def data_version(self) -> int:
        """Return a number that changes whenever another connection commits."""
        return int(self.value("PRAGMA data_version"))

    def _create(self) -> None:
        with locks.hold(self._write_lock):
            if not self.path.exists():
                # These belong to a deleted database, which some process may still have open.
                for suffix in ("-wal", "-shm"):
                    Path(f"{self.path}{suffix}").unlink(missing_ok=True)
                self.path.touch(mode=0o600)

    def _set_pragmas(self, values: Mapping[str, object]) -> None:
        for name, value in values.items():
            self.rows(f"PRAGMA {name} = {value}")

    def _migrate(self) -> None:
        self._set_pragmas({"synchronous": "FULL", "foreign_keys": "ON"})
        if self._schema_version() == len(MIGRATIONS):
            return
        with locks.hold(self._write_lock):  # This pragma ignores the busy timeout.
            self.rows("PRAGMA journal_mode = WAL")
        with self.write():
            for migration in MIGRATIONS[self._schema_version() :]:
                for statement in migration:
                    self.rows(statement)
            self.rows(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _schema_version(self) -> int:
        version = int(self.value("PRAGMA user_version"))
        if version > len(MIGRATIONS):
            raise StoreError(f"{self.path} was written by a newer Tallow. Upgrade Tallow.")
        return version

    def _failure(self, error: Exception) -> StoreError:
        return StoreError(
            f"Cannot use {self.path}: {error}. The file was left as it is. "
            "TALLOW_DATA_DIR chooses another folder."
        )


def _is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def _storable(value: object) -> object:
    return valid_unicode(value) if isinstance(value, str) else value
