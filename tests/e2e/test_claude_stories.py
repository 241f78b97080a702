"""What is particular to Claude Code, in stories through the real `tallow` executable."""

import json
import os
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from tests.support.agent_clis import claude_environment
from tests.support.project import COUNTERS, SampleProject, wait_for
from tests.support.provider import FakeProvider

DEVELOP = "Implement story T001"


def usage(base):
    return {"input": base, "output": base + 1, "cache_read": base + 2, "cache_write": base + 3}


def always(text, base):
    return [{"text": text, "usage": usage(base), "repeat": True}]


APPROVE = {"match": "Review the change", "turns": always({"verdict": "approve"}, 7)}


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


def test_the_ledger_equals_the_bill_after_a_compaction(project, serve):
    provider = serve(
        {"shell": "echo hi > thing.txt", "usage": usage(10)},
        {"shell": "true", "usage": usage(20)},
        {"shell": "true", "usage": usage(40) | {"input": 990_000}},
        rules=[
            {"last": "create a detailed summary", "turns": always("<summary>GIST</summary>", 500)},
            {"match": "GIST", "turns": always("Done.", 600)},
        ],
    )
    status = project.json("run")
    assert [bill["input"] for bill in provider.bills()] == [10, 20, 990_000, 500, 600, 7]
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


def test_a_run_can_wait_out_a_usage_limit_by_itself(project, serve):
    resets_at = int(time.time()) + 20
    limit = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": resets_at,
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    }
    provider = serve({"error": {"status": 429, "headers": limit}})
    project.env |= {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy"}
    project.configure(limits={"resume_at_reset": True})
    project.tallow("run", "--detach")
    wait_for(lambda: project.events("usage-limit"))
    provider.script["rules"][1:] = [
        {"last": "WRITTEN", "turns": always("Done.", 200)},
        {"turns": [{"shell": "echo WRITTEN | tee thing.txt", "usage": usage(100), "repeat": True}]},
    ]
    status = wait_for(lambda: (now := project.status())["state"] == "finished" and now, 120)
    assert_done_in_one_commit(project, status, provider)
    assert provider.bills()[0]["ts"] >= resets_at


def test_dollars_equal_claude_codes_own_under_a_dollar_cap_with_no_model_named(project, serve):
    large = {"input": 30_000, "output": 20_000, "cache_read": 50_000, "cache_write": 40_000}
    by_ttl = {"ephemeral_5m_input_tokens": 10_000, "ephemeral_1h_input_tokens": 30_000}
    variants = [
        {"speed": "fast"},
        {"cache_creation": by_ttl},
        {"inference_geo": "us"},
        {"server_tool_use": {"web_search_requests": 7, "web_fetch_requests": 0}},
    ]
    variants.append({name: value for each in variants for name, value in each.items()})
    turns = [{"shell": "echo hi > thing.txt", "usage": large, "terms": each} for each in variants]
    serve(*turns, {"text": "Done.", "usage": large})
    project.configure(limits={"max_usd_per_run": 50}, stories={"review": False})
    assert [story["phase"] for story in project.json("run")["stories"]] == ["done"]

    outputs = Path(project.env["TALLOW_DATA_DIR"]).glob("runs/*/sessions/*/stdout-*.log")
    events = [json.loads(line) for path in outputs for line in path.read_bytes().splitlines()]
    [result] = [event for event in events if event.get("type") == "result"]
    own_usd = sum(each["costUSD"] for each in result["modelUsage"].values())
    # At the standard price, the six requests would cost $4.38.
    assert own_usd > 6
    assert project.json("usage")["dollars"]["usd"] == pytest.approx(own_usd, abs=0.001)
    project.configure(limits={"max_usd_per_day": 6})
    assert f"${own_usd:.2f} of $6.00" in project.tallow("run", expect=2).stderr
