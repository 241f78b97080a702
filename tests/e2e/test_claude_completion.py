"""Real Claude Code as a one-shot model. The billing log is the oracle."""

import json
import os
from contextlib import ExitStack

import pytest

from tallow.budget.usage import Usage
from tallow.config.models import Settings
from tallow.models.choose import open_model
from tallow.models.contract import ModelError, Prompt
from tests.support.agent_clis import claude_environment
from tests.support.project import read_jsonl
from tests.support.provider import FakeProvider
from tests.support.sessions import total_of

USAGE = {"input": 100, "output": 20, "cache_read": 3000, "cache_write": 400}


@pytest.fixture
def serve(tmp_path, scratch_user, monkeypatch):
    """Start a provider, and make it all that a subscriber's Claude Code can reach."""
    with ExitStack() as stack:

        def start(turn):
            log, dump = tmp_path / "billing.jsonl", tmp_path / "sent.jsonl"
            provider = stack.enter_context(FakeProvider({"fallback": turn}, log, dump=dump))
            for name in os.environ.keys() - {"PYTEST_CURRENT_TEST"}:
                monkeypatch.delenv(name)
            for name, value in claude_environment(scratch_user, provider.url).items():
                monkeypatch.setenv(
                    name.replace("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"), value
                )
            return provider

        yield start


def ask(root, system, user):
    model = open_model(Settings(), "target", root=root, run_folder=root / "run", held_locks=())
    return model.complete("0" * 16, Prompt("attempt", system, user))


def test_only_the_prompt_is_sent_the_bill_is_matched_and_no_transcript_is_left(
    serve, tmp_path, scratch_user
):
    provider = serve({"text": "Done.", "usage": USAGE})
    (scratch_user / ".claude").mkdir()
    for path in (tmp_path / "CLAUDE.md", scratch_user / ".claude/CLAUDE.md", tmp_path / "note"):
        path.write_text("PRIVATE")
    skill, task = "A long skill. " * 15_000, f"/clear the table in @{tmp_path / 'note'}"

    completion = ask(tmp_path, (skill, "Memory."), task)

    assert completion.text == "Done."
    assert total_of(completion.requests) == Usage(**provider.total())
    assert len(completion.requests) == len(provider.bills()) == 1
    body = read_jsonl(provider.dump)[-1]["body"]
    assert not body.get("tools")
    assert f"{skill}Memory." in json.dumps(body["system"])
    assert task in json.dumps(body["messages"])
    assert "PRIVATE" not in json.dumps(body)
    assert list(scratch_user.rglob("*.jsonl")) == []


def test_a_refused_login_is_not_retried(serve, tmp_path):
    serve({"error": {"status": 401}})
    with pytest.raises(ModelError, match="log in") as caught:
        ask(tmp_path, (), "Task.")
    assert not caught.value.retryable
