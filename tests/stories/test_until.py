"""`--until` counts in minutes, so these tests bring the stored time forward and do not wait."""

import json
import time

import pytest

from tallow.store import runs
from tallow.store.database import Store
from tallow.store.journal import Event, Urgency
from tallow.stories.timing import working_seconds
from tests.support.clock import in_hours, run_out_of_time
from tests.support.project import TWO_STORIES, phases, wait_for

WORK = {"spend": 100, "shell": "echo work >> work.txt"}


def make_stories_have_taken(hours):
    with Store() as store:
        store.change("UPDATE journal SET ts = ts - ? WHERE kind = 'story-start'", hours * 3_600)


def test_a_session_is_ended_at_the_time_and_a_plain_resume_finishes_it(either_isolation):
    project, until = either_isolation, in_hours(2)
    hang = {"shell": f"touch '{project.agent_folder}/worked'", "wait_for": "never"}
    project.script(develop=[[WORK, hang], [{"spend": 1}]])
    status = project.json("run", "--until", until, "--detach")
    assert time.strftime("%H:%M", time.localtime(status["until"])) == until
    assert until in project.tallow("status").stdout
    wait_for((project.agent_folder / "worked").exists)
    project.wait_for_spend(100)
    assert "--until" in run_out_of_time(project)["reason"]

    status = project.json("resume")
    assert (status["until"], phases(status)) == (None, {"T001": "done"})
    assert project.read("work.txt") == "work\n"
    assert status["stories"][0]["failed_attempts"] == 0


def test_a_check_is_ended_at_the_time_and_its_session_is_not_paid_for_again(project):
    begun = project.agent_folder / "begun"
    check = f"[ -e '{begun}' ] || {{ touch '{begun}'; sleep 600; }}"
    project.configure(stories={"verify": [check]})
    project.tallow("run", "--until", in_hours(2), "--detach")
    wait_for(begun.exists)
    assert phases(run_out_of_time(project)) == {"T001": "verifying"}
    assert project.json("resume", "--until", in_hours(2))["until"] > time.time()
    assert project.stages() == ["T001:develop", "T001:review"]


def test_a_commit_under_way_is_finished_and_the_next_story_is_left(either_isolation):
    project, folder = either_isolation, either_isolation.agent_folder
    project.commit({"tasks.md": TWO_STORIES})
    wait = f"until [ -e '{folder}/go' ]; do sleep 0.05; done; sleep 0.3"
    project.hook("pre-commit", f"touch '{folder}/begun'; {wait}")
    run_id = project.json("run", "--until", in_hours(2), "--detach")["run"]
    wait_for((folder / "begun").exists)
    with Store() as store:
        runs.set_until(store, run_id, time.time())
    project.release("go")
    status = wait_for(lambda: (now := project.status())["state"] != "running" and now)
    assert (status["state"], phases(status)) == ("finished", {"T001": "done"})
    assert "not started: T002 (it is past" in status["reason"]


def test_no_story_starts_that_would_take_longer_than_is_left(project):
    project.commit({"tasks.md": TWO_STORIES})
    project.tallow("run", "--max-stories", "1")
    make_stories_have_taken(hours=2)
    assert "room for 0" in project.json("run", "--dry-run", "--until", in_hours(1))["warnings"][0]
    status = project.json("run", "--until", in_hours(1))
    assert status["stories"] == []
    assert "T002 (a story here takes about 120 min, and --until" in status["reason"]
    assert project.events("stories-left")[0]["stories"] == ["T002"]
    assert phases(project.json("run", "--until", in_hours(3))) == {"T002": "done"}


def test_a_sweep_that_is_short_of_time_can_be_resumed(project):
    project.commit({"deferred-work.md": "### DW-1: Entry\nreason: Later.\nstatus: open\n"})
    ruling = {"triage": [{"action": "bundle", "ids": ["DW-1"], "note": "Tidy"}]}
    project.script(triage=[[{"spend": 5, "say": json.dumps(ruling)}]])
    project.tallow("run")
    make_stories_have_taken(hours=2)
    assert project.json("sweep", "--until", in_hours(1), expect=1)["state"] == "stopped"
    assert phases(project.json("resume"))["DW-1"] == "done"


@pytest.mark.parametrize(("hours", "state"), [(1, "stopped"), (3, "running")])
def test_a_usage_limit_is_waited_for_only_if_it_resets_in_time(project, hours, state):
    project.configure(limits={"resume_at_reset": True})
    limit = {"usage_limit": {"resets_at": time.time() + 7_200}}
    project.script(develop=[[{"report": limit, "exit": 1}]])
    project.tallow("run", "--until", in_hours(hours), "--detach", expect=None)
    wait_for(lambda: (now := project.status())["waiting"] or now["state"] != "running")
    assert project.status()["state"] == state
    assert bool(project.events("usage-limit")) == (state == "running")


def test_a_time_that_is_none_starts_nothing(project):
    assert "24-hour" in project.tallow("run", "--until", "7am", expect=2).stderr
    assert project.json("runs")["runs"] == []


@pytest.mark.parametrize(
    ("journal", "expected"),
    [
        ("0 story-start A, 10 run-paused, 500 run-resume, 505 story-done A", {"A": 15}),
        ("0 story-start A, 10 session-end A, 500 run-resume, 505 story-done A", {"A": 15}),
        ("0 story-start A, 10 usage-limit A, 500 session-start A, 505 story-done A", {"A": 15}),
        (
            "0 story-start A, 10 story-escalated A, 10 story-start B, 90 story-done B, "
            "90 session-start A, 95 story-done A",
            {"A": 15, "B": 80},
        ),
        ("0 story-start A, 1 story-deferred A", {}),
    ],
)
def test_only_working_time_counts(journal, expected):
    events = [
        Event(0, "", float(ts), kind, "", "", {"story": "".join(key)}, Urgency.ROUTINE)
        for ts, kind, *key in map(str.split, journal.split(","))
    ]
    assert working_seconds(events) == expected
