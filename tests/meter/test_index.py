import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tallow.agents.logs import Logs
from tallow.budget.usage import Request, Usage
from tallow.config.limits import Limits
from tallow.meter.budget_status import Spender, measure
from tallow.meter.caps import DAY_CAP
from tallow.meter.index import Indexer, stamped
from tallow.meter.own_sessions import live_sessions
from tallow.meter.record import record_usage
from tallow.meter.watcher import Watcher
from tallow.store import journal, ledger, runs, sessions
from tallow.store.database import Store
from tallow.store.spend import BY_DAY, of_all_projects, query
from tests.support.logs import append, lines
from tests.support.own_logs import claude_reply, spend
from tests.support.stored import PROJECT_ID, add_run, add_session


@pytest.fixture
def store():
    with Store() as store:
        yield store


def spent(store):
    return sum(each.usage.raw for each in query(store, of_all_projects(), BY_DAY))


def index(store):
    """Raw tokens and skipped lines."""
    Indexer(store).index(stamped(Logs(os.environ).find()))
    return spent(store), sum(ledger.skipped_lines(store).values())


def test_a_fork_counts_once_and_history_outlives_the_logs(store):
    logs = [spend("/p", "a"), spend("/p", "a", session="fork")]
    spend("/p", "b", 5, session="fork")
    assert index(store) == index(store) == (105, 0)
    for log in logs:
        log.unlink()
    assert index(store) == (105, 0)


def test_a_half_written_line_counts_once_it_is_whole(store):
    log, line = spend("/p", "a"), lines(claude_reply("b", "/p", 5))
    start = log.read_bytes()
    for written, expected in ((line[:40], (100, 1)), (line[:-1], (105, 0)), (line, (105, 0))):
        log.write_bytes(start + written)
        assert index(store) == expected


@pytest.mark.parametrize("replies", [1, 2, 3])
def test_a_log_rewritten_at_any_length_is_read_again(store, replies):
    spend("/p", "a")
    log = spend("/p", "b")
    index(store)
    log.write_bytes(lines(*(claude_reply(str(n), "/p") for n in range(replies))))
    os.utime(log, (2e9, 2e9))
    assert index(store) == (200 + 100 * replies, 0)


def test_bad_and_huge_lines_are_counted_and_no_conversation_is_stored(store, monkeypatch):
    monkeypatch.setattr("tallow.agents.logs.BLOCK_BYTES", 1000)
    monkeypatch.setattr("tallow.agents.logs.MAX_LINE_BYTES", 5000)
    log = spend("/p", "a")
    log.write_bytes(log.read_bytes() + b'\xff\0{\n\r\n[1]\n{"type": "of a later version"}\n')
    long = claude_reply("long", "/p", 5) | {"text": "a secret \ud83d" * 100}
    append(log, {"type": "user", "text": "x" * 9000}, long, claude_reply("negative", "/p", -1))
    os.mkfifo(log.with_name("pipe.jsonl"))
    assert index(store) == (105, 4)
    spend("/p", "c", 1)
    assert index(store) == (106, 4)
    assert not any(b"secret" in path.read_bytes() for path in store.directory.iterdir())


def test_opencode_rows_that_reuse_a_deleted_rows_number_are_read(store):
    database = Path.home() / ".local/share/opencode/opencode.db"
    database.parent.mkdir(parents=True)
    step = '{"type": "step-finish", "tokens": {"input": 7}}'
    with closing(sqlite3.connect(database, isolation_level=None)) as db:
        db.executescript("""PRAGMA journal_mode = WAL;
            CREATE TABLE session AS SELECT 's' id, NULL parent_id, '/p' directory, 1 time_created;
            CREATE TABLE message AS SELECT 'm' id, 2 time_created, '{}' data;
            CREATE TABLE part (id, data, message_id, session_id, time_created);""")
        add = "INSERT INTO part VALUES (?, ?, 'm', 's', 2)"
        db.execute(add, ["a", step])
        assert index(store) == (7, 0)
        db.execute("DELETE FROM part")
        db.executemany(add, [("b", step), ("c", "{")])
        assert index(store) == (14, 1)


@pytest.mark.parametrize("indexer_is_first", [True, False])
def test_a_runs_request_is_the_runs_whoever_reads_it_first(store, indexer_is_first):
    run_id = add_run(store, max_tokens_per_story=50)
    session_id = add_session(store, run_id)
    spend("/p", "a", session="an id of the agent's choosing")
    spend("/p", "the user's", 1000)
    if indexer_is_first:
        index(store)
    record_usage(store, session_id, [Request("claude", "a#100:0:0", Usage(100))])
    assert index(store) == (1100, 0)
    assert sessions.get(store, session_id).usage == Usage(100)
    assert measure(store, DAY_CAP, Spender(), Limits()).weighted == 100
    assert [event.kind for event in journal.of_run(store, run_id)] == ["token-budget-exceeded"]


def test_what_a_run_has_yet_to_count_is_not_shown_as_the_users(store):
    run_id = add_run(store)
    add_session(store, run_id)
    append(runs.folder(store, run_id) / "stdout-1.log", {"thread_id": "chosen-by-the-agent"})
    spend("/p", "a", session="chosen-by-the-agent")
    spend("/p", "b")
    index(store)
    live = live_sessions(store, PROJECT_ID, Path("/p"), Limits())
    assert [each.session.agents_id for each in live] == ["mine"]


def test_the_watcher_follows_new_and_growing_logs_of_its_project_alone(store):
    watcher = Watcher(store, Path("/a project"), pytest.fail)
    watcher.look()
    spend("/elsewhere", "x", 1, session="other")
    for count, cwd in enumerate(["/a project", "/a project", "/a project/below"], 1):
        spend(cwd, str(count))
        watcher.look()
        assert spent(store) == 100 * count


def test_the_watcher_hands_over_a_long_scan_once_even_if_that_reads_nothing(store):
    log, handed_over = spend("/p", "a"), []
    append(log, {"type": "user", "text": "x" * 2_000_000})
    watcher = Watcher(store, Path("/p"), handed_over.extend)
    watcher.look()
    assert ([each.path for each in handed_over], spent(store)) == ([str(log)], 0)
    watcher._sweep()
    assert (len(handed_over), spent(store)) == (1, 100)


def test_logs_read_side_by_side_count_as_when_read_in_turn(store, monkeypatch):
    monkeypatch.setattr("tallow.meter.index.SHARE_BYTES", 1)
    monkeypatch.setattr("tallow.meter.index.TRANSACTION_ROWS", 3)
    monkeypatch.setattr("threading.active_count", lambda: 1)
    for number in range(7):
        spend("/p", "copied", session=f"s{number}")
        os.utime(spend("/p", f"own{number}", 1, session=f"s{number}"), (2e9, 2e9 + number))
    told = []
    Indexer(store).index(stamped(Logs(os.environ).find()), lambda *each: told.append(each))
    found = {each.session_id: each.usage.raw for each in query(store, of_all_projects(), BY_DAY)}
    assert found == {"claude:s0": 101} | {f"claude:s{number}": 1 for number in range(1, 7)}
    assert (told[0], told[-1]) == ((0, 7), (7, 7))
