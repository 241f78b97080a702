import time

import pytest

from tallow.budget.usage import Request, Usage
from tallow.config.limits import Limits
from tallow.meter.budget_status import Spender, measure
from tallow.meter.caps import DAY_CAP
from tallow.store import ledger
from tallow.store.database import Store
from tests.support.project import SampleProject
from tests.support.stored import add_run, add_session

HELD = [{"shell": "echo a > work"}, {"spend": 600}, {"wait_for": "never"}]


@pytest.mark.parametrize("limit", ["max_tokens_per_run", "max_tokens_per_day"])
def test_a_hard_cap_pauses_and_a_higher_budget_goes_on_with_the_work(project, limit):
    project.configure(limits={limit: 600})
    project.script(develop=[HELD, [{"spend": 1}]])
    settings = project.read("tallow.toml")
    assert limit in project.json("run", expect=3)["reason"]
    assert "600 of 600 weighted tokens" in project.tallow("resume", expect=2).stderr
    assert limit in project.tallow("resume", "--budget", "500", expect=2).stderr
    [story] = project.json("resume", "--budget", "2000")["stories"]
    assert (story["phase"], story["failed_attempts"]) == ("done", 0)
    assert project.git("show", "HEAD:work") == "a"
    assert project.read("tallow.toml") == settings


def test_the_day_cap_counts_every_project(project, tmp_path):
    project.tallow("run")
    other = SampleProject(tmp_path / "other")
    other.configure(limits={"max_tokens_per_day": 110})
    assert "max_tokens_per_day is reached" in other.tallow("run", expect=2).stderr


def test_the_day_begins_at_local_midnight(monkeypatch, request):
    request.addfinalizer(time.tzset)
    with monkeypatch.context() as patch, Store() as store:
        patch.setenv("TZ", "XXX-9")
        time.tzset()
        midnight = (time.time() + 9 * 3600) // 86_400 * 86_400 - 9 * 3600
        session_id = add_session(store, add_run(store))
        for tokens, moment in ((1, midnight - 1), (20, midnight)):
            ledger.record(store, session_id, Request("t", str(tokens), Usage(tokens), "", moment))
        assert measure(store, DAY_CAP, Spender(), Limits()).weighted == 20


def test_a_silent_session_is_ended(project):
    project.configure(limits={"stall_timeout_min": 0.05, "max_dev_attempts": 1})
    project.script(develop=[HELD])
    project.tallow("run", expect=4)
    assert project.events("session-end")[0]["status"] == "timed_out"


def test_one_budget_lifts_both_caps_when_both_are_reached(project):
    project.configure(limits={"max_tokens_per_run": 50, "max_tokens_per_day": 50})
    project.script(develop=[HELD, [{"spend": 1}]])
    project.tallow("run", expect=3)
    assert project.json("resume", "--budget", "2000")["state"] == "finished"
