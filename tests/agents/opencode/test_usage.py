import json
import sqlite3
from contextlib import closing

from tallow.agents.opencode.usage import SessionReader, databases
from tallow.budget.usage import Request, Usage

SCHEMA = """
CREATE TABLE IF NOT EXISTS session (id PRIMARY KEY, parent_id, time_created);
CREATE TABLE IF NOT EXISTS message (id, time_created, data);
CREATE TABLE IF NOT EXISTS part (id, message_id, session_id, time_created, time_updated, data);
"""
TOKENS = {"input": 10, "output": 20, "reasoning": 5, "cache": {"read": 60, "write": 30}}


def add(database, part, session, parent=None, at_ms=60_000, kind="step-finish"):
    data = json.dumps({"type": kind, "tokens": TOKENS})
    with closing(sqlite3.connect(database)) as db, db:
        db.executescript(SCHEMA)
        db.execute("INSERT OR IGNORE INTO session VALUES (?, ?, 50000)", [session, parent])
        db.execute("INSERT INTO message VALUES (?, ?, ?)", [part, at_ms, '{"modelID": "m"}'])
        db.execute(
            "INSERT INTO part VALUES (?, ?, ?, 60000, 60000, ?)", [part, part, session, data]
        )


def test_reasoning_joins_the_output_and_any_new_part_is_activity(tmp_path):
    database = tmp_path / "a #1?.db"
    reader = SessionReader([database], "s1")
    assert reader.read() is None
    assert not database.exists()
    add(database, "a", "s1")
    assert reader.read() == [Request("opencode", "a", Usage(10, 25, 60, 30), "m", 60)]
    assert reader.read() is None
    add(database, "b", "s1", kind="tool")
    assert reader.read() == []


def test_subagents_count_at_any_depth_but_not_a_forks_copies_or_other_sessions(tmp_path):
    database = tmp_path / "opencode.db"
    add(database, "copied", "s1", at_ms=40_000)
    add(database, "child's", "child", parent="s1")
    add(database, "grandchild's", "grandchild", parent="child")
    add(database, "not ours", "s2")
    seen = SessionReader([database], "s1").read()
    assert {request.id for request in seen} == {"child's", "grandchild's"}


def test_the_database_is_where_opencodes_variables_put_it():
    data = {"XDG_DATA_HOME": "/data"}
    assert str(*databases(data | {"OPENCODE_DB": "my.db"})) == "/data/opencode/my.db"
    assert str(*databases(data | {"OPENCODE_DB": "/my.db"})) == "/my.db"
