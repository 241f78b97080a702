"""The hook's core, with real logs, a real store and the real counting process."""

import os
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tallow.hooks import summary, verdict
from tallow.hooks.verdict import Verdict, check
from tallow.store import ledger
from tallow.store.database import Store
from tallow.system import locks
from tallow.system.places import data_dir
from tests.support.logs import append
from tests.support.own_logs import claude_log, claude_reply, spend, users_config
from tests.support.project import wait_for
from tests.support.receiver import CommandReceiver

STOP_AT_1000 = '[usage]\nmax_tokens_per_day = 1000\nmode = "stop"\n'


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(verdict, "_WAIT_SECONDS", 120)
    monkeypatch.setattr(summary, "_WAIT_AGAIN_SECONDS", 120)


@pytest.fixture
def counts(monkeypatch):
    """The wait of each exact count that was asked for."""
    asked, ask = [], summary.ask_module
    monkeypatch.setattr(summary, "ask_module", lambda *args: asked.append(args[2]) or ask(*args))
    return asked


def hook(cwd, session="mine"):
    log = str(claude_log(cwd, session))
    return check(str(cwd), agent="claude", session_id=session, transcript=log)


def test_each_session_is_warned_once_and_a_receiver_hears_it_once(project, tmp_path):
    receiver = CommandReceiver(tmp_path / "heard")
    users_config(f"[notify]\ncommand = {receiver.command!r}\n")
    project.configure(usage={"max_tokens_per_day": 1000})
    spend(project.root, "a", 1000)
    assert hook(project.root) == Verdict()
    spend(project.root, "b", 1)
    warning = hook(project.root)
    assert not warning.stop
    assert "1,001 of 1,000 weighted tokens" in warning.message
    assert f"usage.max_tokens_per_day in {project.root}/tallow.toml" in warning.message
    spend(project.root, "c", 1)
    assert hook(project.root) == Verdict()
    assert "1,002 of 1,000" in hook(project.root, "another").message

    project.configure(usage={"max_tokens_per_day": 2000})
    assert hook(project.root) == Verdict()
    spend(project.root, "d", 1000)
    assert "2,002 of 2,000" in hook(project.root).message
    wait_for(lambda: len(receiver.heard()) > 1)
    heard = [(each["kind"], each["spent"], each["budget"]) for each in receiver.heard()]
    assert heard == [("day-budget-exceeded", 1001, 1000), ("day-budget-exceeded", 2002, 2000)]


def test_a_stop_comes_with_the_request_that_reaches_the_cap_and_few_calls_count(tmp_path, counts):
    users_config(STOP_AT_1000)
    for number in range(1, 101):
        spend(tmp_path, f"r{number}", 10)
        assert hook(tmp_path).stop == (number == 100)
    assert len(counts) < 15
    again = hook(tmp_path)
    assert again.stop
    assert "`tallow budget usage.max_tokens_per_day 2000 --user --today`" in again.message


@pytest.mark.parametrize("where", ["subagent", "other session", "new project", "one large request"])
def test_spend_since_the_last_count_is_seen_wherever_it_is(tmp_path, where):
    users_config(STOP_AT_1000)
    mine, other = spend(tmp_path, "a", 1), spend(tmp_path / "b", "b", 1, session="other")
    assert hook(tmp_path) == Verdict()
    log = {
        "subagent": other.with_suffix("") / "subagents/agent-1.jsonl",
        "other session": other,
        "new project": claude_log(tmp_path / "new"),
        "one large request": mine,
    }[where]
    append(log, claude_reply("c", tmp_path, 900_000))
    assert "900,002 of 1,000" in hook(tmp_path).message


def test_a_projects_cap_counts_that_project_today_even_from_a_repository_inside(project, tmp_path):
    project.write("tallow.toml", STOP_AT_1000)
    (project.root / "vendor/.git").mkdir(parents=True)
    spend(tmp_path / "elsewhere", "a", 5000, session="other")
    spend(project.root, "b", 5000, at=(datetime.now(UTC) - timedelta(days=2)).isoformat())
    assert hook(project.root) == Verdict()
    spend(project.root, "c", 1000)
    assert hook(project.root / "vendor").stop
    assert hook(tmp_path / "elsewhere", "other") == Verdict()


@pytest.mark.parametrize(
    "settings",
    [
        '[usage]\nmax_usd_per_day = 0\nmode = "warn"\n',
        "[usage]\nmax_usd_per_day = 500\n",
        '[[prices]]\nmodel = "claude-sonnet-4-6"\ninput = 0\noutput = 0\n',
        "this is not TOML",
    ],
)
def test_a_projects_file_cannot_loosen_the_users_cap(project, settings):
    path = users_config('[usage]\nmax_usd_per_day = 0.25\nmode = "stop"\n')
    project.write("tallow.toml", settings)
    spend(project.root, "a", 100_000)
    stop, message = hook(project.root)
    assert stop
    assert f"$0.30 of $0.25 at list prices today (usage.max_usd_per_day in {path})" in message


def test_spend_without_a_price_is_said_once(tmp_path, counts):
    users_config('[usage]\nmax_usd_per_day = 5\nmode = "stop"\n')
    spend(tmp_path, "a")
    assert hook(tmp_path) == Verdict()
    spend(tmp_path, "b", model="home-made")
    stop, message = hook(tmp_path)
    assert not stop
    assert "does not count what you spend on home-made" in message
    spend(tmp_path, "c", model="home-made")
    assert hook(tmp_path) == Verdict()
    assert len(counts) == 2


def test_a_day_cap_of_runs_warns_of_all_spend_together_and_stops_nobody(project):

    project.configure(stories={"review": False}, usage={"mode": "stop"})
    project.tallow("run", expect=None)
    ran = project.status()["usage"]["weighted"]
    assert ran
    project.configure(limits={"max_tokens_per_day": ran + 50})
    spend(project.root, "a", 50)
    assert hook(project.root) == Verdict()
    spend(project.root, "b", 50)
    stop, message = hook(project.root)
    assert not stop
    assert f"together have spent {ran + 100:,} of {ran + 50:,}" in message


def test_a_runs_session_is_neither_stopped_nor_counted(project, monkeypatch):
    project.configure(usage={"max_tokens_per_day": 1000, "mode": "stop"})
    project.script(develop=[[{"wait_for": "never"}]])
    project.tallow("run", "--detach")
    runs_session = wait_for(lambda: project.events("session-start"))[0]["session"]
    spend(project.root, "a", 5000, session=runs_session)
    assert hook(project.root) == Verdict()
    spend(project.root, "b", 1000)
    assert "1,000 of 1,000" in hook(project.root).message
    assert hook(project.root, runs_session) == Verdict()
    monkeypatch.setenv("TALLOW_STAGE", "develop")
    assert hook(project.root) == Verdict()


def newer(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 999")


@pytest.mark.parametrize(
    ("harm", "cause"),
    [(newer, "newer Tallow"), (lambda path: path.write_text("x" * 9000), "not a database")],
)
def test_an_unusable_store_is_said_once_and_stops_nobody(tmp_path, harm, cause):
    users_config(STOP_AT_1000)
    spend(tmp_path, "a", 5000)
    assert hook(tmp_path).stop
    harm(data_dir() / "tallow.db")
    stop, message = hook(tmp_path)
    assert not stop
    assert "not counting your spend" in message
    assert cause in message
    assert hook(tmp_path) == Verdict()
    (data_dir() / "tallow.db").unlink()
    assert hook(tmp_path).stop


def test_a_locked_store_is_given_up_on_and_used_again_once_free(tmp_path):
    users_config(STOP_AT_1000)
    Store().close()
    spend(tmp_path, "a", 5000)
    with locks.hold(data_dir() / "write.lock"):
        stop, message = hook(tmp_path)
    assert not stop
    assert "Another process holds" in message
    assert hook(tmp_path).stop


def test_a_late_count_is_not_waited_for_and_finishes_alone(tmp_path, monkeypatch):
    users_config(STOP_AT_1000)
    log = spend(tmp_path, "a", 5000)
    monkeypatch.setattr(verdict, "_WAIT_SECONDS", 0)
    stop, message = hook(tmp_path)
    assert not stop
    assert "has not finished counting" in message
    with Store() as store:
        wait_for(lambda: ledger.bookmark(store, str(log)).stamp)
    monkeypatch.setattr(verdict, "_WAIT_SECONDS", 120)
    assert hook(tmp_path).stop


def test_logs_from_before_today_are_left_unread(tmp_path):
    users_config(STOP_AT_1000)
    old, new = spend(tmp_path, "a", session="old"), spend(tmp_path, "b")
    os.utime(old, (time.time() - 2 * 86_400,) * 2)
    hook(tmp_path)
    with Store() as store:
        assert [ledger.bookmark(store, str(log)).has_usage for log in (old, new)] == [False, True]


def test_a_mistake_in_the_budget_is_said_once_and_one_elsewhere_leaves_it_in_force(tmp_path):
    path = users_config('[usage]\nmax_tokens_per_day = "lots"\nmode = "stop"\n')
    spend(tmp_path, "a", 5000)
    stop, message = hook(tmp_path)
    assert not stop
    assert f"{path}:2: usage.max_tokens_per_day must be a whole number" in message
    assert hook(tmp_path) == Verdict()
    users_config(STOP_AT_1000 + "[agent]\nnam = 1\n")
    assert hook(tmp_path).stop


def test_an_old_summary_is_refreshed_without_a_wait_and_a_damaged_one_is_replaced(tmp_path, counts):
    users_config(STOP_AT_1000)
    spend(tmp_path, "a")
    hook(tmp_path)
    (saved,) = summary.summaries_folder().glob("*/*.json")
    before = saved.read_bytes()
    os.utime(saved, (time.time() - 100,) * 2)
    assert hook(tmp_path) == hook(tmp_path) == Verdict()
    wait_for(lambda: saved.read_bytes() != before)
    saved.write_text('{"cut')
    assert hook(tmp_path) == Verdict()
    assert counts == [120, 0, 120]
