"""Repeats and refusals, as each real agent CLI reports them."""

from contextlib import ExitStack

import pytest

from tallow.agents.contract import Outcome
from tallow.budget.usage import Usage
from tallow.config.agents import Agent
from tallow.sessions.run import run_session
from tests.support.agent_clis import AGENTS, agent_environment, replace_environment
from tests.support.provider import FakeProvider
from tests.support.sessions import Recorder, session_spec

USAGE = {"input": 10, "output": 5}
FAILING_TEST = {"shell": "echo broken; exit 3"}


@pytest.fixture
def play(agent, tmp_path, scratch_user, monkeypatch):
    with ExitStack() as stack:

        def run(*turns):
            script = {"rules": [{"match": "GO", "turns": [{"usage": USAGE} | t for t in turns]}]}
            provider = stack.enter_context(FakeProvider(script, tmp_path / "billing.jsonl"))
            replace_environment(monkeypatch, agent_environment(agent, scratch_user, provider.url))
            spec = session_spec(tmp_path, Agent(**AGENTS[agent]), max_repeated_failures=2)
            recorder = Recorder()
            return run_session(spec, recorder), recorder.total, provider

        yield run


def patch(lines):
    script = f"text(await tools.apply_patch('*** Begin Patch\\n{lines}\\n*** End Patch'))"
    return {"tool": {"name": "exec", "input": script}}


@pytest.mark.parametrize("agent", AGENTS)
def test_a_repeated_failure_ends_the_session_and_an_edit_between_does_not(agent, play):
    edit = patch("*** Add File: new\\n+a") if agent == "codex" else {"shell": "touch new"}
    turns = [FAILING_TEST, edit, FAILING_TEST | {"delay": 0.5}, {"shell": "touch 2"}]
    turns += [FAILING_TEST, FAILING_TEST]
    result, counted, provider = play(*turns, {"text": "Too late.", "delay": 100})
    assert result.outcome is Outcome.FAILED
    assert result.cause.endswith("in a row: echo broken; exit 3")
    assert len(provider.bills()) == len(turns)
    assert counted == Usage(**provider.total())


@pytest.mark.parametrize("agent", ["codex"])
def test_a_patch_that_never_applies_is_a_repeat_too(play):
    bad = patch("*** Update File: missing\\n@@\\n-a\\n+b")
    result, _, _ = play(bad, bad, {"text": "Too late.", "delay": 100})
    assert result.outcome is Outcome.FAILED
    assert "Update File: missing" in result.cause


@pytest.mark.parametrize("agent", AGENTS)
def test_a_safety_refusal_is_refused_and_not_unavailable(agent, play):
    result, counted, provider = play({"refuse": True, "repeat": True})
    assert result.outcome is Outcome.REFUSED
    assert "refused on grounds of safety" in result.cause
    # Codex reports nothing of a reply that was filtered.
    assert counted == (Usage() if agent == "codex" else Usage(**provider.total()))
