"""An agent that works and gives no usage. These agents only print; tests/e2e has the real ones."""

import json
from pathlib import Path

import pytest

from tallow.agents import cli_profiles
from tallow.agents.adapter import Launch, adapter_class
from tallow.agents.codex.activity import RolloutSteps
from tallow.agents.contract import Outcome
from tallow.budget.usage import Usage
from tallow.config.agents import Agent
from tallow.sessions import tally
from tallow.sessions.run import recount, run_session
from tests.support.logs import append, lines
from tests.support.night_world import write_project
from tests.support.project import TWO_STORIES, wait_for
from tests.support.sessions import Recorder, session_spec, total_of
from tests.support.world_project import NIGHT

TESTS = Path(__file__).parents[1]
ENDLESS = "sleep 600"


def reply(number, tokens=0, calls=1):
    """A reply as Pi prints it."""
    content = [{"type": "toolCall", "id": f"{number}.{n}"} for n in range(calls)]
    message = {"role": "assistant", "content": content, "timestamp": number}
    return {"type": "message_end", "message": message | {"usage": {"input": tokens}}}


def printing(folder, records, then="", name="pi", first=""):
    """The [agent] table of one that prints the records."""
    (folder / "output").write_bytes(lines(*records))
    version = '[ "$0" = --version ] && exec echo 9.8.7'
    script = f"{version}\n{first}\ncat '{folder}/output'\n{then}"
    return {"name": name, "command": ["sh", "-c", script], "sandbox": False}


def run_capped(folder, agent):
    recorder = Recorder()
    recorder.has_a_hard_cap = True
    return run_session(session_spec(folder, Agent(**agent)), recorder).outcome, recorder


@pytest.mark.parametrize("name", [each.name for each in cli_profiles()])
def test_each_request_in_a_real_output_is_one_step(name):
    output = (TESTS / f"agents/outputs/{name}.jsonl").read_bytes()
    assert len(list(adapter_class(name).steps().read(output))) == 4


def test_the_tried_versions_are_the_pinned_ones():
    pins = json.loads((TESTS / "e2e/agents/package.json").read_text())["dependencies"]
    pinned = {f"{name}@{pin}".rpartition("npm:")[2] for name, pin in pins.items()}
    tried = {f"{it.npm_package}@{each}" for it in cli_profiles() for each in it.tried_versions}
    assert tried == pinned


@pytest.mark.parametrize(
    ("name", "records"),
    [
        ("pi", [reply(1, calls=20)]),
        ("gemini", [{"type": "tool_use"}] * 20 + [{"type": "tool_result"}] * 20),
        ("claude", [{"type": "assistant", "message": {"id": "m"}}, {"type": "user"}] * 20),
    ],
)
def test_a_reply_with_many_calls_is_one_step(name, records):
    assert len(list(adapter_class(name).steps().read(lines(*records)))) == 1


def test_codexs_parallel_calls_are_one_step_and_a_subagents_copy_of_them_is_none():
    kinds = "function_call", "function_call_output"
    records = [{"payload": {"type": kind, "call_id": str(n)}} for kind in kinds for n in range(20)]
    seen = set()
    assert list(RolloutSteps("parent", 0, seen).read(lines(*records))) == ["parent"]
    assert list(RolloutSteps("fork", 0, seen).read(lines(*records))) == []


def test_the_first_replies_of_many_subagents_are_no_alarm():
    counted = tally.Tally(Recorder(), earlier=[])
    counted.add_steps([str(n) for n in range(20)])
    assert not counted.cannot_wait
    counted.add_steps([str(n) for n in range(5)])
    assert counted.cannot_wait


def test_usage_that_stops_ends_the_agent_and_marks_what_was_counted(tmp_path):
    (tmp_path / "later").write_bytes(lines(*map(reply, range(2, 8))))
    then = f"until [ -e ../seen ]; do sleep .02; done; cat ../later; {ENDLESS}"
    recorder = Recorder(when=lambda it: it.requests and (tmp_path / "seen").touch())
    recorder.has_a_hard_cap = True
    spec = session_spec(tmp_path, Agent(**printing(tmp_path, [reply(1, 50)], then)))
    assert run_session(spec, recorder).outcome is Outcome.STOPPED
    assert (recorder.uncounted, recorder.total) == ([True], Usage(50))
    assert recorder.requests[-1].estimated


def test_an_output_of_unknown_format_still_shows_its_tool_calls(tmp_path):
    records = [{"kind": "new", "with": {"command": "ls"}}] * 6
    outcome, recorder = run_capped(tmp_path, printing(tmp_path, records, ENDLESS, "codex"))
    assert (outcome, recorder.uncounted) == (Outcome.STOPPED, [True])


def test_an_agent_whose_log_was_only_slow_carries_on(tmp_path, monkeypatch):
    monkeypatch.setattr("tallow.sessions.run.RETRY_WAITS_SECONDS", (0,))
    (tmp_path / "late").write_bytes(lines(*(reply(n, 10) for n in range(6))))
    first = "[ -e ../ended ] && exec cat ../last\ntrap 'touch ../ended; cat ../late; exit' TERM"
    append(tmp_path / "last", reply(7, 10))
    agent = printing(tmp_path, map(reply, range(6)), f"{ENDLESS} & wait", first=first)
    outcome, recorder = run_capped(tmp_path, agent)
    assert (outcome, recorder.uncounted, recorder.total) == (Outcome.COMPLETED, [], Usage(70))


def test_with_no_cap_the_warning_comes_while_the_agent_works(tmp_path, monkeypatch):
    monkeypatch.setattr(tally, "LOG_DELAY_SECONDS", 0)
    agent = printing(tmp_path, map(reply, range(9)), "until [ -e ../told ]; do sleep .02; done")
    recorder = Recorder(when=lambda it: it.uncounted and (tmp_path / "told").touch())
    result = run_session(session_spec(tmp_path, Agent(**agent)), recorder)
    assert result.outcome is Outcome.COMPLETED


def codex_totals(tokens):
    return [
        {"type": "thread.started", "thread_id": "t"},
        {"type": "turn.completed", "usage": {"input_tokens": tokens}},
    ]


def test_closing_totals_that_span_resumes_count_once(tmp_path):
    recorder = Recorder()
    spec = session_spec(tmp_path, Agent(**printing(tmp_path, [], name="codex")))
    for total in (100, 130):
        printing(tmp_path, codex_totals(total))
        run_session(spec, recorder)
    assert Launch(spec, 2).stdout.exists()
    assert recorder.unlogged == [Usage(100), Usage(30)]
    assert recorder.total == total_of(recount(spec)) == Usage(130)


def test_copilots_totals_at_shutdown_make_up_for_records_that_it_left_out(tmp_path):
    agent = Agent(**printing(tmp_path, [], name="copilot"))
    spec = session_spec(tmp_path, agent, environment={"COPILOT_HOME": str(tmp_path)})
    totals = {"modelMetrics": {"m": {"usage": {"inputTokens": 50}}}}
    append(
        tmp_path / f"session-state/{spec.id}/events.jsonl",
        {"type": "session.usage_record", "id": "a", "data": {"usage": {"inputTokens": 20}}},
        {"type": "session.shutdown", "data": totals},
    )
    run_session(spec, recorder := Recorder())
    assert (recorder.total, recorder.unlogged) == (Usage(50), [Usage(30)])


def use(project, agent, **limits):
    project.configure(agent=agent, stories={"review": False}, limits=limits)


def test_tokens_that_only_the_totals_hold_are_reported_and_count_toward_a_cap(project, tmp_path):
    project.commit({"tasks.md": TWO_STORIES})
    agent = printing(tmp_path, codex_totals(900), "touch work", "codex")
    use(project, agent, max_tokens_per_run=500)
    assert "max_tokens_per_run is reached: 900" in project.json("run", expect=3)["reason"]
    assert [event["total"] for event in project.events("usage-unlogged")] == [900]


@pytest.mark.parametrize(
    ("cap", "mode"),
    [("max_tokens_per_day", {}), ("max_tokens_per_story", {"story_budget_mode": "enforce"})],
)
def test_a_hard_cap_pauses_and_each_resume_says_what_it_costs(project, tmp_path, cap, mode):
    agent = printing(tmp_path, map(reply, range(6)), ENDLESS)
    use(project, agent, max_dev_attempts=1, **{cap: 9_000}, **mode)
    reason = project.json("run", expect=3)["reason"]
    assert reason.startswith("Pi 9.8.7 worked but reported no usage")
    assert f"set {cap} to 0" in reason
    assert "pi-coding-agent@" in reason
    for command in ("status", "runs", "budget", "usage"):
        assert "unknown" in project.tallow(command, expect=None).stdout

    assert "2 times" in project.json("resume", expect=3)["reason"]
    assert "6 more requests" in project.events("warning")[-1]["message"]

    use(project, printing(tmp_path, [reply(1)], "touch work"), **{cap: 0})
    assert project.json("resume")["stories"][0]["phase"] == "done"


@pytest.mark.parametrize(("cap", "exit_code", "done"), [(9_000, 3, 1), (0, 0, 2)])
def test_short_sessions_without_usage_keep_their_work_and_warn_once(
    project, tmp_path, cap, exit_code, done
):
    project.commit({"tasks.md": TWO_STORIES})
    use(project, printing(tmp_path, [reply(1)], "echo x >> work"), max_tokens_per_run=cap)
    assert project.json("run", expect=exit_code)["estimated"]
    assert len(project.events("story-done")) == len(project.events("session-start")) == done
    assert len(project.events("spend-uncounted")) == 1


def test_the_users_own_program_is_still_estimated_under_a_hard_cap_and_that_is_said(project):
    project.script(develop=[[{"shell": "touch work"}]])
    project.configure(limits={"max_tokens_per_run": 9_000})
    assert project.json("run")["estimated"]
    (warning,) = project.events("spend-uncounted")
    assert "Only a guess" in warning["message"]
    assert "max_tokens_per_run" in warning["message"]


def test_a_session_that_is_stopped_before_any_usage_has_spent_an_unknown_amount(project):
    project.script(develop=[[{"wait_for": "never"}]])
    project.tallow("run", "--detach")
    wait_for(project.launches)
    assert "Spent an unknown number" in project.tallow("stop").stdout


def test_a_night_on_an_agent_that_gives_no_usage_pauses_at_a_hard_cap(project, tmp_path):
    write_project(project.root, train=24, val=16, test=0)
    use(project, printing(tmp_path, [reply(1)], f"echo >> '{tmp_path}/calls'"))
    project.configure(limits={"max_tokens_per_run": 9_000_000})
    assert "Pi 9.8.7 worked but" in project.json(*NIGHT, expect=3)["reason"]
    assert len((tmp_path / "calls").read_text()) < 10
