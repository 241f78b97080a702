import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tallow.store import journal
from tallow.store.database import Store, StoreError
from tallow.store.journal import Urgency
from tallow.store.migrations import MIGRATIONS
from tests.support.stored import PROJECT_ID, add_run


def test_the_data_directory_is_private():
    with Store() as store:
        assert store.directory.stat().st_mode & 0o077 == 0
        assert store.path.stat().st_mode & 0o077 == 0


def test_many_first_opens_at_once_migrate_once():
    def open_and_write(_):
        with Store() as store:
            return add_run(store)

    with ThreadPoolExecutor(8) as pool:
        added = list(pool.map(open_and_write, range(16)))
    with Store() as store:
        assert store.value("SELECT count(*) FROM runs") == len(added)


def test_a_later_migration_keeps_the_rows(monkeypatch):
    with Store() as store:
        run_id = add_run(store)
    later = (*MIGRATIONS, ("ALTER TABLE runs ADD COLUMN later TEXT DEFAULT 'new'",))
    monkeypatch.setattr("tallow.store.database.MIGRATIONS", later)
    with Store() as store:
        assert tuple(store.row("SELECT id, later FROM runs")) == (run_id, "new")


def test_a_database_from_a_newer_version_is_refused():
    with Store() as store, closing(sqlite3.connect(store.path)) as db:
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS) + 1}")
    with pytest.raises(StoreError, match="newer Tallow"):
        Store()


def test_a_damaged_database_is_reported_and_kept(tmp_path):
    damaged = b"not a database" * 100
    (tmp_path / "tallow.db").write_bytes(damaged)
    with pytest.raises(StoreError, match=r"tallow\.db"):
        Store(tmp_path)
    assert (tmp_path / "tallow.db").read_bytes() == damaged


def test_each_notification_is_claimed_by_one_of_many_editors():
    with Store() as store:
        run_id = add_run(store)
        for number in range(20):
            journal.append(store, run_id, "kind", str(number), "", Urgency.NOTIFY)

    def claim(_):
        with Store() as store:
            return [int(event.title) for event in journal.claim_notifications(store, PROJECT_ID)]

    with ThreadPoolExecutor(4) as pool:
        assert sorted(n for claimed in pool.map(claim, range(4)) for n in claimed) == [*range(20)]
