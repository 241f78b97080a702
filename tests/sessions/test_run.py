import itertools
import shutil
import sys
import time
import tracemalloc
from types import SimpleNamespace

import pytest

from tallow.agents.command import launch as command
from tallow.agents.contract import Order, Outcome
from tallow.budget.usage import Usage
from tallow.config.agents import Agent
from tallow.sessions.run import can_resume, recount, run_session, why_unavailable
from tests.support.sessions import Recorder, processes_in, session_spec, total_of

SPEND = """echo '{"id": "a", "usage": {"input": 10, "output": 2}}'"""


def script(root, text, **members):
    return session_spec(root, Agent(name="command", command=("sh", "-c", text)), **members)


def printing(root, output):
    (root / "output").write_bytes(output)
    return script(root, "cat ../output")


def test_the_agent_gets_the_prompt_and_variables_and_its_words_are_the_reply(tmp_path):
    text = f"cat; echo $STAGE; {SPEND}; printf '%s' '{{\"verdict\": \"approve\"}}'"
    spec = script(tmp_path, text, prompt="Привет\n", environment={"STAGE": "review"})
    recorder = Recorder()
    result = run_session(spec, recorder)
    assert result.outcome is Outcome.COMPLETED
    assert result.reply == 'Привет\nreview\n{"verdict": "approve"}'
    assert recorder.total == Usage(10, 2)
    assert recount(spec) == recorder.requests
    assert not can_resume(spec)


def test_a_usage_line_may_carry_the_reply(tmp_path):
    spec = printing(tmp_path, b'{"id": "a", "usage": {"input": 1}, "text": "BLOCKED: no key"}')
    assert run_session(spec, Recorder()).reply == "BLOCKED: no key"


def test_the_same_id_in_another_session_is_another_request(tmp_path):
    recorder = Recorder()
    for _ in range(2):
        run_session(script(tmp_path, f"{SPEND}; {SPEND}"), recorder)
    assert recorder.total == Usage(20, 4)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (b'\xef\xbb\xbf{"id": 1, "usage": {"input": 5}}\r\n\r\n', Usage(5)),
        (b'{"usage": {"input": 5}}\n{"usage": {"input": 5}}', Usage(10)),
        (b'{"id": "a", "usage": {"input": "5", "output": 2.0}}', Usage(5, 2)),
        (b'{"id": "a", "usage": {"input": -5, "output": 2, "cache_read": null}}', Usage(0, 2)),
        (b'{"id": "a", "usage": {"input": 1e30, "output": 2, "cache_read": true}}', Usage(0, 2)),
        (b'{"id": "\xff", "usage": {"output": 2}, "text": [], "model": 4}', Usage(0, 2)),
        (b'{"usage": 4}\n{"usage": {"input": NaN}}\n{"usage": {"input": 1}}\n{"usage', Usage(1)),
        (b'{"usage": {"a": ' + b"[" * 50_000 + b'\n{"usage": {"input": 1}}', Usage(1)),
    ],
    ids=range(8),
)
def test_what_can_be_read_of_an_odd_usage_line_is_counted(tmp_path, output, expected):
    recorder = Recorder()
    assert run_session(printing(tmp_path, output), recorder).outcome is Outcome.COMPLETED
    assert recorder.total == expected


def test_a_session_that_reports_no_usage_is_estimated(tmp_path):
    recorder = Recorder()
    run_session(script(tmp_path, "echo 12345678", prompt="x" * 400), recorder)
    assert [(seen.usage, seen.estimated) for seen in recorder.requests] == [(Usage(100, 2), True)]


@pytest.mark.parametrize(
    ("code", "outcome"),
    [(1, Outcome.FAILED), (126, Outcome.UNAVAILABLE), (127, Outcome.UNAVAILABLE)],
)
def test_a_failure_gives_the_end_of_stderr_and_is_still_charged(tmp_path, code, outcome):
    recorder = Recorder()
    spec = script(tmp_path, f"{SPEND}; seq 9999 >&2; echo it broke >&2; exit {code}")
    result = run_session(spec, recorder)
    assert result.outcome is outcome
    assert result.cause.endswith("it broke")
    assert len(result.cause) < 3000
    assert recorder.total == Usage(10, 2)


def test_a_program_is_looked_for_in_the_project_and_must_be_executable(tmp_path):
    spec = session_spec(tmp_path, Agent(name="command", command=("./agent",)))
    program = spec.workdir / "agent"
    program.write_text("#!/bin/sh\necho hello\n")
    result = run_session(spec, Recorder())
    assert result.outcome is Outcome.UNAVAILABLE
    assert "./agent" in result.cause
    program.chmod(0o755)
    assert run_session(spec, Recorder()).reply == "hello"


@pytest.mark.parametrize(
    ("order", "limits", "outcome"),
    [
        (Order.STOP, {}, Outcome.STOPPED),
        (Order.WRAP_UP, {"grace_seconds": 0}, Outcome.OVER_BUDGET),
        (Order.WRAP_UP, {"grace_seconds": 0.2}, Outcome.OVER_BUDGET),
        (Order.CONTINUE, {"timeout_seconds": 0.2}, Outcome.TIMED_OUT),
    ],
)
def test_a_session_that_would_go_on_is_ended(tmp_path, order, limits, outcome):
    spec = script(tmp_path, f"{SPEND}; sleep 600", **limits)
    assert run_session(spec, Recorder(order)).outcome is outcome
    assert processes_in(spec.workdir) == []


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        (f"{SPEND}; sleep 600", Outcome.TIMED_OUT),
        ("echo starting; sleep 600", Outcome.UNAVAILABLE),
    ],
)
def test_a_stall_times_out_or_with_no_request_pauses(tmp_path, monkeypatch, text, outcome):
    spec = script(tmp_path, text, timeout_seconds=0, stall_seconds=3000)
    clock = [0]
    monkeypatch.setattr("tallow.system.deadline.time", SimpleNamespace(monotonic=lambda: clock[0]))

    def pass_an_hour_once_it_has_spoken(_):
        clock[0] += 3600 * bool((spec.folder / "stdout-1.log").stat().st_size)

    result = run_session(spec, Recorder(when=pass_an_hour_once_it_has_spoken))
    assert (result.outcome, "no activity for 50 min" in result.cause) == (outcome, True)
    assert processes_in(spec.workdir) == []


def test_any_output_puts_off_a_stall(tmp_path, monkeypatch):
    spec = script(tmp_path, "sleep 0.5", timeout_seconds=0, stall_seconds=3000)
    clock = [0]
    monkeypatch.setattr("tallow.system.deadline.time", SimpleNamespace(monotonic=lambda: clock[0]))

    def print_a_dot_an_hour(_):
        clock[0] += 3600
        with (spec.folder / "stderr-1.log").open("a") as stderr:
            stderr.write(".")

    assert run_session(spec, Recorder(when=print_a_dot_an_hour)).outcome is Outcome.COMPLETED


def test_after_its_grace_an_agent_is_ended_once_the_reply_in_flight_is_counted(
    tmp_path, monkeypatch
):
    text = f"until [ -e ../answered ]; do sleep .02; done; {SPEND}; sleep 600"
    clock, looks = [0], itertools.count()
    monkeypatch.setattr("tallow.system.deadline.time", SimpleNamespace(monotonic=lambda: clock[0]))

    def pass_the_grace_and_then_answer(_):
        look = next(looks)
        clock[0] = 61 * (look > 0)
        if look == 3:
            (tmp_path / "answered").touch()
        return True

    recorder = Recorder(Order.WRAP_UP, when=pass_the_grace_and_then_answer)
    result = run_session(script(tmp_path, text, grace_seconds=60), recorder)
    assert (result.outcome, recorder.total) == (Outcome.OVER_BUDGET, Usage(10, 2))


def test_finishing_within_the_grace_is_completing(tmp_path):
    spec = script(tmp_path, f"{SPEND}; sleep 0.3", grace_seconds=100)
    assert run_session(spec, Recorder(Order.WRAP_UP)).outcome is Outcome.COMPLETED


@pytest.mark.parametrize("order", [Order.CONTINUE, Order.WRAP_UP])
def test_time_asleep_counts_toward_no_timeout_stall_or_grace(tmp_path, monkeypatch, order):
    limits = {"timeout_seconds": 3000, "grace_seconds": 3000, "stall_seconds": 3000}
    spec = script(tmp_path, "sleep 0.5", **limits)
    wall_clock = [time.time()]
    monkeypatch.setattr(time, "time", lambda: wall_clock[0])

    def sleep_an_hour(_):
        wall_clock[0] += 3600
        return True

    assert run_session(spec, Recorder(order, when=sleep_an_hour)).outcome is Outcome.COMPLETED


def test_usage_printed_while_the_agent_is_being_ended_is_recorded(tmp_path):
    (tmp_path / "last").write_text('{"id": "b", "usage": {"input": 5}}')
    text = f"trap 'cat ../last; exit' TERM; sleep 600 & {SPEND}; wait"
    spec = script(tmp_path, text)
    recorder = Recorder(Order.STOP)
    run_session(spec, recorder)
    assert recorder.total == total_of(recount(spec)) == Usage(15, 2)


def test_a_flood_of_output_takes_bounded_memory(tmp_path):
    spec = script(tmp_path, f"yes chatter | head -c 80000000; echo; {SPEND}; echo the end")
    recorder = Recorder()
    tracemalloc.start()
    result = run_session(spec, recorder)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    shutil.rmtree(spec.folder)
    assert peak_bytes < 20_000_000
    assert result.reply.endswith("the end")
    assert recorder.total == Usage(10, 2)


def test_an_endless_flood_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "MAX_OUTPUT_BYTES", 1 << 20)
    result = run_session(script(tmp_path, "while :; do seq 99999; done"), Recorder())
    assert result.outcome is Outcome.FAILED
    assert "more than 1 MiB" in result.cause


@pytest.mark.parametrize(
    ("programs", "agent", "advice"),
    [
        ({}, Agent(), "npm install"),
        ({"claude": 0, "socat": 0}, Agent(), "apt install bubblewrap)"),
        ({"claude": 0, "socat": 0, "bwrap": 1}, Agent(), "user namespaces"),
        ({"claude": 0}, Agent(args=("--settings=mine.json",)), ".claude/settings.json"),
    ],
)
def test_what_claude_code_lacks_is_named(tmp_path, monkeypatch, programs, agent, advice):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setenv("PATH", str(tmp_path))
    for name, code in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\nexit {code}\n")
        (tmp_path / name).chmod(0o755)
    assert advice in why_unavailable(agent)
    assert (why_unavailable(Agent(sandbox=False)) is None) == ("claude" in programs)
