"""Races that real processes cannot be made to hit, so the worker's loop runs in this one."""

import json

import pytest

from tallow.agents.command.launch import CommandAgent
from tallow.agents.contract import Outcome, SessionResult
from tallow.meter.halt import Halt
from tallow.sessions import metering
from tallow.store import runs
from tallow.store.database import Store
from tallow.stories.loop import run_stories
from tests.support.project import call_cli


@pytest.fixture
def run_id(project, monkeypatch):
    """A run that has no worker yet."""
    monkeypatch.setattr("tallow.runs.launch.start_detached", lambda *_, **__: 0)
    return json.loads(call_cli(["run", "--detach", "--json"], project.root).stdout)["run"]


def work(run_id):
    with Store() as store:
        return run_stories(store, runs.get(store, run_id), ())


def test_a_stopped_session_uses_no_attempt_though_the_halt_is_lifted(project, run_id, monkeypatch):
    def stopped_once(*_):
        monkeypatch.setattr(metering, "run_session", run_session)
        return SessionResult(Outcome.STOPPED)

    run_session = metering.run_session
    monkeypatch.setattr(metering, "run_session", stopped_once)
    assert work(run_id) == "1 done, 0 deferred"
    assert project.events("attempt-failed") == []


def test_an_agent_that_dies_as_the_run_is_stopped_uses_no_attempt(project, run_id, monkeypatch):
    def die_at_a_stop(*_):
        with Store() as store:
            runs.request_stop(store, run_id)
        return SessionResult(Outcome.FAILED)

    monkeypatch.setattr(metering, "run_session", die_at_a_stop)
    with pytest.raises(Halt):
        work(run_id)
    assert project.events("attempt-failed") == []


def test_a_new_run_tidies_after_a_killed_agent_before_it_looks_at_the_tree(project, monkeypatch):
    project.script(develop=[[{"shell": "touch .stand-in"}, {"spend": 5, "wait_for": "never"}]])
    project.tallow("run", "--detach")
    project.wait_for_spend(5)
    project.kill_worker()
    project.script()
    monkeypatch.setattr(CommandAgent, "tidy", lambda _: (project.root / ".stand-in").unlink())
    assert project.json("run")["stories"][0]["usage"]["raw"] == 115
