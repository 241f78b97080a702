"""An agent that goes wrong costs one story, and what it was paid for is kept."""

import pytest

from tests.support.project import wait_for

WORK = {"spend": 100, "shell": "echo work > work.txt"}


def call(action, failed=True):
    return {"report": {"tool_call": {"action": action, "failed": failed}}}


def test_a_repeated_failure_uses_an_attempt_and_the_repair_is_told(project):
    project.configure(limits={"max_repeated_failures": 3})
    project.script(develop=[[*[call("npm tset")] * 3, {"wait_for": "never"}]], repair=[[WORK]])
    [story] = project.json("run")["stories"]
    assert (story["phase"], story["failed_attempts"]) == ("done", 1)
    assert "max_repeated_failures (3)" in project.launches()[1]["prompt"]
    assert "npm tset" in project.launches()[1]["prompt"]
    assert project.events("session-end")[0]["incomplete"]


def test_usage_beside_half_a_surrogate_pair_is_counted(project):
    cut = {"report": {"id": "cut", "usage": {"input": 900_000}, "text": "Done \ud83d"}}
    project.script(develop=[[WORK, cut]])
    assert project.json("run")["usage"]["raw"] == 900_110


def rename_during_a_session(project, *steps):
    project.script(develop=[[WORK, *steps, {"spend": 1, "wait_for": "moved"}]])
    project.tallow("run", "--detach")
    project.wait_for_spend(101)
    project.root = project.root.rename(project.root.with_name("renamed"))
    project.release("moved")
    return wait_for(lambda: (status := project.status())["state"] != "running" and status)


@pytest.mark.parametrize("isolation", ["none", "worktree"])
def test_a_session_that_ends_in_a_renamed_project_is_not_paid_for_again(project, isolation):
    project.configure(stories={"isolation": isolation})
    paused = rename_during_a_session(project)
    assert project.json("resume")["usage"]["raw"] == project.billed()["input"] == 111
    assert project.git("show", "HEAD:work.txt") == "work"
    assert "Resume from where it is now" in paused["reason"]


def test_the_control_files_are_checked_on_the_resume_after_a_rename(project):
    rename_during_a_session(project, {"shell": "echo '# Tasks' > tasks.md"})
    project.tallow("resume")
    assert len(project.events("backlog-restored")) == 1
    assert "- [x] T001" in project.read("tasks.md")
    assert [launch["stage"] for launch in project.launches()] == ["develop", "review"]
