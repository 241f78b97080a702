import json
import subprocess

import pytest

from tests.support.project import TALLOW, TWO_STORIES

MARKUP = "[red]a[/b] :smile:"


def test_a_dry_run_lists_the_stories_and_starts_nothing(project):
    project.commit({"tasks.md": TWO_STORIES})
    assert "T002   Add the second thing" in project.tallow("run", "--dry-run").stdout
    planned = project.json("run", "--dry-run", "--max-stories", "1")["stories"]
    assert [story["key"] for story in planned] == ["T001"]
    assert "no runs yet" in project.tallow("runs").stdout


def test_runs_are_listed_newest_first_and_can_be_named(project):
    project.commit({"tasks.md": TWO_STORIES})
    first = project.json("run", "--story", "T002")["run"]
    second = project.json("run")["run"]
    assert [run["run"] for run in project.json("runs")["runs"]] == [second, first]
    last_row = project.tallow("runs").stdout.splitlines()[-1]
    assert last_row.split() == [first, "finished", "1", "110", "110", "unpriced"]
    assert [story["key"] for story in project.json("status", first)["stories"]] == ["T002"]
    assert "story done: T002" in project.tallow("journal", first).stdout


def test_the_backlog_is_listed_with_its_mistakes(project):
    project.write("other.md", "- [x] T001 One\n- [ ] T002 Two\n- [ ] T002 Again\n")
    listed = project.json("backlog", "other.md")
    assert listed["stories"][0] == {"key": "T001", "line": 1, "status": "done"}
    assert 3 in [problem["line"] for problem in listed["problems"]]
    assert "other.md:3:" in project.tallow("backlog", "other.md").stdout
    assert "3  T001   todo    Add the first thing" in project.tallow("backlog").stdout


def test_a_file_without_stories_is_bad_input(project):
    project.write("notes.md", "Just words.\n")
    assert project.json("backlog", "notes.md", expect=2)["problems"]


@pytest.mark.parametrize("command", [["backlog"], ["run", "--dry-run"], ["run"]])
def test_other_peoples_text_is_neither_markup_nor_a_terminal_command(project, command):
    text = f"{MARKUP} \x1b]0;title\x07 \x9b2J \u202e"
    project.commit({"tasks.md": f"- [ ] T001 {text}\n"})
    project.script(develop=[[{"say": f"BLOCKED: {text}"}]])
    printed = project.tallow(*command, expect=None).stdout
    assert MARKUP in printed
    assert not set("\x1b\x07\x9b\u202e") & set(printed)


def test_a_terminal_that_lacks_a_script_still_gets_the_rest(project, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    project.write("tasks.md", "- [ ] T001 設定 page\n")
    assert "?? page" in project.tallow("backlog").stdout


def test_init_writes_settings_once(project):
    (project.root / "tallow.toml").unlink()
    assert "Wrote" in project.tallow("init").stdout
    assert project.json("init")["created"] is False


def test_doctor_fails_only_when_a_run_could_not_start(project):
    assert project.json("doctor")["ok"] is True
    project.configure(agent={"command": ["no-such-agent"]})
    assert "no-such-agent" in project.tallow("doctor", expect=1).stdout


def test_the_demo_finishes_one_story_and_defers_one_over_its_cap(tmp_path):
    done = subprocess.run(
        [TALLOW, "demo", "sample", "--json"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    stories = json.loads(done.stdout)["stories"]
    outcomes = [(story["phase"], story["token_budget_warned"]) for story in stories]
    assert outcomes == [("done", False), ("deferred", True)]
    assert "is scripted" in done.stderr.splitlines()[0]
    assert f"cd {tmp_path / 'sample'}" in done.stderr
