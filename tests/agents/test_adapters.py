"""What the adapters make of their settings and logs. tests/e2e runs the real programs."""

import time
from datetime import UTC, datetime

import pytest

from tallow.agents.adapter import Launch
from tallow.agents.contract import Order, Outcome
from tallow.agents.gemini.launch import Gemini
from tallow.agents.opencode.launch import RetryLog
from tallow.budget.usage import Usage
from tallow.config.agents import Agent
from tallow.sessions import run as session
from tallow.sessions.run import recount, run_session, why_unavailable
from tests.support.logs import append
from tests.support.sessions import Recorder, session_spec, total_of


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"name": "opencode"}, "sandbox = false"),
        ({"name": "gemini", "model": "pro"}, "sandbox = false"),
        ({"name": "gemini", "sandbox": False}, "Set model"),
        ({"name": "gemini", "sandbox": False, "model": "auto-gemini-3"}, "Set model"),
        ({"name": "copilot"}, "sandbox = false"),
        ({"name": "pi"}, "sandbox = false"),
        ({"name": "pi", "sandbox": False, "args": ("--no-session",)}, "Remove it"),
        ({"name": "codex", "args": ("--yolo",)}, "sandbox = false"),
        ({"name": "codex", "command": ("not-installed",)}, "npm install -g @openai/codex"),
    ],
)
def test_an_agent_that_would_run_unconfined_or_unmetered_is_refused(settings, advice):
    assert advice in why_unavailable(Agent(**{"command": ("true",)} | settings))


def failing_codex(root, message):
    append(root / "output", {"type": "turn.failed", "error": {"message": message}})
    program = ("sh", "-c", "cat ../output; exit 1")
    return session_spec(root, Agent(name="codex", command=program))


def test_a_rate_limit_that_does_not_pass_pauses_after_three_more_tries(tmp_path, monkeypatch):
    monkeypatch.setattr(session, "RETRY_WAITS_SECONDS", (0, 0, 0))
    spec = failing_codex(tmp_path, "exceeded retry limit, last status: 429 Too Many Requests")
    assert run_session(spec, Recorder()).outcome is Outcome.UNAVAILABLE
    assert len(list(spec.folder.glob("stdout-*"))) == 4


@pytest.mark.parametrize(
    ("said", "launches"),
    [("database is locked", 2), ("Failed query: CREATE TABLE `part`", 2), ("Unknown flag", 1)],
)
def test_opencode_is_started_again_only_after_a_collision(tmp_path, monkeypatch, said, launches):
    monkeypatch.setattr(session, "RETRY_WAITS_SECONDS", (0,))
    program = ("sh", "-c", 'echo "$0" >&2; exit 1', said)
    spec = session_spec(tmp_path, Agent(name="opencode", command=program, sandbox=False))
    assert said in run_session(spec, Recorder()).cause
    assert len(list(spec.folder.glob("stdout-*"))) == launches


def test_a_stop_is_obeyed_between_tries(tmp_path, monkeypatch):
    monkeypatch.setattr(session, "RETRY_WAITS_SECONDS", (600,))
    spec = failing_codex(tmp_path, "exceeded retry limit, last status: 429 Too Many Requests")
    soon = time.monotonic() + 1
    recorder = Recorder(Order.STOP, when=lambda _: time.monotonic() > soon)
    assert run_session(spec, recorder).outcome is Outcome.STOPPED


def test_codex_says_when_a_weekly_limit_lifts(tmp_path):
    spec = failing_codex(tmp_path, "Usage limit. Try again at Jan 2nd, 2031 3:04 PM.")
    assert run_session(spec, Recorder()).resets_at == time.mktime((2031, 1, 2, 15, 5, 0, 0, 0, -1))


@pytest.mark.parametrize(
    ("said", "seconds_ago", "lasting"),
    [
        ("Overloaded", [5], False),
        ("Overloaded", [9, 8, 7, 6], True),
        ("Overloaded", [2000, 1999, 1998, 5], False),
        ("Rate limited", [500], True),
        ("You exceeded your current quota", [5], True),
        ("You exceeded your current quota. Please retry in 20.5s", [5], False),
        ("You exceeded your current quota", [2000], False),
    ],
)
def test_opencodes_failures_since_its_last_progress_decide_a_pause(
    tmp_path, said, seconds_ago, lasting
):
    now, log = time.time(), tmp_path / "stderr"
    stamps = [datetime.fromtimestamp(now - seconds, UTC).isoformat() for seconds in seconds_ago]
    rest = f'level=ERROR message="stream error" mode=primary error.error="AI_APICallError: {said}"'
    log.write_text("".join(f"timestamp={stamp} {rest}\n" for stamp in stamps))
    assert RetryLog(log).lasting_error(since=now - 1000) == (said if lasting else None)


def test_what_geminis_chat_leaves_out_is_taken_from_each_launchs_totals(tmp_path):
    agent = Agent(name="gemini")
    spec = session_spec(tmp_path, agent, environment={"GEMINI_CLI_HOME": str(tmp_path)})
    chat = tmp_path / f".gemini/tmp/work/chats/session-1-{spec.id[:8]}.jsonl"
    append(chat, {"sessionId": spec.id})
    assert not Gemini.can_resume(spec)
    for number in (1, 2):
        start, middle, end = (f"2030-01-0{number}T0{hour}:00:00Z" for hour in range(3))
        tokens = {"input": 100, "cached": 60, "output": 20}
        append(chat, {"type": "gemini", "id": str(number), "timestamp": middle, "tokens": tokens})
        launch, stats = Launch(spec, number), {"input": 47, "cached": 60, "total_tokens": 130}
        append(launch.stdout, {"type": "init", "timestamp": start})
        append(launch.stdout, {"type": "result", "timestamp": end, "stats": stats})
        launch.prompt.touch()
    assert Gemini.can_resume(spec)
    assert total_of(recount(spec)) == Usage(2 * 47, 2 * 23, 2 * 60)
