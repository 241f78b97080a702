"""Real Claude Code and Codex keep to their share of a subscription, against scripted headers."""

import json
import os
import time
from contextlib import ExitStack
from functools import cache

import pytest

from tests.support.agent_clis import AGENTS, agent_environment, by_hand
from tests.support.project import COUNTERS, SampleProject
from tests.support.provider import FakeProvider

pytestmark = pytest.mark.parametrize("agent", ["claude", "codex"])


def headers(agent, week, resets_at):
    """The week at this percentage, and five hours at a tenth."""
    soon = int(time.time()) + 7_200
    if agent == "claude":
        named = {"7d-utilization": week / 100, "7d-reset": resets_at}
        named |= {"5h-utilization": 0.1, "5h-reset": soon}
        return {f"anthropic-ratelimit-unified-{name}": value for name, value in named.items()}
    return {
        f"x-codex-{place}-{name}": value
        for place, window in {
            "primary": (week, 10_080, resets_at),
            "secondary": (10, 300, soon),
        }.items()
        for name, value in zip(("used-percent", "window-minutes", "reset-at"), window, strict=True)
    }


def turn(number, **members):
    return {
        "usage": {"input": 100 + number, "output": 10, "cache_read": 5},
        "pace": 0.1,
        **members,
    }


def climbing(agent, resets_at):
    """Seven requests, the second of which reaches 60%.

    The third and its command take seconds, as real ones do. A scripted step is otherwise over
    before a loaded machine has let Tallow look at the log.
    """
    weeks = (50, 60, 61, 62, 63, 64, 65)
    step = {"text": "Next.", "shell": "echo hi >> thing.txt"}
    slow_step = step | {"delay": 3, "shell": "sleep 3"}
    acts = [step, step, slow_step, step, step, step, {"text": "Done."}]
    return [
        turn(number, headers=headers(agent, week, resets_at), **act)
        for number, (week, act) in enumerate(zip(weeks, acts, strict=True))
    ]


@pytest.fixture
def project(agent, tmp_path):
    project = SampleProject(tmp_path)
    project.configure(
        agent={**AGENTS[agent], "command": None},
        stories={"verify": ["test -s thing.txt"], "review": False},
        limits={"max_dev_attempts": 1, "max_percent_of_week": 60},
    )
    yield project
    project.tallow("stop", expect=None)


@pytest.fixture
def serve(agent, project, tmp_path, scratch_user):
    with ExitStack() as stack:

        def start(turns, *, subscribed=True):
            script = {"rules": [{"match": "", "turns": turns}]}
            provider = stack.enter_context(FakeProvider(script, tmp_path / "billing.jsonl"))
            project.env = agent_environment(agent, scratch_user, provider.url)
            project.env["TALLOW_DATA_DIR"] = os.environ["TALLOW_DATA_DIR"]
            if subscribed and project.env.pop("ANTHROPIC_API_KEY", None):
                project.env["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy"
            return provider

        yield start


def assert_ledger_equals_bill(status, provider):
    assert {counter: status["usage"][counter] for counter in COUNTERS} == provider.total()


def week_of(document):
    return next(each for each in document["windows"] if each["minutes"] == 10_080)


def test_a_run_pauses_at_its_share_of_the_week_and_goes_on_with_more(agent, project, serve):
    resets_at = int(time.time()) + 3 * 86_400
    provider = serve(climbing(agent, resets_at))
    status = project.json("run", expect=3)
    assert "max_percent_of_week is reached" in status["reason"]
    assert (week_of(status)["agent"], week_of(status)["resets_at"]) == (agent, resets_at)
    assert 60 <= week_of(status)["percent"] <= 61
    paid = len(provider.bills())
    assert paid in (2, 3)
    assert_ledger_equals_bill(status, provider)

    assert "max_percent_of_week is reached" in project.tallow("resume", expect=2).stderr
    assert len(provider.bills()) == paid
    status = project.json("resume", "--budget", "80%")
    assert status["stories"][0]["phase"] == "done"
    assert week_of(status)["percent"] == 65
    assert_ledger_equals_bill(status, provider)


def test_a_run_waits_for_the_reset_and_goes_on(agent, project, serve):
    project.configure(limits={"resume_at_reset": True})
    # The time is set by the reply that reaches the cap, however long the agent took to get there.
    reset = cache(lambda: int(time.time()) + 25)
    first, *turns = climbing(agent, int(time.time()) + 7 * 86_400)

    def by_the_clock():
        has_reset = time.time() >= reset()
        return headers(agent, 1, reset() + 86_400) if has_reset else headers(agent, 60, reset())

    provider = serve([first | {"headers": {}}, *(t | {"headers": by_the_clock} for t in turns)])
    status, resets_at = project.json("run"), reset()
    assert [event["resets_at"] for event in project.events("usage-limit")] == [resets_at]
    assert sum(bill["started"] < resets_at for bill in provider.bills()) in (2, 3)
    assert (status["stories"][0]["phase"], week_of(status)["percent"]) == ("done", 1)
    assert_ledger_equals_bill(status, provider)


def test_a_key_that_has_no_windows_pauses_a_capped_run(agent, project, serve):
    provider = serve([each | {"headers": {}} for each in climbing(agent, 0)], subscribed=False)
    status = project.json("run", expect=3)
    assert "reported no subscription" in status["reason"]
    assert "max_percent_of_week" in status["reason"]
    assert (status["windows"], len(provider.bills())) == ([], 3)
    assert_ledger_equals_bill(status, provider)


def test_a_night_pauses_at_its_share(agent, project, serve):
    full = headers(agent, 70, int(time.time()) + 86_400)
    provider = serve([turn(0, text="An answer.", headers=full, repeat=True)])
    tasks = [
        {"id": f"t{n}", "intent": f"Say {n}.", "reference_kind": "exact", "reference": str(n)}
        for n in range(8)
    ]
    project.write("tasks.json", json.dumps({"reviewed": True, "tasks": tasks}))
    project.write("AGENTS.md", "# Notes\n")
    project.configure(night={"tasks": "tasks.json", "concurrency": 1})
    status = project.json("night", expect=3)
    assert "max_percent_of_week is reached: 70%" in status["reason"]
    assert len(provider.bills()) == 1
    assert_ledger_equals_bill(status, provider)
    assert project.json("usage", "--all")["usage"]["raw"] == sum(provider.total().values())


def test_the_users_own_session_holds_a_run_back_if_it_logs_its_windows(agent, project, serve):
    full = headers(agent, 70, int(time.time()) + 86_400)
    provider = serve([turn(0, text="Hello.", headers=full)])
    by_hand(agent, "Hello.", project.root, project.env)
    project.tallow("usage")
    if agent == "claude":
        assert project.json("budget")["windows"] == []
    else:
        assert "max_percent_of_week is reached: 70%" in project.tallow("run", expect=2).stderr
        assert len(provider.bills()) == 1
