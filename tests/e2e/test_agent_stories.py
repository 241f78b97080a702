"""Stories through the real `tallow` executable and each real agent CLI."""

import os
import time
from contextlib import ExitStack

import pytest

from tallow.agents import profile
from tallow.lsp.cockpit import answer
from tests.support.agent_clis import (
    AGENTS,
    OLDER_CODEX,
    SUBAGENT_CALLS,
    SUBTASK,
    agent_environment,
    subagents_ending,
)
from tests.support.project import COUNTERS, SampleProject, wait_for
from tests.support.provider import FakeProvider
from tests.support.sessions import processes_in

BESIDES_CLAUDE = [name for name in AGENTS if name != "claude"]


@pytest.fixture
def project(agent, tmp_path):
    project = SampleProject(tmp_path)
    project.configure(
        agent={**AGENTS[agent], "command": None},
        stories={"verify": ["test -s thing.txt"]},
        # Under a hard cap, taking an agent for one that gives no usage would pause the run.
        limits={"max_dev_attempts": 1, "max_tokens_per_run": 10_000_000},
    )
    yield project
    project.tallow("stop", expect=None)


@pytest.fixture
def turn(agent):
    def make(base, **members):
        usage = {"input": base, "output": base + 1, "reasoning": 3, "cache_read": base + 2}
        # Gemini's API has no cache writes.
        return {"usage": usage | {"cache_write": 0 if agent == "gemini" else base + 3}, **members}

    return make


@pytest.fixture
def serve(agent, project, turn, tmp_path, scratch_user):
    with ExitStack() as stack:

        def start(*turns, rules=()):
            approve = turn(7, text={"verdict": "approve"}, repeat=True)
            review = {"match": "Review the change", "turns": [approve]}
            develop = {"match": "Implement story T001", "turns": list(turns)}
            script = {"rules": [review, *rules, develop]}
            log, dump = tmp_path / "billing.jsonl", tmp_path / "sent.jsonl"
            provider = stack.enter_context(FakeProvider(script, log, dump=dump))
            project.env = agent_environment(agent, scratch_user, provider.url)
            project.env["TALLOW_DATA_DIR"] = os.environ["TALLOW_DATA_DIR"]
            return provider

        yield start


def assert_ledger_equals(status, bills):
    billed = {counter: sum(bill[counter] for bill in bills) for counter in COUNTERS}
    assert {counter: status["usage"][counter] for counter in COUNTERS} == billed


def assert_done_in_one_commit(project, status):
    assert [story["phase"] for story in status["stories"]] == ["done"]
    assert len(project.subjects()) == 2
    assert project.git("show", "--name-only", "--format=").split() == ["tasks.md", "thing.txt"]


def assert_show_session_has(project, command):
    log = answer("tallow/text", project.root, {"kind": "log"})["text"]
    develop, review = log.split("━━ ")[1:]
    assert any(line.startswith("$ ") and command in line for line in develop.splitlines()), log
    assert "  Done." in develop.splitlines(), log
    assert "approve" in review, log


@pytest.mark.parametrize("agent", SUBAGENT_CALLS)
def test_the_ledger_equals_the_bill_with_a_subagent_and_retries(agent, project, serve, turn):
    ending = subagents_ending(agent)
    subagent = [turn(100, shell="echo x > ../outside; echo hi > thing.txt"), turn(200, **ending)]
    # Codex goes on while its subagent works.
    wait = "until [ -s thing.txt ]; do sleep 0.1; done; sleep 1"
    provider = serve(
        turn(10, tool=SUBAGENT_CALLS[agent]),
        turn(20, shell=wait, error={"status": 500, "times": 1}),
        turn(30, text="Done.", after=200, error={"status": 429, "times": 1}),
        rules=[{"match": SUBTASK, "turns": subagent}],
    )
    status = project.json("run")
    assert not project.events("spend-uncounted") + project.events("usage-unlogged")
    assert sorted(bill["input"] for bill in provider.bills()) == [7, 10, 20, 30, 100, 200]
    assert provider.attempts.total() == len(provider.bills()) + 2
    assert_done_in_one_commit(project, status)
    assert_ledger_equals(status, provider.bills())
    assert_show_session_has(project, "until [ -s thing.txt ]")
    confined = AGENTS[agent].get("sandbox", True)
    assert (project.root.parent / "outside").exists() != confined


@pytest.mark.parametrize("agent", ["copilot", "pi"])
def test_the_ledger_equals_the_bill_with_a_compaction_and_retries(agent, project, serve, turn):
    # Pi compacts only a long conversation, and Copilot CLI goes on while it compacts.
    work = "echo hi > thing.txt; seq 9000 | paste -s; sleep 1"
    summary = {"turns": [turn(777, text="SUMMARY", repeat=True)]}
    provider = serve(
        turn(10, shell=work, error={"status": 500, "times": 1}),
        turn(20, shell=work, error={"status": 429, "times": 1}),
        {"shell": work, "usage": {"input": 125_000}},
        turn(30, shell=work),
        turn(40, text="Done.", repeat=True),
        rules=[
            {"system": "summarization", **summary},
            {"last": "create a detailed summary", **summary},
            {"match": "SUMMARY", "turns": [turn(40, text="Done.", repeat=True)]},
        ],
    )
    status = project.json("run")
    assert 777 in [bill["input"] for bill in provider.bills()]
    assert provider.attempts.total() == len(provider.bills()) + 2
    assert_done_in_one_commit(project, status)
    assert_ledger_equals(status, provider.bills())
    assert_show_session_has(project, "seq 9000")
    # Reading the agent's logs as the user's own counts nothing twice.
    assert_ledger_equals(project.json("usage"), provider.bills())


@pytest.mark.parametrize("agent", ["copilot", "pi"])
def test_no_request_follows_a_stop(project, serve, turn):
    provider = serve(turn(10, shell="echo hi > thing.txt; sleep 100"), turn(20, text="Too late."))
    project.tallow("run", "--detach")
    wait_for((project.root / "thing.txt").exists)
    project.tallow("stop")
    wait_for(lambda: project.status()["state"] != "running" and not processes_in(project.root))
    assert provider.attempts.total() == 1
    assert_ledger_equals(project.status(), provider.bills())


@pytest.mark.parametrize("agent", AGENTS)
def test_enforce_ends_a_looping_session_and_leaves_no_process(project, serve, turn):
    provider = serve(*(turn(300, shell=f"echo {n} >> thing.txt", delay=0.5) for n in range(30)))
    # The third request passes the cap, with or without cache writes.
    limits = {"session_budget_mode": "enforce", "session_budget_grace_s": 0}
    project.configure(limits={"max_tokens_per_session": 1880, **limits})
    status = project.json("run", expect=4)
    assert [event["status"] for event in project.events("session-end")] == ["over_budget"]
    assert len(project.events("session-budget-exceeded")) == 1
    wait_for(lambda: not processes_in(project.root))
    assert 3 <= provider.attempts.total() <= 3 + 2
    assert_ledger_equals(status, [bill for bill in provider.bills() if bill["delivered"]])
    assert project.git("ls-files", "--others").split() == ["tallow.toml"]


ADVISOR = {"model": "claude-opus-4-7", "usage": {"input": 900, "output": 100}}


@pytest.mark.parametrize(
    ("agent", "command", "members"),
    [
        ("claude", None, {"usage": {"input": 90, "output": 10}, "advisor": ADVISOR}),
        ("claude", None, {"relayed": True}),
        ("codex", [str(OLDER_CODEX)], {}),
    ],
    ids=["advisor", "relay", "codex-0.144"],
)
def test_a_hard_cap_holds_however_the_spend_is_logged(project, serve, command, members):
    step = {"usage": {"input": 1000, "output": 100}, "delay": 0.5, "repeat": True}
    provider = serve(step | {"shell": "date +%N | tee thing.txt"} | members)
    # The third request passes the cap.
    project.configure(agent={"command": command}, limits={"max_tokens_per_run": 3000})
    status = project.json("run", expect=3)
    assert "max_tokens_per_run" in status["reason"]
    wait_for(lambda: not processes_in(project.root))
    assert 3 <= provider.attempts.total() <= 3 + 2
    delivered = [bill for bill in provider.bills() if bill["delivered"]]
    assert_ledger_equals(status, delivered)
    assert_ledger_equals(project.json("usage"), delivered)


@pytest.mark.parametrize("agent", AGENTS)
def test_a_killed_workers_agent_stops_and_the_resume_counts_what_was_billed(
    agent, project, serve, turn
):
    provider = serve(
        turn(10, shell="echo hi > thing.txt"),
        turn(20, shell="touch .waiting; while [ ! -e ../go ]; do sleep 0.1; done"),
        turn(30, text="Too late.", repeat=True),
        rules=[{"last": "was interrupted", "turns": [turn(40, text="Done.", repeat=True)]}],
    )
    project.tallow("run", "--detach")
    wait_for((project.root / ".waiting").exists)
    if agent == "copilot":
        # What it has yet to write to its log is lost when it is ended.
        wait_for(lambda: project.status()["usage"]["input"] == 10 + 20)
    assert project.kill_worker()["state"] == "interrupted"
    wait_for(lambda: not processes_in(project.root))
    (project.root / ".waiting").unlink()
    assert provider.attempts.total() == 2

    status = project.json("resume")
    bills = provider.bills()
    assert [bill["input"] for bill in bills] == [10, 20, 40, 7]
    assert bills[2]["turn"] >= 1, "The conversation began afresh."
    assert_done_in_one_commit(project, status)
    if agent == "opencode":
        # It never records a request whose tool call was cut off.
        del bills[1]
    assert_ledger_equals(status, bills)


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_that_gives_no_usage_is_paused_before_its_tenth_request(
    agent, project, serve, turn
):
    # These may refuse a reply that has no usage at all.
    how = "zeros" if agent in ("claude", "opencode", "pi") else "absent"
    # Copilot CLI writes its log once a second, and no real model answers ten times in that.
    members = {"unmetered": how, "delay": 0.3 * (agent == "copilot")}
    turns = (turn(300, shell=f"echo {n} >> thing.txt", **members) for n in range(30))
    provider = serve(*turns)
    status = project.json("run", expect=3)
    known = profile(agent)
    assert status["reason"].startswith(f"{known.title} {known.tried_versions[-1]} worked but")
    assert "max_tokens_per_run" in status["reason"]
    assert 4 <= provider.attempts.total() < 10
    assert status["estimated"]
    assert not project.events("attempt-failed")
    wait_for(lambda: not processes_in(project.root))


@pytest.mark.parametrize("agent", ["copilot"])
def test_steps_that_outrun_the_log_are_no_alarm(project, serve, turn):
    turns = (turn(300, shell=f"echo {n} >> thing.txt") for n in range(12))
    provider = serve(*turns, turn(5, text="Done."))
    assert_ledger_equals(project.json("run"), provider.bills())
    assert not project.events("spend-uncounted")


@pytest.mark.parametrize("agent", BESIDES_CLAUDE)
def test_a_bad_key_and_then_a_usage_limit_pause_and_use_no_attempt(agent, project, serve, turn):
    provider = serve({"error": {"status": 401}})
    status = project.json("run", expect=3)
    assert status["state"] == "paused"
    assert "Check " in status["reason"]

    limit = {
        "status": 429,
        "type": "usage_limit_reached",
        "message": "You have reached your usage limit.",
        "headers": {"retry-after": 3600},
        "more": {"resets_at": int(time.time()) + 3600},
    }
    rule = {"turns": [turn(10, shell="echo hi > thing.txt"), {"error": limit}]}
    provider.script["rules"][1:] = [rule]
    status = project.json("resume", expect=3)
    assert "usage limit" in status["reason"]
    assert ("The limit resets at" in status["reason"]) == (agent == "codex")

    # One attempt is all that the story has, so it finishes only if none was used.
    rule["turns"] = [turn(20, text="Done.", repeat=True)]
    status = project.json("resume")
    assert_done_in_one_commit(project, status)
    assert_ledger_equals(status, provider.bills())


@pytest.mark.parametrize("agent", ["codex"])
def test_another_cli_takes_over_at_a_usage_limit(project, serve, turn, scratch_user):
    limit = {"status": 429, "type": "usage_limit_reached", "more": {"resets_at": 4_000_000_000}}
    provider = serve(
        turn(10, shell="echo hi > thing.txt"),
        {"error": limit},
        rules=[{"match": "still in the work tree", "turns": [turn(20, text="Done.")]}],
    )
    project.env |= agent_environment("claude", scratch_user, provider.url)
    project.configure(agent={"fallback": AGENTS["claude"]})
    status = project.json("run")
    starts = [event["agent"] for event in project.events("session-start")]
    assert starts == ["codex", "claude", "claude"]
    assert_done_in_one_commit(project, status)
    assert_ledger_equals(status, provider.bills())


@pytest.mark.parametrize("agent", ["claude"])
@pytest.mark.parametrize("is_killed", [False, True])
def test_a_renamed_project_keeps_its_session(project, serve, turn, is_killed):
    provider = serve(
        turn(10, shell="echo hi > thing.txt; while [ ! -e ../go ]; do sleep 0.1; done"),
        turn(20, text="Done.", repeat=True),
    )
    project.tallow("run", "--detach")
    wait_for((project.root / "thing.txt").exists)
    project.root = project.root.rename(project.root.with_name("renamed"))
    if is_killed:
        project.kill_worker()
    (project.root.parent / "go").touch()
    wait_for(lambda: project.status()["state"] != "running" and not processes_in(project.root))
    status = project.json("resume")
    assert [bill["input"] for bill in provider.bills()] == [10, 20, 7]
    assert_done_in_one_commit(project, status)
    assert_ledger_equals(status, provider.bills())
