"""Each fault ends in a clear message, and a run that goes on once it is mended."""

import os
import signal

import psutil
import pytest

from tallow.system.files import DRAFTS
from tests.support.project import wait_for

HELD = [{"spend": 100, "shell": "echo a > work"}, {"shell": "sleep 600 &"}, {"wait_for": "go"}]


@pytest.fixture
def live(project):
    project.configure(stories={"review": False})
    project.script(develop=[HELD], repair=[[{"spend": 1}]])
    project.tallow("run", "--detach")
    wait_for((project.root / "work").exists)
    return project


@pytest.mark.parametrize("victim", ["agent", "guard"])
def test_a_killed_agent_or_guard_leaves_no_process_and_the_story_is_repaired(live, victim):
    agent = psutil.Process(live.launches()[0]["pid"])
    guard = agent.parent()
    wait_for(lambda: any(child.name() == "sleep" for child in guard.children(recursive=True)))
    family = guard.children(recursive=True)
    os.kill({"agent": agent, "guard": guard}[victim].pid, signal.SIGKILL)
    assert live.wait_for_state("finished")["usage"]["raw"] == 101
    assert live.git("show", "HEAD:work") == "a"
    wait_for(lambda: all(not p.is_running() or p.status() == psutil.STATUS_ZOMBIE for p in family))


def test_a_held_git_lock_pauses_the_run_and_is_left_alone(live):
    lock = live.root / ".git/index.lock"
    lock.touch()
    live.release("go")
    assert "index.lock" in live.wait_for_state("paused")["reason"]
    lock.unlink()
    live.tallow("resume")
    assert (len(live.subjects()), len(live.launches())) == (2, 1)


def test_a_missing_git_identity_is_refused_before_anything_is_spent(project, scratch_user):
    (scratch_user / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    assert "user.name" in project.tallow("run", expect=2).stderr
    assert project.launches() == []


def test_a_data_directory_that_cannot_be_made_is_named(project, monkeypatch):
    monkeypatch.setenv("TALLOW_DATA_DIR", str(project.root / "tasks.md" / "data"))
    complaint = project.tallow("run", expect=1).stderr
    monkeypatch.setenv("TALLOW_DATA_DIR", str(project.agent_folder / "data"))
    assert "TALLOW_DATA_DIR" in complaint


def test_a_file_that_the_user_edits_in_mid_run_is_never_lost(live):
    live.configure(stories={"verify": ["false"]}, limits={"max_dev_attempts": 1})
    live.tallow("stop")
    live.write("mine.txt", "typed meanwhile")
    live.release("go")
    [story] = live.json("resume", expect=4)["stories"]
    assert live.git("show", f"{story['saved_ref']}:mine.txt") == "typed meanwhile"


def test_the_draft_of_a_write_that_was_cut_short_is_never_committed(live):
    live.kill_worker()
    live.write(DRAFTS.replace("*", "0"), "half")
    live.release("go")
    live.tallow("resume")
    assert live.git("ls-files", "--cached", "--others").split() == [
        "tallow.toml",
        "tasks.md",
        "work",
    ]
