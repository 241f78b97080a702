"""Each real agent CLI as a one-shot model. The billing log is the oracle."""

import json
from contextlib import ExitStack

import pytest

from tallow.budget.usage import Usage
from tallow.config.models import Settings
from tallow.models.choose import open_model
from tallow.models.contract import ModelError, Prompt
from tests.support.agent_clis import AGENTS, agent_environment, replace_environment
from tests.support.project import read_jsonl
from tests.support.provider import FakeProvider
from tests.support.sessions import total_of

USAGE = {"input": 100, "output": 20, "reasoning": 5, "cache_read": 3000}


@pytest.fixture
def serve(tmp_path, scratch_user, monkeypatch):
    """Start a provider, and make it all that the agent can reach. Claude Code is a subscriber's."""
    with ExitStack() as stack:

        def start(agent, turn):
            log, dump = tmp_path / "billing.jsonl", tmp_path / "sent.jsonl"
            provider = stack.enter_context(FakeProvider({"fallback": turn}, log, dump=dump))
            environment = agent_environment(agent, scratch_user, provider.url)
            if agent == "claude":
                environment["CLAUDE_CODE_OAUTH_TOKEN"] = environment.pop("ANTHROPIC_API_KEY")
            replace_environment(monkeypatch, environment)
            return provider

        yield start


def ask(agent, root, system, user):
    settings = Settings.model_validate({"agent": AGENTS[agent]})
    model = open_model(settings, "target", root=root, run_folder=root / "run", held_locks=())
    return model.complete("0" * 16, Prompt("attempt", system, user))


@pytest.mark.parametrize("agent", AGENTS)
def test_only_the_prompt_is_sent_the_bill_is_matched_and_no_transcript_is_left(
    agent, serve, tmp_path, scratch_user
):
    provider = serve(agent, {"text": "Done.", "usage": USAGE})
    (scratch_user / ".claude").mkdir()
    (scratch_user / ".claude/CLAUDE.md").write_text("PRIVATE")
    for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md", "note"):
        (tmp_path / name).write_text("PRIVATE")
    skill, task = "A long skill. " * 15_000, f"/clear the table in @{tmp_path / 'note'}"

    completion = ask(agent, tmp_path, (skill, "Memory."), task)

    assert completion.text == "Done."
    assert total_of(completion.requests) == Usage(**provider.total())
    # An agent's report of its own cost comes as a request with no usage.
    assert sum(bool(each.usage.raw) for each in completion.requests) == len(provider.bills()) == 1
    body = read_jsonl(provider.dump)[-1]["body"]
    sent = json.dumps(body)
    if agent == "codex":
        assert "### `exec_command`" not in sent
    else:
        assert body.get("tools") in (None, [], [{"functionDeclarations": []}])
    assert f"{skill}Memory." in sent
    assert task in sent
    assert "PRIVATE" not in sent
    assert [*scratch_user.rglob("*.jsonl"), *scratch_user.rglob("opencode.db")] == []


def test_a_refused_login_is_not_retried(serve, tmp_path):
    serve("claude", {"error": {"status": 401}})
    with pytest.raises(ModelError, match="log in") as caught:
        ask("claude", tmp_path, (), "Task.")
    assert not caught.value.retryable
