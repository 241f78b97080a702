import json
import shlex

import pytest

from tallow.hooks import summary, verdict
from tallow.hooks.verdict import check
from tallow.system.places import data_dir
from tests.support.own_logs import spend, users_config
from tests.support.project import call_cli

MINE = '\ufeff# Mine\r\n[usage]\r\nmax_tokens_per_day = 1000  # a little\r\nmode = "Stop"\r\n'


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(verdict, "_WAIT_SECONDS", 120)
    monkeypatch.setattr(summary, "_WAIT_AGAIN_SECONDS", 120)


def hook(cwd):
    return check(str(cwd), agent="claude", session_id="mine", transcript=None)


def command_in(message):
    return shlex.split(message.split("`")[1])[1:]


def test_the_command_in_a_stop_lifts_it_for_today_outside_any_repository(tmp_path):
    path = users_config(MINE)
    spend(tmp_path, "a", 1000)
    done = call_cli(command_in(hook(tmp_path).message), tmp_path)
    assert done.returncode == 0
    assert f"For today, usage.max_tokens_per_day in {path} is replaced: 2,000" in done.stdout
    assert path.read_bytes() == MINE.encode()
    assert not hook(tmp_path).stop
    spend(tmp_path, "b", 1000)
    assert "2,000 of 2,000" in hook(tmp_path).message

    call_cli(["budget", "usage.max_tokens_per_day", "50000"], tmp_path)
    assert path.read_bytes() == MINE.replace("1000", "50_000").encode()
    assert not hook(tmp_path).stop


def test_each_files_cap_is_shown_and_raised_in_that_file(project, tmp_path):
    path = users_config(MINE)
    project.configure(usage={"max_tokens_per_day": 100})
    spend(project.root, "a", 300)
    spend(tmp_path / "elsewhere", "b", 900, session="other")

    def shown(*args):
        rows = project.json("budget", *args)["own_sessions"]
        return [(row["file"], row["spent"], row["budget"], row["passed"]) for row in rows]

    ours = str(project.root / "tallow.toml")
    assert shown() == [(str(path), 1200, 1000, True), (ours, 300, 100, True)]
    name = "usage.max_tokens_per_day"
    assert shown(name, "400") == [(str(path), 1200, 1000, True), (ours, 300, 400, False)]
    assert "1,200 of 1,000" in project.tallow("budget").stdout
    assert shown(name, "0", "--user", "--today")[0] == (str(path), 1200, 0, False)
    assert shown(name, "1000", "--user")[0] == (str(path), 1200, 1000, True)


def test_a_first_budget_goes_into_the_project_or_else_the_users_file(project, tmp_path):
    assert call_cli(["budget"], tmp_path).returncode == 2
    project.tallow("budget", "usage.max_usd_per_day", "5usd")
    assert "[usage]\nmax_usd_per_day = 5\n" in project.read("tallow.toml")
    spend(tmp_path, "a", model="home-made")
    done = call_cli(["budget", "usage.max_usd_per_day", "$7", "--json"], tmp_path)
    (row,) = json.loads(done.stdout)["own_sessions"]
    assert row["file"].endswith("config.toml")
    assert (row["budget"], row["spent"], row["unpriced"]) == (7, None, ["home-made"])
    assert "does not count what you spend on home-made" in done.stderr


def test_the_users_cap_is_raised_despite_a_broken_project_and_store(project):
    path = users_config(MINE)
    project.write("tallow.toml", "not TOML")
    assert "tallow.toml:1" in project.tallow("budget").stderr
    (data_dir() / "tallow.db").write_text("x" * 9000)
    done = project.tallow("budget", "usage.max_tokens_per_day", "7000", "--user", expect=1)
    assert f"Set usage.max_tokens_per_day in {path}" in done.stdout
    assert "= 7000" in path.read_text()
    (data_dir() / "tallow.db").unlink()


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("usage.max_usd_per_day 5usd --today", "is not set"),
        ("usage.max_usd_per_day 0", "A bare 0 would lift"),
        ("usage.max_tokens_per_day lots", "whole number"),
        ("usage.max_tokens_per_day 5 --story T001", "--story is not"),
        ("max_tokens_per_day 5 --today", "--today and --user are for"),
        ("usage.max_tokens 5", "usage.max_tokens_per_day, usage.max_usd_per_day"),
    ],
)
def test_a_mistaken_raise_changes_nothing(project, args, words):
    before = project.read("tallow.toml")
    assert words in project.tallow("budget", *args.split(), expect=2).stderr
    assert project.read("tallow.toml") == before
