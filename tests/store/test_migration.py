"""A store of format 2 migrates whole, or not at all."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tallow.store.database import Store
from tallow.store.migrations import MIGRATIONS

FORMAT_2 = Path(__file__).with_name("released") / "format-2.sql"
# These are of many days and sizes, and every other one is marked as the user's own.
MORE_REQUESTS = """
WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
INSERT INTO ledger SELECT 'more', i, (SELECT min(id) FROM sessions), 1790000000 + i * 500,
    'm' || i % 3, i * 100, i, 7, 9, i % 5 = 0, i % 2 FROM n
"""
SUMS = "sum(input), sum(output), sum(cache_read), sum(cache_write)"
# A tiny cache makes SQLite write to the disk before the commit, as it does in a large store.
KILLED = """
import itertools, os, pathlib, signal, sqlite3, sys
from tallow.store.database import Store

def connect(*arguments, real=sqlite3.connect, **options):
    db = real(*arguments, **options)
    db.execute("PRAGMA cache_size = 1")
    started, steps = [], itertools.count(1)
    def step():
        if started and next(steps) == int(sys.argv[3]):
            os.kill(os.getpid(), signal.SIGKILL)
    db.set_trace_callback(lambda sql: sql.startswith(sys.argv[2]) and started.append(sql))
    db.set_progress_handler(step, 1)
    return db

sqlite3.connect = connect
Store(pathlib.Path(sys.argv[1])).rows("SELECT 'migrated' FROM ledger")
"""


@pytest.fixture
def old_store(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "tallow.db")) as db:
        db.executescript(f"{FORMAT_2.read_text()}; {MORE_REQUESTS}; PRAGMA journal_mode = WAL")
    return path


def contents(path):
    """Return the format, and each table's values by column."""
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        columns = db.execute(
            """SELECT t.name, c.name FROM sqlite_master AS t, pragma_table_info(t.name) AS c
               WHERE t.type = 'table'"""
        ).fetchall()
        values = {
            each: db.execute("SELECT {1} FROM {0}".format(*each)).fetchall() for each in columns
        }
        return db.execute("PRAGMA user_version").fetchone()[0], values


def assert_migrates_whole(path, before):
    with Store(path.parent) as store:

        def rows(sql):
            return [tuple(row) for row in store.rows(sql)]

        assert rows(
            f"SELECT session_id, model, sum(requests), {SUMS} FROM tallies GROUP BY 1, 2"
        ) == rows(f"SELECT session_id, model, count(*), {SUMS} FROM ledger GROUP BY 1, 2")
        of_runs = rows(f"SELECT count(*), {SUMS} FROM ledger WHERE NOT own")
        assert rows(f"SELECT sum(requests), {SUMS} FROM totals GROUP BY scope") == of_runs * 2
    version, after = contents(path)
    assert version == len(MIGRATIONS)
    # Sums are checked above, and logs are read again. The released tests follow `seen_head`.
    kept = [each for each in before if each[0] not in ("tallies", "bookmarks")]
    assert [each for each in kept if after.get(each) != before[each]] == [("progress", "seen_head")]


def test_every_value_of_format_2_is_kept(old_store):
    assert_migrates_whole(old_store, contents(old_store)[1])


@pytest.mark.parametrize(
    ("statement", "steps_later"),
    [
        ("ALTER TABLE ledger", 1),
        ("DROP TABLE tallies", 1),
        ("INSERT INTO tallies", 20_000),
        ("INSERT INTO totals", 20_000),
        ("PRAGMA user_version =", 1),
        ("SELECT 'migrated'", 1),
    ],
)
def test_a_kill_during_the_migration_loses_nothing(old_store, statement, steps_later):
    before = contents(old_store)
    command = [sys.executable, "-c", KILLED, old_store.parent, statement, str(steps_later)]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    if "migrated" not in statement:
        assert contents(old_store) == before
    assert_migrates_whole(old_store, before[1])
