"""What counts as a repeat, or as a refusal. tests/e2e has both from the real programs."""

import pytest

from tallow.agents.claude.activity import ClaudeCalls
from tallow.agents.command.activity import CommandCalls
from tallow.agents.contract import Outcome
from tallow.agents.troubles import Repeats, provider_trouble
from tallow.config.agents import Agent
from tallow.sessions.run import run_session
from tests.support.logs import append
from tests.support.sessions import Recorder, session_spec


@pytest.mark.parametrize(
    ("calls", "most", "is_ended"),
    [
        ("!test !test !test", 3, True),
        ("edit !test !test !test", 3, True),
        ("!test !test", 3, False),
        ("!test !test !test", 0, False),
        ("test test test", 3, False),
        ("!test edit !test edit !test", 3, False),
        ("!test !lint !test !lint !test", 3, False),
        ("!test !test test !test", 3, False),
    ],
)
def test_only_the_same_failure_in_a_row_is_a_repeat(tmp_path, calls, most, is_ended):
    repeats = Repeats(session_spec(tmp_path, Agent(), max_repeated_failures=most), CommandCalls)
    endings = []
    for call in calls.split():
        append(tmp_path / "log", {"tool_call": {"action": call.strip("!"), "failed": "!" in call}})
        endings.append(repeats.ending([tmp_path / "log"]) is not None)
    assert endings == [False] * (len(endings) - 1) + [is_ended]


@pytest.mark.parametrize(("subagents", "is_ended"), [("abc", False), ("ababa", True)])
def test_each_subagent_is_counted_apart_however_it_words_the_call(tmp_path, subagents, is_ended):
    for number, subagent in enumerate(subagents):
        given = {"command": "make", "description": f"Try {number}"}
        for block in (
            {"type": "tool_use", "id": str(number), "name": "Bash", "input": given},
            {"type": "tool_result", "tool_use_id": str(number), "is_error": True},
        ):
            append(
                tmp_path / "log", {"message": {"content": [block]}, "parent_tool_use_id": subagent}
            )
    repeats = Repeats(session_spec(tmp_path, Agent(), max_repeated_failures=3), ClaudeCalls)
    assert (repeats.ending([tmp_path / "log"]) is not None) == is_ended


def test_a_commands_reports_are_not_its_reply_but_other_json_is(tmp_path):
    lines = ['{"tool_call": {"action": "ls", "failed": false}}', '{"tool_call": "ls"}']
    agent = Agent(name="command", command=("printf", "%s\\n", *lines))
    assert run_session(session_spec(tmp_path, agent), Recorder()).reply == lines[1]


@pytest.mark.parametrize(
    ("said", "outcome", "at_limit"),
    [
        ("Invalid prompt: your prompt was flagged", Outcome.REFUSED, False),
        ("This request has been flagged for possible cybersecurity risk.", Outcome.REFUSED, False),
        ("400 Output blocked by content filtering policy", Outcome.REFUSED, False),
        ("403: this account is suspended under our usage policies", Outcome.UNAVAILABLE, False),
        ("401 Unauthorized", Outcome.UNAVAILABLE, False),
        ("Quota exceeded. Check your plan and billing details.", Outcome.UNAVAILABLE, True),
        ("Quota exceeded. Please retry in 20s", Outcome.UNAVAILABLE, False),
    ],
)
def test_a_providers_words_tell_a_refusal_from_a_limit(said, outcome, at_limit):
    result = provider_trouble("Codex", said, "Check the key.")
    assert (result.outcome, result.at_limit) == (outcome, at_limit)
    assert said in result.cause
