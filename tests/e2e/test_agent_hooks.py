"""The real agent CLIs, in their interactive form, under a day's budget."""

from contextlib import contextmanager

import pytest

from tests.support.provider import FakeProvider
from tests.support.terminal import INTERACTIVE, interactive_environment, terminal

REQUEST = {"usage": {"input": 900, "output": 100}}
WORK = REQUEST | {"shell": "true"}
# These bill a request for a session's title, which no log has.
WITH_TITLES = ("codex", "opencode")


def play(provider, prompt, *turns):
    """Script the conversation. Only a request that offers a shell is part of it."""
    titles = [{"system": "title generator", "turns": []}, {"last": "task title", "turns": []}]
    provider.script = {"rules": [*titles, {"turns": turns}]}


def work_billed(provider):
    return [bill for bill in provider.bills() if bill["rule"] is not None]


def problems(project):
    return [
        each for agent in project.json("hooks", "status")["agents"] for each in agent["problems"]
    ]


@contextmanager
def hooked(agent, project):
    project.tallow("hooks", "install", "--agent", agent)
    with terminal(agent, project.root, project.env) as screen:
        if agent == "codex":
            screen.wait_for("Trust all and continue")
            assert "until you trust them" in problems(project)[0]
            screen.press("Down", "Enter")
            screen.wait_for("Ask Codex")
        screen.wait_for(screen.ready_text)
        yield screen


@pytest.mark.parametrize("agent", INTERACTIVE)
def test_with_no_editor_it_is_warned_stopped_refused_and_freed(
    agent, project, tmp_path, scratch_user
):
    def say(prompt, answer):
        play(provider, prompt, REQUEST | {"text": answer, "repeat": True})
        screen.ask(prompt)

    project.configure(usage={"max_tokens_per_day": 1500, "mode": "warn"})
    with FakeProvider({}, tmp_path / "bill.jsonl", dump=tmp_path / "dump.jsonl") as provider:
        project.env = interactive_environment(agent, scratch_user, project.root, provider.url)
        with hooked(agent, project) as screen:
            play(provider, "", WORK, WORK, WORK, REQUEST | {"text": "The first is done."})
            screen.ask("Do the first")
            screen.wait_for("of 1,500")
            screen.wait_for("The first is done.")
            assert len(work_billed(provider)) == 4

            project.configure(usage={"max_tokens_per_day": 5500, "mode": "stop"})
            play(provider, "", WORK | {"repeat": True})
            screen.ask("Work for ever")
            screen.wait_for("of 5,500")
            screen.wait_until_idle()
            stopped_at = len(work_billed(provider))
            print(screen.text(), stopped_at)
            assert stopped_at in (6, 7)

            project.configure(usage={"max_tokens_per_day": 5400})
            say("Are you there", "Never seen.")
            screen.wait_for("of 5,400")
            screen.wait_until_idle()
            assert len(work_billed(provider)) == stopped_at

            project.tallow("budget", "usage.max_tokens_per_day", "20000")
            say("After the raise", "Back at work.")
            screen.wait_for("Back at work.")
            screen.wait_until_idle()
            assert problems(project) == []

            project.configure(usage={"max_tokens_per_day": 5300})
            say("Once more", "Never seen.")
            screen.wait_for("of 5,300")
            screen.wait_until_idle()
            project.tallow("hooks", "remove")
            say("After the removal", "Free again.")
            screen.wait_for("Free again.")
    print(provider.bills())
    assert len(work_billed(provider)) == stopped_at + 2
