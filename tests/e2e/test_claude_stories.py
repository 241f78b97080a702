"""Stories through the real `tallow` executable and real, sandboxed Claude Code."""

import os
import time
from contextlib import ExitStack

import psutil
import pytest

from tests.support.agent_clis import claude_environment
from tests.support.project import COUNTERS, SampleProject, wait_for
from tests.support.provider import FakeProvider
from tests.support.sessions import processes_in

DEVELOP = "Implement story T001"


def usage(base):
    return {"input": base, "output": base + 1, "cache_read": base + 2, "cache_write": base + 3}


def always(text, base):
    return [{"text": text, "usage": usage(base), "repeat": True}]


APPROVE = {"match": "Review the change", "turns": always({"verdict": "approve"}, 7)}
FINISH = [{"shell": "echo hi > thing.txt", "usage": usage(100)}, *always("Done.", 200)]


@pytest.fixture
def project(tmp_path):
    project = SampleProject(tmp_path)
    project.configure(
        agent={"name": "claude", "command": None},
        stories={"verify": ["test -s thing.txt"]},
        limits={"max_dev_attempts": 1},
    )
    yield project
    project.tallow("stop", expect=None)


@pytest.fixture
def serve(project, tmp_path, scratch_user):
    with ExitStack() as stack:

        def start(*turns, rules=()):
            script = {"rules": [APPROVE, *rules, {"match": DEVELOP, "turns": list(turns)}]}
            provider = stack.enter_context(FakeProvider(script, tmp_path / "billing.jsonl"))
            project.env = claude_environment(scratch_user, provider.url)
            project.env["TALLOW_DATA_DIR"] = os.environ["TALLOW_DATA_DIR"]
            return provider

        yield start


def ledger(status):
    return {counter: status["usage"][counter] for counter in COUNTERS}


def assert_done_in_one_commit(project, status, provider):
    assert [story["phase"] for story in status["stories"]] == ["done"]
    assert len(project.subjects()) == 2
    assert project.git("show", "--name-only", "--format=").split() == ["tasks.md", "thing.txt"]
    assert ledger(status) == provider.total()


def test_the_ledger_equals_the_bill_with_a_subagent_a_compaction_and_retries(project, serve):
    task = {"description": "Write it", "prompt": "SUBTASK"}
    provider = serve(
        {"tool": {"name": "Agent", "input": task}, "usage": usage(10)},
        {"shell": "true", "usage": usage(20), "error": {"status": 429, "times": 1}},
        {"shell": "true", "usage": usage(30), "error": {"status": 500, "times": 2}},
        {"shell": "true", "usage": usage(40) | {"input": 990_000}},
        rules=[
            {"last": "create a detailed summary", "turns": always("<summary>GIST</summary>", 500)},
            {"match": "GIST", "turns": always("Done.", 600)},
            {"match": "SUBTASK", "turns": FINISH},
        ],
    )
    status = project.json("run")
    billed = [bill["input"] for bill in provider.bills()]
    assert billed == [10, 100, 200, 20, 30, 990_000, 500, 600, 7]
    assert provider.attempts.total() == len(billed) + 3
    assert_done_in_one_commit(project, status, provider)


def test_a_killed_workers_agent_stops_and_the_resume_counts_all_that_was_billed(project, serve):
    provider = serve(
        {"shell": "echo hi > thing.txt", "usage": usage(10)},
        {"shell": "touch .waiting; while [ ! -e ../go ]; do sleep 0.1; done", "usage": usage(20)},
        *always("Too late.", 30),
        rules=[{"last": "was interrupted", "turns": always("Done.", 40)}],
    )
    project.tallow("run", "--detach")
    wait_for((project.root / ".waiting").exists)
    assert project.kill_worker()["state"] == "interrupted"
    (project.root.parent / "go").touch()
    (project.root / ".waiting").unlink()
    wait_for(lambda: not processes_in(project.root))
    assert provider.attempts.total() == 2

    status = project.json("resume")
    assert [bill["input"] for bill in provider.bills()] == [10, 20, 40, 7]
    assert provider.bills()[2]["turn"] >= 2, "The conversation began afresh."
    assert_done_in_one_commit(project, status, provider)


def test_what_was_billed_while_the_worker_hung_is_counted_after_its_death(project, serve):
    provider = serve(
        {"shell": "touch .waiting; while [ ! -e ../go ]; do sleep 0.1; done", "usage": usage(10)},
        {"shell": "echo hi > thing.txt; rm .waiting; sleep 600", "usage": usage(20)},
        rules=[{"last": "was interrupted", "turns": always("Done.", 40)}],
    )
    project.tallow("run", "--detach")
    wait_for((project.root / ".waiting").exists)
    worker = psutil.Process(project.wait_for_spend(sum(usage(10).values()))["pid"])
    worker.suspend()
    try:
        (project.root.parent / "go").touch()
        wait_for(lambda: not (project.root / ".waiting").exists())
    finally:
        worker.kill()
    assert ledger(project.wait_for_state("interrupted")) == usage(10)
    assert_done_in_one_commit(project, project.json("resume"), provider)


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [("key", "ANTHROPIC_API_KEY"), ("limit", "5-hour limit"), ("no CLI", "npm install")],
)
def test_an_unavailable_agent_pauses_with_the_cause_and_uses_no_attempt(
    project, serve, trouble, cause
):
    limit = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": int(time.time()) + 3600,
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    }
    error = {"status": 429, "headers": limit} if trouble == "limit" else {"status": 401}
    provider = serve({"error": error})
    healthy = dict(project.env)
    if trouble == "limit":
        project.env |= {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy"}
    elif trouble == "no CLI":
        project.configure(agent={"command": ["claude-is-not-installed"]})

    status = project.json("run", expect=3)
    assert status["state"] == "paused"
    assert cause in status["reason"]

    # One attempt is all that the story has, so it finishes only if none was used.
    provider.script["rules"][1:] = [
        {"last": "WRITTEN", "turns": always("Done.", 200)},
        {"turns": [{"shell": "echo WRITTEN | tee thing.txt", "usage": usage(100), "repeat": True}]},
    ]
    project.env = healthy
    project.configure(agent={"command": None})
    assert_done_in_one_commit(project, project.json("resume"), provider)


def test_enforce_ends_a_looping_session_and_leaves_no_process(project, serve):
    provider = serve({"shell": "date >> thing.txt; sleep 1", "usage": usage(300), "repeat": True})
    project.configure(
        limits={
            "max_tokens_per_session": 2000,
            "session_budget_mode": "enforce",
            "session_budget_grace_s": 0,
        }
    )
    status = project.json("run", expect=4)
    assert [event["status"] for event in project.events("session-end")] == ["over_budget"]
    assert len(project.events("session-budget-exceeded")) == 1
    assert ledger(status) == provider.total()
    wait_for(lambda: not processes_in(project.root))
    assert project.git("ls-files", "--others").split() == ["tallow.toml"]


def test_by_default_the_agent_cannot_write_outside_the_project(project, serve):
    provider = serve({"shell": "echo x > ../outside; echo hi > thing.txt"}, *always("Done.", 10))
    assert_done_in_one_commit(project, project.json("run"), provider)
    assert not (project.root.parent / "outside").exists()
