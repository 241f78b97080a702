"""The caps on a subscription's windows: who is held back, for how long, and what is shown."""

import json
import time
from pathlib import Path

import pytest

from tallow.meter.windows import FIVE_HOURS, WEEK, Window, save_window
from tallow.runs.liveness import find_run
from tallow.runs.project import find_project
from tallow.runs.scheduled import run_job
from tallow.runs.scheduling.script import JobOrder
from tallow.store.database import Store
from tallow.store.runs import RunKind
from tallow.system.errors import RefusedError
from tallow.system.places import data_dir
from tallow.views.advice import in_editor
from tallow.views.editor.history import History
from tallow.views.editor.project_files import ProjectFiles
from tallow.views.editor.project_view import view_project
from tallow.views.editor.status_bar import HIDDEN, StatusBar, status_bar, with_windows
from tallow.views.run import view_run
from tallow.views.windows import known_windows
from tests.support.forked_workers import forked_workers
from tests.support.project import wait_for
from tests.support.subscribed_agent import claude, week


def seen(percent, *, agent="claude", minutes=WEEK, seconds=3_600, **more):
    now = time.time()
    save_window(data_dir(), Window(agent, minutes, percent, now + seconds, now, **more))


@pytest.fixture
def other(project):
    """The settings of the scripted agent, which has no subscription."""
    project.configure(limits={"max_percent_of_week": 60})
    return dict(project.settings["agent"])


def pause(project):
    project.configure(agent=claude(project, [week(50), *[week(65)] * 50], [week(66)]))
    return project.json("run", expect=3)


def agents(project):
    return [event["agent"] for event in project.events("session-start")]


def a_night(project, *launches):
    tasks = [
        {"id": f"t{n}", "intent": f"Say {n}.", "reference_kind": "exact", "reference": str(n)}
        for n in range(4)
    ]
    project.write("tasks.json", json.dumps({"reviewed": True, "tasks": tasks}))
    project.write("CLAUDE.md", "# Notes\n")
    project.configure(agent=claude(project, *launches), night={"tasks": "tasks.json"})


def do_job(project, kind):
    with forked_workers():
        return run_job(JobOrder(Path(project.root), kind))


def test_a_pause_has_its_diagnostic_its_buttons_and_its_row(project, other):
    status = pause(project)
    assert "max_percent_of_week is reached: 65% (cap 60%) of the week of" in status["reason"]
    assert "`tallow resume --budget 80%`" in status["reason"]
    assert status["stories"][0]["failed_attempts"] == 0
    assert "Claude Code: week 65% used, resets " in project.tallow("status").stdout
    rows = {row["limit"]: row for row in project.json("budget")["caps"]}
    row = rows["max_percent_of_week"]
    assert (row["unit"], row["of"], row["spent"], row["headroom"]) == ("percent", "claude", 65, -5)
    assert rows["max_percent_of_five_hours"]["spent"] is None
    with Store() as store:
        found = find_project(project.root)
        [finding] = view_project(store, History(found.id), ProjectFiles(found.root)).findings
    assert (
        "max_percent_of_week" in project.read("tallow.toml").splitlines()[finding.problem.line - 1]
    )
    assert finding.fixes[0].button.title == "Resume with a cap of 80%"
    assert "--budget 80%" in project.tallow("resume", "--budget", "65%", expect=2).stderr
    assert project.json("resume", "--budget", "80%")["state"] == "finished"
    assert "max_percent_of_week = 60" in project.read("tallow.toml")


def test_a_full_window_refuses_a_run_before_it_spends(project, other):
    project.configure(agent=claude(project, [week(1)]), limits={"max_percent_of_five_hours": 90})
    seen(90, minutes=FIVE_HOURS)
    assert "max_percent_of_five_hours is reached" in project.tallow("run", expect=2).stderr
    assert "A run would be refused" in project.tallow("doctor", expect=None).stdout


@pytest.mark.parametrize(
    "whose", [{"agent": "codex"}, {"login": "second"}, {"limit_id": "opus"}, {"seconds": -1}]
)
def test_a_window_that_is_not_the_agents_own_now_holds_nothing_back(project, other, whose):
    project.configure(agent=claude(project, [week(1)]))
    seen(99, **whose)
    assert project.json("run")["state"] == "finished"


@pytest.mark.parametrize("fallback", ["command", "claude"])
def test_the_fallback_takes_over_though_it_reports_no_window(project, other, fallback):
    second = other if fallback == "command" else claude(project, [None], name="second.json")
    project.configure(agent=claude(project, [week(65)] * 50) | {"fallback": second})
    assert project.json("run")["state"] == "finished"
    assert agents(project) == ["claude", fallback, fallback]
    [event] = project.events("fallback")
    assert "max_percent_of_week" in event["message"]
    [warning] = project.events("warning") + project.events("window-unreported")
    assert "max_percent_of_week does not hold it back" in warning["message"]


def test_a_fallback_at_its_cap_does_not_keep_the_first_agent_from_going_on(project, other):
    project.configure(agent={"fallback": claude(project, [week(70)])})
    project.script(develop=[[{"report": {"usage_limit": {}}, "exit": 1}], [{"shell": "date > a"}]])
    seen(70)
    assert "max_percent_of_week is reached" in project.json("run", expect=3)["reason"]
    assert do_job(project, RunKind.STORIES) == 0
    assert set(agents(project)) == {"command"}


@pytest.mark.parametrize("capped", ["usual", "fallback"])
def test_a_pause_with_both_agents_at_a_limit_has_the_editors_advice(project, other, capped):
    full = claude(project, [week(70)])
    project.configure(agent=full | {"fallback": other} if capped == "usual" else {"fallback": full})
    project.script(develop=[[{"report": {"usage_limit": {}}, "exit": 1}]])
    seen(70)
    advised = in_editor(project.json("run", expect=3)["reason"])
    assert ("[agent.fallback]" in advised.text, "`tallow" in advised.text) == (True, False)
    assert [*advised.commands] == ["Raise Budget"]


def test_only_the_stage_of_the_capped_agent_waits(project, other):
    project.configure(agent={"review": claude(project, [week(70)])})
    seen(70)
    assert "max_percent_of_week is reached" in project.json("run", expect=3)["reason"]
    assert agents(project) == ["command"]
    project.configure(agent={"review": None}, limits={"max_percent_of_week": 0})
    assert project.json("resume")["state"] == "finished"


def test_a_run_with_no_agent_that_reports_windows_is_refused(project, other):
    assert "max_percent_of_week cannot be kept to" in project.tallow("run", expect=2).stderr
    assert "cannot be kept to" in " ".join(project.tallow("doctor", expect=None).stdout.split())
    assert project.launches() == []


@pytest.mark.parametrize("said", [None, [], {"seven_day": {"utilization": "high"}}])
def test_an_agent_that_reports_nothing_readable_pauses_until_the_cap_is_off(project, other, said):
    project.configure(agent=claude(project, [said]))
    status = project.json("run", expect=3)
    assert "reported no subscription" in status["reason"]
    assert (status["usage"]["raw"], agents(project)) == (11, ["claude"])
    with pytest.raises(RefusedError, match="waits for you"):
        do_job(project, RunKind.STORIES)
    project.configure(limits={"max_percent_of_week": 0})
    assert project.json("resume")["state"] == "finished"


def test_a_plan_without_the_capped_window_is_told_of_once(project, other):
    project.configure(agent=claude(project, [week(1)]), limits={"max_percent_of_five_hours": 50})
    assert project.json("run")["state"] == "finished"
    [event] = project.events("window-unreported")
    assert "no limit for the five hours" in event["message"]


def test_raising_the_cap_ends_a_wait(project, other):
    project.configure(agent=claude(project, [week(71)]), limits={"resume_at_reset": True})
    seen(70)
    project.tallow("run", "--detach")
    assert wait_for(lambda: project.status()["waiting"])["stories"] == ["T001"]
    project.tallow("budget", "max_percent_of_week", "80%")
    project.wait_for_state("finished")


def test_a_wait_keeps_to_its_bounds(project, other):
    limits = {"resume_at_reset": True, "max_reset_wait_min": 30}
    project.configure(agent=claude(project, [week(71)]), limits=limits)
    seen(70, seconds=3 * 86_400)
    assert "max_reset_wait_min (30)" in project.json("run", expect=3)["reason"]
    project.configure(limits={"max_reset_wait_min": 0})
    until = time.strftime("%H:%M", time.localtime(time.time() + 7_200))
    assert "after --until" in project.json("resume", "--until", until, expect=1)["reason"]
    assert agents(project) == []


@pytest.mark.parametrize("kind", [RunKind.STORIES, RunKind.NIGHT])
def test_a_daily_job_resumes_once_the_window_has_reset(project, other, kind):
    if kind is RunKind.NIGHT:
        a_night(project, [week(65)])
        paused = project.json("night", expect=3)
    else:
        paused = pause(project)
    with pytest.raises(RefusedError, match=r"max_percent_of_week is reached.*resets at"):
        do_job(project, kind)
    seen(65, seconds=-1)
    claude(project, [week(1)])
    assert do_job(project, kind) == 0
    assert (project.status()["run"], project.status()["state"]) == (paused["run"], "finished")


def test_a_night_waits_and_shows_it(project, other):
    a_night(project, [week(71)])
    project.configure(limits={"resume_at_reset": True})
    seen(70)
    project.tallow("night", "--detach")
    assert wait_for(lambda: project.status()["waiting"])["stories"] == []
    assert "The night waits for a usage limit" in project.tallow("status").stdout
    with Store() as store:
        view = view_run(store, find_run(store, find_project(project.root)).id)
    assert "waiting until" in status_bar([view], stopped_by_cap=(), proposed={}).text
    project.tallow("stop")
    assert project.status()["usage"]["raw"] == 0
    project.tallow("resume", "--detach")
    wait_for(lambda: project.status()["waiting"])
    project.tallow("budget", "max_percent_of_week", "80")
    project.wait_for_state("finished")
    assert len(project.events("usage-limit")) == 2


def test_nothing_shows_without_a_subscription_and_a_reset_is_not_zero(project):
    idle = StatusBar("Tallow", "No runs yet in this project.")
    assert "percent" not in project.tallow("budget").stdout.lower()
    assert with_windows(idle, []) == idle
    seen(61)
    seen(95, minutes=FIVE_HOURS, seconds=-1)
    with Store() as store:
        windows = known_windows(store)
    bar = with_windows(idle, windows)
    assert (bar.text, bar.severity) == ("Tallow: claude week 61%", "info")
    assert "five hours unknown since its reset" in bar.tooltip
    assert with_windows(HIDDEN, windows) == HIDDEN
    assert [each["percent"] for each in project.json("budget")["windows"]] == [None, 61]


@pytest.mark.parametrize("amount", ["0.6", "101", "lots", "20usd"])
def test_an_amount_that_is_no_percentage_is_refused(project, amount):
    assert (
        "from 1 to 100" in project.tallow("budget", "max_percent_of_week", amount, expect=2).stderr
    )
    project.configure(limits={"max_percent_of_week": amount})
    assert "from 1 to 100" in project.tallow("run", expect=2).stderr
