"""What an earlier release stored under the agent's ids alone counts once when it is read again."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tallow.agents.logs import Logs
from tallow.budget.usage import Request, Usage
from tallow.meter.index import Indexer, stamp_of, stamped
from tallow.store import ledger, sessions
from tallow.store.database import Store
from tests.support.logs import append
from tests.support.own_logs import claude_log, claude_reply

DUMP = Path(__file__).with_name("released") / "format-2.sql"
AT, SECONDS = "2026-01-01T00:00:00Z", 1_767_225_600
SESSION = """
INSERT INTO sessions (id, project_id, run_id, stage, agent, agent_settings, folder, started_at,
    ended_at) SELECT ?1, project_id, iif(?2, NULL, id), 'dev', 'claude', '{}', '/p', ?3, ?3
FROM runs WHERE kind = 'stories'
"""


def reply(message_id, tokens, advised=0, at=AT):
    record = claude_reply(message_id, "/p", tokens, at=at) | {"requestRef": str(tokens)}
    advice = {"type": "advisor_message", "model": "opus", "input_tokens": advised}
    record["message"]["usage"]["iterations"] = [advice] if advised else []
    return record


def earlier_store(folder, rows_by_session):
    """Return a store of format 2 that has read every log to its end, and has these rows."""
    with closing(sqlite3.connect(folder / "tallow.db")) as db, db:
        db.executescript(DUMP.read_text())
        for session, rows in rows_by_session.items():
            is_own = session.startswith("claude:")
            db.execute(SESSION, [session, is_own, SECONDS])
            sql = "INSERT INTO ledger VALUES ('claude', ?, ?, ?, 'm', ?, 0, 0, 0, 0, ?)"
            db.executemany(sql, [(key, session, SECONDS, n, is_own) for key, n in rows.items()])
        for log in claude_log("/p").parent.glob("*"):
            mark = os.fsencode(log), str(stamp_of(str(log))), log.stat().st_size
            db.execute("INSERT INTO bookmarks VALUES (?, ?, ?, 0, 0, 0, '', '')", mark)
    return Store(folder)


def inputs_after_reading(store):
    Indexer(store).index(stamped(Logs(os.environ).find()))
    sql = "SELECT id, input FROM sessions WHERE folder = '/p' AND input"
    return dict(map(tuple, store.rows(sql)))


def test_own_sessions_are_counted_again_and_those_whose_logs_are_gone_are_kept(tmp_path):
    append(claude_log("/p", "advised"), reply("a", 10, advised=500))
    append(claude_log("/p", "relayed"), reply("same", 20), reply("same", 30), reply("same", 40))
    append(claude_log("/p", "fork"), reply("copied", 7), reply("b", 1))
    rows = {
        "claude:advised": {"a": 10},
        "claude:relayed": {"same": 40},
        "claude:deleted": {"copied": 7, "gone": 9000},
        "claude:fork": {"b": 1},
    }
    with earlier_store(tmp_path, rows) as store:
        counted = {"advised": 510, "relayed": 90, "deleted": 9007, "fork": 1}
        for _ in range(2):
            assert inputs_after_reading(store) == {f"claude:{n}": it for n, it in counted.items()}
            store.change("DELETE FROM bookmarks")


@pytest.mark.parametrize(
    "closing_totals",
    [{}, {"unlogged:run": 520}, {"unlogged:run:1": 520}],
    ids=["killed", "finished", "by launch"],
)
def test_a_runs_session_is_counted_again_and_what_follows_it_is_the_users(tmp_path, closing_totals):
    history = reply("same", 20, advised=500), reply("same", 30)
    append(claude_log("/p", "fork"), *history)
    append(claude_log("/p", "run"), *history, reply("same", 3, at="2026-01-02T00:00:00Z"))
    with earlier_store(tmp_path, {"run": {"same": 30, **closing_totals}}) as store:
        for _ in range(2):
            assert inputs_after_reading(store) == {"run": 550, "claude:run": 3}
            store.change("DELETE FROM bookmarks")


def test_a_session_that_is_resumed_after_the_upgrade_counts_its_past_once(tmp_path):
    with earlier_store(tmp_path, {"run": {"a": 10}}) as store:
        ledger.record(store, "run", Request("claude", "a#request", Usage(10)))
        assert sessions.get(store, "run").usage == Usage(10)
