import os
import signal
import subprocess

import psutil
import pytest

from tallow.runs.caps import raise_cap
from tallow.runs.project import find_project
from tallow.store.database import Store
from tallow.system.errors import RefusedError
from tests.support.project import TALLOW, wait_for

HELD = [
    {"spend": 600},
    {"shell": "echo a >> work"},
    {"spend": 600},
    {"wait_for": "go"},
    {"spend": 5},
]


@pytest.fixture
def live(project):
    project.configure(limits={"max_tokens_per_story": 1_000})
    project.script(develop=[HELD, [{"spend": 7}]])
    project.tallow("run", "--detach")
    project.wait_for_spend(1_200)
    return project


def test_a_second_run_is_refused_and_told_which_is_live(live):
    run = live.status()["run"]
    assert run in live.tallow("run", expect=2).stderr
    assert run in live.tallow("resume", expect=2).stderr


def test_a_worktree_is_the_same_project(live, tmp_path):
    live.git("worktree", "add", "-q", str(tmp_path / "other"))
    refusal = subprocess.run(
        [TALLOW, "run"], cwd=tmp_path / "other", capture_output=True, text=True
    )
    assert live.status()["run"] in refusal.stderr


def test_of_runs_started_together_one_goes(project):
    project.script(develop=[HELD])
    starts = [subprocess.Popen([TALLOW, "run", "--detach"], cwd=project.root) for _ in range(3)]
    assert sorted(start.wait() for start in starts) == [0, 2, 2]


@pytest.mark.parametrize("how", ["stop", signal.SIGTERM, signal.SIGKILL])
def test_however_a_worker_ends_its_agent_ends_and_resume_finishes(live, how):
    live.env = os.environ
    if how == "stop":
        live.tallow("stop", expect=None)
    else:
        os.kill(live.status()["pid"], how)
    live.wait_for_state("interrupted" if how == signal.SIGKILL else "stopped")
    wait_for(lambda: not psutil.pid_exists(live.launches()[0]["pid"]))

    status = live.json("resume")
    [story] = status["stories"]
    assert (story["phase"], story["failed_attempts"]) == ("done", 0)
    assert status["usage"]["raw"] == live.billed()["input"] == 1_217
    assert live.subjects() == ["Start", "T001: Add the first thing"]
    assert live.git("show", "HEAD:work") == "a"
    assert len(live.events("token-budget-exceeded")) == 1


def test_what_the_agent_logged_after_the_workers_last_look_is_counted(live):
    live.env = os.environ
    worker = live.status()["pid"]
    os.kill(worker, signal.SIGSTOP)
    live.release("go")
    wait_for(lambda: live.billed()["input"] == 1_205)
    os.kill(worker, signal.SIGKILL)
    assert live.wait_for_state("interrupted")["usage"]["raw"] == 1_200
    assert live.json("resume")["usage"]["raw"] == live.billed()["input"]


def test_a_worker_killed_just_after_its_commit_does_not_commit_again(project):
    project.env = os.environ
    pid_file = project.agent_folder / "worker"
    project.write(".git/hooks/post-commit", f'#!/bin/sh\nrm "$0"\nkill -9 "$(cat {pid_file})"\n')
    (project.root / ".git/hooks/post-commit").chmod(0o755)
    project.script(develop=[HELD])
    pid_file.write_text(str(project.json("run", "--detach")["pid"]))
    project.release("go")
    project.wait_for_state("interrupted")
    [story] = project.json("resume")["stories"]
    assert story["commit"] == project.git("rev-parse", "HEAD")
    assert project.subjects() == ["Start", "T001: Add the first thing"]
    assert len(project.launches()) == 2


def test_a_new_run_over_unfinished_work_points_to_resume(live):
    live.kill_worker()
    assert "tallow resume" in live.tallow("run", expect=2).stderr


def test_a_moved_project_resumes(live):
    live.kill_worker()
    live.root = live.root.rename(live.root.with_name("moved"))
    assert live.json("resume")["stories"][0]["phase"] == "done"


def test_a_finished_run_is_not_resumed(project):
    project.tallow("run")
    assert "has finished" in project.tallow("resume", expect=2).stderr


@pytest.mark.parametrize("story", ["T001", None])
def test_a_raised_cap_reaches_the_live_run_and_rearms_the_latch(live, story):
    with Store() as store:
        raise_cap(store, find_project(live.root), "max_tokens_per_story", 1_203, story)
    [raised] = live.status()["stories"]
    assert (raised["budget"], raised["token_budget_warned"]) == (1_203, False)
    assert ("1203" in live.read("tallow.toml").replace("_", "")) == (story is None)
    live.release("go")
    live.wait_for_state("finished")
    assert [event["budget"] for event in live.events("token-budget-exceeded")] == [1_000, 1_203]
    assert live.events("settings-changed") == []


@pytest.mark.parametrize(
    "request_",
    [
        ("max_dev_attempts", 5, None),
        ("max_tokens_per_story", True, None),
        ("max_tokens_per_story", 5, "T9"),
    ],
)
def test_a_mistaken_raise_is_refused_and_changes_nothing(project, request_):
    before = project.read("tallow.toml")
    with Store() as store, pytest.raises(RefusedError):
        raise_cap(store, find_project(project.root), *request_)
    assert project.read("tallow.toml") == before
