"""A provider's usage limit: the wait, how it is shown, and the fallback agent."""

import time
from pathlib import Path

import pytest

from tallow.cli.follow import _progress
from tallow.cli.output import console
from tallow.meter.usage_limits import current_wait
from tallow.runs.liveness import find_run
from tallow.runs.project import find_project
from tallow.store import journal
from tallow.store.database import Store
from tallow.stories.fallback import retry_time
from tallow.views.editor.history import History
from tallow.views.editor.overview import overview_rows, story_rows
from tallow.views.editor.project_files import ProjectFiles
from tallow.views.editor.status_bar import status_bar
from tallow.views.editor.story_marks import story_marks
from tallow.views.run import view_run
from tests.support.project import COUNTERS, TWO_STORIES, SampleProject, wait_for

WORK = [{"spend": 100, "shell": 'echo work >> "work-$TALLOW_STORY.txt"'}]
FOR_EVER = [{"spend": 1, "wait_for": "never"}]


def at_limit(resets_at=None):
    return [{"report": {"usage_limit": {"resets_at": resets_at}}, "exit": 1}]


def in_seconds(seconds):
    return time.time() + seconds


def stages(agent):
    return [f"{launch['story']} {launch['stage']}" for launch in agent.launches()]


def attention(project):
    return Path(project.status()["run_dir"], "ATTENTION").read_text()


@pytest.fixture
def fallback(project, tmp_path):
    """A second scripted agent, with a script and a bill of its own."""
    other = SampleProject(tmp_path / "fallback")
    project.commit({"tasks.md": TWO_STORIES})
    project.configure(
        agent={"fallback": {"command": other.settings["agent"]["command"]}},
        limits={"max_dev_attempts": 1},
    )
    return other


def start_waiting(project):
    project.configure(limits={"resume_at_reset": True})
    project.tallow("run", "--detach")
    return wait_for(lambda: project.status()["waiting"])


def test_a_wait_shows_everywhere_with_its_end(project):
    resets_at = in_seconds(3_600)
    project.script(develop=[at_limit(resets_at)])
    assert start_waiting(project) == {"until": resets_at, "stories": ["T001"]}
    clock = time.strftime("%H:%M", time.localtime(resets_at))
    with Store() as store:
        found = find_project(project.root)
        view = view_run(store, find_run(store, found).id)
        rows = overview_rows(store, found)[0].children[0], story_rows(store, view.run)[0]
        (history := History(found.id)).catch_up(store)
        marks = story_marks(store, history, ProjectFiles(found.root), found.root / "tasks.md")
    bar = status_bar([view], stopped_by_cap=(), proposed={})
    with console(False).capture() as progress:
        console(False).print(_progress(view))
    for text in (bar.text, marks.hints[0].label, *(row.description for row in rows)):
        assert f"waiting until {clock}" in text
    for text in (project.tallow("status").stdout, progress.get(), bar.tooltip, rows[0].tooltip):
        assert "T001 waits for a usage limit" in text
        assert clock in text


@pytest.mark.parametrize("ending", ["stop", "crash"])
def test_a_wait_ends_with_its_worker_and_a_resume_tries_again(project, ending):
    project.script(develop=[at_limit(in_seconds(3_600)), FOR_EVER])
    start_waiting(project)
    project.tallow("stop") if ending == "stop" else project.kill_worker()
    assert project.status()["waiting"] is None
    project.tallow("resume", "--detach")
    assert project.status()["waiting"] is None
    assert project.wait_for_spend(1)["waiting"] is None


def test_a_resume_hides_the_wait_before_its_worker_has_done_anything(project):
    project.script(develop=[at_limit(in_seconds(3_600))])
    start_waiting(project)
    with Store() as store:
        run = find_run(store, find_project(project.root))
        journal.append(store, run.id, "run-resume", "resumed")
        assert current_wait(store, run) is None


@pytest.mark.parametrize(
    ("seconds", "limits", "said"),
    [
        (3_600, {"resume_at_reset": True, "max_reset_wait_min": 30}, "max_reset_wait_min (30)"),
        (3_600, {}, "resume_at_reset = true"),
        (-60, {"resume_at_reset": True}, "usage limit"),
    ],
)
def test_a_limit_that_is_not_waited_for_pauses_after_one_try(project, seconds, limits, said):
    project.configure(limits=limits)
    project.script(develop=[at_limit(in_seconds(seconds)), WORK])
    assert said in project.json("run", expect=3)["reason"]
    assert len(project.launches()) == 1
    assert project.json("resume")["stories"][0]["failed_attempts"] == 0


def test_a_reset_that_is_always_just_ahead_is_waited_for_longer_each_time():
    assert [retry_time(0.1, 0, times) for times in (0, 1, 2, 3, 50)] == [0.1, 1, 3, 7, 900]


@pytest.mark.parametrize("resets_at", [None, "2100-01-01T00:00:00Z", 1, 10**30])
def test_the_fallback_takes_over_the_work_and_every_later_session(project, fallback, resets_at):
    project.script(develop=[[{"spend": 7, "shell": "echo half > half.txt"}, *at_limit(resets_at)]])
    status = project.json("run")
    assert stages(project) == ["T001 develop"]
    assert stages(fallback) == ["T001 develop", "T001 review", "T002 develop", "T002 review"]
    told = ["still in the work tree" in launch["prompt"] for launch in fallback.launches()]
    assert told == [True, False, False, False]
    assert project.git("show", "HEAD~:half.txt") == "half"
    assert len(project.events("fallback")) == attention(project).count("[agent.fallback]") == 1
    for counter in COUNTERS:
        assert status["usage"][counter] == project.billed()[counter] + fallback.billed()[counter]


def test_a_takeover_survives_a_crash(project, fallback):
    project.script(review=[at_limit(in_seconds(3_600))])
    fallback.script(develop=[FOR_EVER, WORK])
    project.tallow("run", "--detach")
    project.wait_for_spend(111)
    project.kill_worker()
    project.tallow("resume")
    assert stages(project) == ["T001 develop", "T001 review"]
    assert len(project.events("fallback")) == 1


def test_with_both_at_a_limit_the_run_waits_for_the_earlier_reset(project, fallback):
    project.script(develop=[at_limit(in_seconds(7_200))])
    fallback.script(develop=[at_limit(sooner := in_seconds(3_600))])
    assert start_waiting(project)["until"] == sooner
    assert len(project.launches()) == len(fallback.launches()) == 1


def test_the_first_agent_comes_back_after_its_reset(project, fallback):
    project.script(develop=[at_limit(in_seconds(3_600)), WORK])
    fallback.script(develop=[[*WORK, {"wait_for": "reset"}]])
    project.tallow("run", "--detach")
    project.wait_for_spend(100)
    with Store() as store:
        an_hour_ago = "json_set(fields, '$.retry_at', json_extract(fields, '$.retry_at') - 3600)"
        store.change(f"UPDATE journal SET fields = {an_hour_ago} WHERE kind = 'limit-reached'")
    fallback.release("reset")
    project.wait_for_state("finished")
    assert stages(fallback) == ["T001 develop"]
    assert stages(project) == ["T001 develop", "T001 review", "T002 develop", "T002 review"]
    assert len(project.events("limit-lifted")) == 1


def test_with_both_at_a_limit_and_no_reset_the_run_pauses_until_a_resume(project, fallback):
    project.script(develop=[at_limit()])
    fallback.script(develop=[at_limit(), WORK])
    assert "[agent.fallback] is at a limit too" in project.json("run", expect=3)["reason"]
    project.tallow("resume")
    assert len(project.launches()) == 2


def test_a_missing_program_is_not_a_limit(project, fallback):
    project.script(develop=[[{"exit": 127}]])
    project.tallow("run", expect=3)
    assert fallback.launches() == []


@pytest.mark.parametrize("table", ["repair", "fallback"])
def test_a_dollar_cap_needs_the_price_of_each_agent(project, table):
    project.configure(
        agent={"model": "claude-sonnet-4-6", table: {"model": "home-made"}},
        limits={"max_usd_per_run": 5},
    )
    assert "home-made, which is unpriced" in project.tallow("run", expect=None).stderr
    assert project.launches() == []
