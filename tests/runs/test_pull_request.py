"""What is pushed, and when. tests/e2e/test_pull_requests.py has the real gh and glab."""

import os
import subprocess
import sys

import pytest

from tallow.checkouts.remotes import find_remote
from tallow.system.git import Git
from tests.support.cockpit import Cockpit, titles
from tests.support.project import TWO_STORIES, wait_for
from tests.support.receiver import CommandReceiver, Receiver


@pytest.fixture
def remote(project, tmp_path, monkeypatch):
    """Runs git in the remote."""
    project.configure(stories={"branch": "night", "pull_request": "draft", "review": False})
    project.git("clone", "--bare", ".", str(tmp_path / "remote"))
    project.git("remote", "add", "origin", str(tmp_path / "remote"))
    (tmp_path / "gh").write_text("#!/bin/sh\necho https://forge.invalid/a/b/pull/1\n")
    (tmp_path / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return lambda *args: project.git("-C", str(tmp_path / "remote"), *args)


def refs(remote):
    return remote("for-each-ref", "--format=%(refname)").split()


def test_nothing_is_pushed_unless_that_is_set(project, remote):
    project.configure(stories={"pull_request": None})
    project.tallow("run")
    assert refs(remote) == ["refs/heads/main"]


def test_only_the_branch_is_pushed_and_a_paused_run_pushes_too(project, remote):
    project.commit({"tasks.md": TWO_STORIES})
    project.git("tag", "--annotate", "--message=Private", "private")
    project.git("config", "push.followTags", "true")
    project.script({"T002:develop": [[{"say": "BLOCKED: Which?"}]]})
    before = remote("rev-parse", "main")
    project.tallow("run", expect=3)
    assert refs(remote) == ["refs/heads/main", "refs/heads/night"]
    assert remote("rev-parse", "main") == before


def test_anothers_commit_is_never_forced_away_and_a_resume_tries_again(project, remote):
    project.commit({"tasks.md": TWO_STORIES})
    project.git("config", "remote.origin.push", "+refs/heads/*:refs/heads/*")
    project.tallow("run", "--max-stories", "1")
    theirs = remote("commit-tree", "-p", "night", "-m", "Theirs", "night^{tree}")
    pushes = f"git -C '{remote('rev-parse', '--absolute-git-dir')}' branch -f night {theirs}"
    project.script(develop=[[{"shell": f"touch more; {pushes}"}]])
    assert "rejected" in project.json("run", expect=3)["reason"]
    assert remote("rev-parse", "night") == theirs
    project.tallow("resume")
    assert {"Theirs", "T002: Add the second thing"} <= {
        *remote("log", "--format=%s", "night").split("\n")
    }
    assert len(project.launches()) == 2


def test_a_push_that_hangs_times_out_or_is_stopped(project, remote):
    project.hook("pre-push", "touch .git/pushing; sleep 600")
    project.tallow("run", "--detach")
    wait_for((project.root / ".git/pushing").exists)
    assert project.json("stop")["state"] == "stopped"
    project.configure(stories={"verify_timeout_min": 0.01})
    assert "timed out" in project.json("resume", expect=3)["reason"]


def test_with_no_remote_the_run_says_so_at_its_start_and_keeps_its_work(project, remote):
    project.git("remote", "remove", "origin")
    assert "no remote" in project.json("run", expect=3)["reason"]
    assert "no remote" in project.events("warning")[0]["message"]
    assert project.git("show", "night:work-T001.txt") == "work"


@pytest.mark.parametrize(
    ("url", "program", "named"),
    [
        ("git@github.com:a/gitlab.git", "gh", None),
        (
            "https://me:secret@gitlab.example.invalid/a/b",
            "glab",
            "https://gitlab.example.invalid/a/b",
        ),
        ("ssh://git@gitlab.example.invalid:22/a/b", "glab", None),
    ],
)
def test_the_remote_chooses_the_program(project, remote, url, program, named):
    project.git("remote", "add", "fork", url)
    project.git("config", "remote.pushDefault", "fork")
    found = find_remote(Git(project.root), "night", "main")
    assert (found.name, found.program) == ("fork", program)
    assert found.repository == (f"--repo={named or url}",)


def test_a_run_warns_that_its_push_publishes_the_users_own_commits(project, remote):
    project.git("fetch", "origin")
    assert project.json("run", "--dry-run")["warnings"] == []
    project.commit({"private": "mine"})
    [warning] = project.json("run", "--dry-run")["warnings"]
    assert warning == "Pushing night also publishes a commit of yours on main."


def test_trying_a_push_again_starts_no_story_and_no_cap_holds_it(project, remote):
    project.hook("pre-push", "exit 1")
    project.tallow("run", expect=3)
    project.commit({"tasks.md": TWO_STORIES})
    assert project.json("resume", expect=3)["reason"].startswith("1 done, 0 deferred. pull_request")
    project.configure(limits={"max_tokens_per_day": 1})
    project.hook("pre-push", "exit 0")
    assert project.json("resume")["reason"] == "1 done, 0 deferred"
    assert (project.stages(), refs(remote)[-1]) == (["T001:develop"], "refs/heads/night")


def test_a_job_does_the_days_stories_though_the_push_still_fails(project, remote):
    project.hook("pre-push", "exit 1")
    project.tallow("run", expect=3)
    project.commit({"tasks.md": TWO_STORIES})
    job = [sys.executable, "-I", "-m", "tallow.runs.scheduled", project.root, "--kind=stories"]
    assert subprocess.run(job).returncode == 1
    assert project.stages() == ["T001:develop", "T002:develop"]


def test_a_failed_push_reaches_a_phone_once(project, remote, tmp_path):
    script = CommandReceiver(tmp_path / "heard.jsonl")
    project.hook("pre-push", "echo Not today; exit 1")
    with Receiver() as phone:
        project.configure(notify={"command": script.command, "urls": [phone.json_url]})
        project.tallow("run", expect=3)
        wait_for(lambda: "run paused" in phone.titles() and "run-paused" in script.kinds())
    assert script.kinds() == ["pull-request-failed", "run-paused"]
    [notice] = phone.heard
    assert "Not today" in notice["message"]


def test_an_editor_retries_the_push_of_a_run_that_its_cap_still_holds(project, remote):
    project.commit({"tasks.md": TWO_STORIES})
    project.configure(limits={"max_tokens_per_run": 150})
    project.script({"T002:develop": [[{"spend": 100, "wait_for": "never"}]]})
    project.hook("pre-push", "echo Not today; exit 1")
    project.tallow("run", expect=3)
    cockpit = Cockpit(project)
    for _ in range(2):
        failed = cockpit.notices()[0]
        assert "Not today" in failed.text
        assert titles(failed) == ["Show details", "Retry push"]
        assert cockpit.click(failed.buttons[1]) == []
    project.hook("pre-push", "true")
    [pushed] = cockpit.click(cockpit.waiting()["The pull request failed"]["Retry push"])
    assert pushed.text.endswith("https://forge.invalid/a/b/pull/1")
    assert refs(remote) == ["refs/heads/main", "refs/heads/night"]
    assert [*cockpit.waiting()] == ["Run reached its cap"]
    assert len(project.launches()) == 2
