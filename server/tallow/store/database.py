"""The connection to the user's one database. Use one Store a thread."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, Self

from tallow.store.migrations import MIGRATIONS
from tallow.system import locks
from tallow.system.errors import TallowError
from tallow.system.places import data_dir
from tallow.system.text import valid_unicode

Row = sqlite3.Row
_ROWS_A_STATEMENT = 250
# Request ids are random, so in a large ledger each new row changes another page of its index.
# These keep a transaction's pages in memory, and copy a page out of the WAL less often.
_BULK_PRAGMAS = {"cache_size": -12_000, "temp_store": 2, "wal_autocheckpoint": 16_000}


class StoreError(TallowError):
    pass


class Store:
    def __init__(self, directory: Path | None = None) -> None:
        self.directory = directory or data_dir()
        self.path = self.directory / "tallow.db"
        self._write_lock = self.directory / "write.lock"
        try:
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(mode=0o600)
            self._db = sqlite3.connect(
                self.path, isolation_level=None, timeout=30, check_same_thread=False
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
        # The last connection to close checkpoints, which counts as a write.
        with locks.hold(self._write_lock):
            self._db.close()

    @contextmanager
    def write(self) -> Iterator[None]:
        """One transaction; an inner call joins the outer one.

        The file lock keeps writes and checkpoints apart, which older SQLite versions can race.
        """
        if self._db.in_transaction:
            yield
            return
        with locks.hold(self._write_lock):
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
        try:
            return self._db.execute(sql, [_storable(value) for value in parameters]).fetchall()
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def row(self, sql: str, *parameters: object) -> Row | None:
        return next(iter(self.rows(sql, *parameters)), None)

    def value(self, sql: str, *parameters: object) -> Any:
        row = self.row(sql, *parameters)
        return row[0] if row else None

    def change(self, sql: str, *parameters: object) -> list[Row]:
        with self.write():
            return self.rows(sql, *parameters)

    def insert_many(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        """`sql` has `VALUES {}`. Text must be valid Unicode. Other threads run meanwhile."""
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
        """Changes whenever another connection commits."""
        return int(self.value("PRAGMA data_version"))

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


def _storable(value: object) -> object:
    return valid_unicode(value) if isinstance(value, str) else value
