from pathlib import Path

import psutil
import pytest

from tallow.runs.caps import raise_cap
from tallow.runs.project import find_project
from tallow.store.database import Store
from tests.support.project import wait_for

WARNING = "token-budget-exceeded"
WORK = {"shell": "echo more >> work"}
SLOW_WORK = {"shell": "sleep 0.3; echo more >> work"}


@pytest.mark.parametrize(
    ("ending", "verify", "last_words", "code"),
    [("story-deferred", "false", "", 4), ("story-escalated", "false", "BLOCKED: help", 3)],
)
def test_a_story_that_passes_its_cap_over_two_sessions_warns_once_before_it_ends(
    project, ending, verify, last_words, code
):
    project.configure(limits={"max_tokens_per_story": 1_000}, stories={"verify": [verify]})
    project.script(
        develop=[[{"spend": 700}, WORK]],
        repair=[[{"spend": 400}, {"wait_for": "seen"}, {"spend": 300, "say": last_words}]],
    )
    project.tallow("run", "--detach")
    [warning] = wait_for(lambda: project.events(WARNING))
    assert (warning["weighted"], warning["budget"]) == (1_100, 1_000)
    assert project.status()["stories"][0]["phase"] == "developing"

    project.release("seen")
    status = project.wait_for_state("paused" if code == 3 else "finished")
    kinds = [event["kind"] for event in project.events()]
    assert [kind for kind in kinds if kind in (WARNING, ending)] == [WARNING, ending]
    assert Path(status["run_dir"], "ATTENTION").read_text().count("budget exceeded: T001") == 1
    assert status["stories"][0]["headroom"] == -400


def test_the_story_cap_is_advisory(project):
    project.configure(limits={"max_tokens_per_story": 1})
    [story] = project.json("run")["stories"]
    assert (story["phase"], story["token_budget_warned"]) == ("done", True)


def test_a_later_run_adds_to_the_story_and_does_not_warn_again(project):
    project.configure(
        limits={"max_tokens_per_story": 50, "max_dev_attempts": 1}, stories={"verify": ["false"]}
    )
    project.tallow("run", expect=4)
    assert len(project.events(WARNING)) == 1
    status = project.json("run", expect=4)
    assert project.events(WARNING) == []
    assert (status["usage"]["raw"], status["stories"][0]["usage"]["raw"]) == (100, 200)


def test_a_resume_enforces_the_new_weight_and_the_run_keeps_showing_its_own(project):
    project.configure(limits={"max_tokens_per_story": 1_000}, stories={"review": False})
    spend = {"spend": {"cache_read": 5_000}, "say": "BLOCKED: help"}
    project.script(develop=[[WORK, spend]], repair=[[{"spend": 1}]])
    project.tallow("run", expect=3)
    project.configure(limits={"cache_read_weight": 1})
    status = project.json("resume")
    assert status["usage"]["weighted"] == 501
    assert [event["weighted"] for event in project.events(WARNING)] == [5_001]
    assert "cache_read_weight" in project.events("settings-changed")[0]["message"]


@pytest.mark.parametrize(("mode", "warnings"), [("warn", 1), ("off", 0)])
def test_a_session_over_its_cap_goes_on_unless_enforced(project, mode, warnings):
    limits = {
        "max_tokens_per_session": 100,
        "session_budget_mode": mode,
        "session_budget_grace_s": 0,
    }
    project.configure(limits=limits)
    project.script(develop=[[{"spend": 200}, {"shell": "sleep 0.3"}, {"spend": 200}, WORK]])
    assert project.json("run")["usage"]["raw"] == 410
    assert len(project.events("session-budget-exceeded")) == warnings


def test_enforce_ends_the_session_keeps_its_work_and_uses_an_attempt(project):
    project.configure(
        limits={
            "max_tokens_per_session": 100,
            "session_budget_mode": "enforce",
            "session_budget_grace_s": 0,
        }
    )
    project.script(develop=[[WORK, {"spend": 200}, {"wait_for": "never"}]], repair=[[{"spend": 1}]])
    [story] = project.json("run")["stories"]
    assert (story["phase"], story["failed_attempts"]) == ("done", 1)
    assert project.events("session-end")[0]["status"] == "over_budget"
    assert project.git("show", "HEAD:work") == "more"
    assert not psutil.pid_exists(project.launches()[0]["pid"])


def test_a_session_that_wraps_up_within_its_grace_uses_no_attempt(project):
    project.configure(limits={"max_tokens_per_session": 100, "session_budget_mode": "enforce"})
    project.script(develop=[[{"spend": 200}, {"shell": "sleep 0.3"}, WORK]])
    [story] = project.json("run")["stories"]
    assert (story["phase"], story["failed_attempts"]) == ("done", 0)


def test_an_enforced_story_cap_ends_the_session_after_its_grace_and_says_why(project):
    limits = {"max_tokens_per_story": 100, "story_budget_mode": "enforce", "max_dev_attempts": 1}
    project.configure(limits=limits | {"session_budget_grace_s": 0.2})
    project.script(develop=[[WORK, {"spend": 200}, {"wait_for": "never"}]])
    project.tallow("run", expect=4)
    assert project.events("session-end")[0]["status"] == "over_budget"
    assert "max_tokens_per_story" in project.events("story-deferred")[0]["reason"]
    [warning] = project.events(WARNING)
    assert "is deferred" in warning["message"]
    assert "story continues" not in warning["message"]


def test_raising_an_enforced_story_cap_lets_the_session_go_on(project):
    limits = {"max_tokens_per_story": 100, "story_budget_mode": "enforce"}
    project.configure(limits=limits | {"session_budget_grace_s": 0})
    project.script(develop=[[{"spend": 50}, {"wait_for": "go"}, {"spend": 200}, SLOW_WORK]])
    project.tallow("run", "--detach")
    project.wait_for_spend(50)
    with Store() as store:
        raise_cap(store, find_project(project.root), "max_tokens_per_story", 1_000, "T001")
    project.release("go")
    [story] = project.wait_for_state("finished")["stories"]
    assert (story["phase"], story["failed_attempts"]) == ("done", 0)
