"""Real Claude Code, sandboxed, against the scripted provider. The billing log is the oracle."""

import os
import subprocess
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from tallow.agents.contract import Order, Outcome
from tallow.budget.usage import Usage
from tallow.config.agents import Agent
from tallow.sessions.run import can_resume, recount, run_session
from tests.support.agent_clis import claude_environment, replace_environment
from tests.support.provider import FakeProvider
from tests.support.sessions import Recorder, processes_in, session_spec, total_of

USAGE = {"input": 100, "output": 20, "cache_read": 3000, "cache_write": 400}
DONE = {"text": "Done.", "usage": USAGE}


def shell(command, **members):
    return {"shell": command, "usage": USAGE, **members}


@pytest.fixture
def serve(tmp_path, scratch_user, monkeypatch):
    """Start a provider that plays these turns, and make it all that Claude Code can reach."""
    with ExitStack() as stack:

        def start(*turns, rules=()):
            script = {"rules": [*rules, {"match": "GO", "turns": list(turns)}]}
            provider = stack.enter_context(FakeProvider(script, tmp_path / "billing.jsonl"))
            replace_environment(monkeypatch, claude_environment(scratch_user, provider.url))
            return provider

        yield start


@pytest.fixture
def spec(tmp_path):
    spec = session_spec(tmp_path, Agent())
    subprocess.run(["git", "init", "-q"], cwd=spec.workdir, check=True)
    return spec


def untracked(spec):
    listing = ["git", "ls-files", "--others"]
    return subprocess.check_output(listing, cwd=spec.workdir, text=True).split()


def test_a_path_after_an_at_sign_stays_text(serve, spec):
    (spec.workdir / "note").write_text("ATTACHED")
    serve(DONE, rules=[{"match": "ATTACHED", "turns": [{"text": "I saw it."}]}])
    assert run_session(replace(spec, prompt="GO and mend @note"), Recorder()).reply == "Done."


def test_a_sandboxed_session_edits_and_runs_commands_but_cannot_write_outside(serve, spec):
    outside = spec.workdir.parent / "outside"
    write = {"file_path": str(spec.workdir / "check.sh"), "content": "echo passed > result\n"}
    unconfined = {"command": f"touch {outside}", "dangerouslyDisableSandbox": True}
    provider = serve(
        {"tool": {"name": "Write", "input": write}, "usage": USAGE},
        shell('eval "sh $(ls *.sh)"'),
        shell(f"touch {outside}"),
        {"tool": {"name": "Bash", "input": unconfined}},
        {"tool": {"name": "Write", "input": {"file_path": str(outside), "content": "x"}}},
        DONE,
    )
    recorder = Recorder()
    result = run_session(spec, recorder)
    assert (result.outcome, result.reply) == (Outcome.COMPLETED, "Done.")
    assert (spec.workdir / "result").read_text() == "passed\n"
    assert not outside.exists()
    assert untracked(spec) == ["check.sh", "result"]
    assert recorder.total == Usage(**provider.total())


def test_without_the_sandbox_the_shell_is_unconfined_and_model_and_args_apply(serve, spec):
    provider = serve(
        rules=[{"system": "BE-BRIEF", "turns": [shell("echo $TALLOW_STORY > ../outside"), DONE]}]
    )
    args = ("--append-system-prompt", "BE-BRIEF")
    agent = Agent(sandbox=False, model="claude-sonnet-4-6", command=("env", "claude"), args=args)
    run_session(replace(spec, agent=agent, environment={"TALLOW_STORY": "T1"}), Recorder())
    assert (spec.workdir.parent / "outside").read_text() == "T1\n"
    assert {bill["model"] for bill in provider.bills()} == {"claude-sonnet-4-6"}


def test_a_nested_launch_with_an_odd_folder_and_a_long_prompt_is_resumable(
    serve, tmp_path, monkeypatch
):
    provider = serve(DONE, {"text": "Again.", "usage": USAGE})
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "config [1]"))
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.setenv("CLAUDE_CODE_CHILD_SESSION", "1")
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "cli")
    workdir = tmp_path / "прое кт.v2_[x]" / ("long" * 50)
    spec = session_spec(tmp_path, Agent(), workdir=workdir, prompt="GO " + "word " * 40_000)
    recorder = Recorder()
    assert not can_resume(spec)
    assert run_session(spec, recorder).reply == "Done."
    assert can_resume(spec)
    assert run_session(replace(spec, resume=True, prompt="More."), recorder).reply == "Again."
    assert recorder.total == total_of(recount(spec)) == Usage(**provider.total())


def test_the_input_side_of_a_broken_stream_is_counted_in_a_subagent_too(serve, spec):
    task = {"description": "Look", "prompt": "SUBTASK"}
    broken = {**DONE, "cut": 1, "pace": 0.3}
    provider = serve(
        {"tool": {"name": "Agent", "input": task}, "usage": USAGE},
        broken,
        rules=[{"match": "SUBTASK", "turns": [broken]}],
    )
    recorder = Recorder()
    assert run_session(spec, recorder).outcome is Outcome.COMPLETED
    assert [bill["delivered"] for bill in provider.bills()].count(False) == 2
    billed = Usage(**provider.total())
    # Of a broken reply's output, only the first token was ever reported.
    expected = replace(billed, output=billed.output - 2 * (USAGE["output"] - 1))
    assert recorder.total == total_of(recount(spec)) == expected


def test_a_background_subagent_is_waited_for_and_counted(serve, spec, monkeypatch):
    task = {"description": "Look", "prompt": "SUBTASK", "run_in_background": True}
    provider = serve(
        {"tool": {"name": "Agent", "input": task}, "usage": USAGE},
        {**DONE, "repeat": True},
        rules=[{"match": "SUBTASK", "turns": [shell("sleep 2; touch late"), DONE]}],
    )
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "0")
    recorder = Recorder()
    assert run_session(spec, recorder).outcome is Outcome.COMPLETED
    assert untracked(spec) == ["late"]
    assert recorder.total == Usage(**provider.total())


def test_a_server_left_running_in_the_background_does_not_hold_the_session(serve, spec):
    server = {"command": "sleep 600", "run_in_background": True}
    serve({"tool": {"name": "Bash", "input": server}}, {**DONE, "repeat": True})
    assert run_session(replace(spec, timeout_seconds=60), Recorder()).outcome is Outcome.COMPLETED
    assert processes_in(spec.workdir) == []
    assert untracked(spec) == []


def test_a_stop_at_the_first_sighting_of_a_slow_reply_loses_nothing(serve, spec):
    provider = serve(shell("sleep 600", pace=0.3))
    recorder = Recorder(Order.STOP)
    assert run_session(spec, recorder).outcome is Outcome.STOPPED
    assert recorder.total == Usage(**provider.total())
    for transcript in Path.home().glob(".claude/projects/*/*.jsonl"):
        transcript.unlink()
    assert total_of(recount(spec)) == Usage(**provider.total())


def test_a_stop_during_a_command_leaves_none_of_the_sandboxs_files_in_the_project(serve, spec):
    serve(shell("touch started; trap '' TERM; sleep 600"))
    recorder = Recorder(Order.STOP, when=lambda _: (spec.workdir / "started").exists())
    assert run_session(spec, recorder).outcome is Outcome.STOPPED
    assert processes_in(spec.workdir) == []
    assert untracked(spec) == ["started"]


def test_the_sandboxs_files_are_removed_after_a_crash_and_the_users_are_kept(serve, spec):
    serve(shell("touch started .new; sleep 600"))
    (spec.workdir / ".keep").touch(0o444)
    os.utime(spec.workdir / ".keep", (0, 0))

    def crash_once_started(_):
        if (spec.workdir / "started").exists():
            for child in set(psutil.Process().children(True)) & set(processes_in(spec.workdir)):
                with suppress(psutil.NoSuchProcess):
                    if child.name().startswith("claude"):
                        child.kill()

    assert run_session(spec, Recorder(when=crash_once_started)).outcome is Outcome.FAILED
    assert untracked(spec) == [".keep", ".new", "started"]
    assert not (spec.workdir / ".git/config.lock").exists()


def test_a_looping_agent_that_is_asked_to_wrap_up_completes(serve, spec):
    wrapped = {"text": "Wrapped up.", "repeat": True, "usage": USAGE}
    serve(shell("sleep 0.3", repeat=True), rules=[{"last": "token budget", "turns": [wrapped]}])
    result = run_session(replace(spec, grace_seconds=60), Recorder(Order.WRAP_UP))
    assert (result.outcome, result.reply) == (Outcome.COMPLETED, "Wrapped up.")


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ({"status": 401}, "ANTHROPIC_API_KEY"),
        ({"status": 400, "message": "Your credit balance is too low"}, "balance is too low"),
        ({"status": 404, "type": "not_found_error"}, "model"),
        ({"status": 429, "headers": {"retry-after": "3600"}}, "429"),
        ({"status": 500}, "500"),
    ],
)
def test_a_provider_that_will_not_serve_makes_the_agent_unavailable(serve, spec, error, cause):
    provider = serve({"error": error})
    recorder = Recorder()
    result = run_session(spec, recorder)
    assert result.outcome is Outcome.UNAVAILABLE
    assert cause in result.cause
    assert provider.attempts.total() <= 6
    assert recorder.requests == []


def test_a_subscriptions_usage_limit_says_when_it_lifts(serve, spec, monkeypatch):
    resets_at = int(time.time()) + 3600
    headers = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": resets_at,
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    }
    serve({"error": {"status": 429, "headers": headers}})
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "dummy")
    result = run_session(spec, Recorder())
    assert (result.outcome, result.resets_at) == (Outcome.UNAVAILABLE, resets_at)
    assert time.strftime("resets at %Y-%m-%d %H:%M", time.localtime(resets_at)) in result.cause


def test_no_login_is_unavailable(serve, spec, monkeypatch):
    serve(DONE)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    result = run_session(spec, Recorder())
    assert result.outcome is Outcome.UNAVAILABLE
    assert "logged in" in result.cause


@pytest.mark.parametrize(
    ("args", "outcome", "cause"),
    [
        (("--no-such-flag",), Outcome.UNAVAILABLE, "--no-such-flag"),
        (("--max-turns", "1"), Outcome.FAILED, "turns"),
    ],
)
def test_claude_codes_own_complaint_is_the_cause(serve, spec, args, outcome, cause):
    serve(shell("true", repeat=True))
    result = run_session(replace(spec, agent=Agent(args=args)), Recorder())
    assert result.outcome is outcome
    assert cause in result.cause
