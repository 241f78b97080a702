"""The real agent CLIs, in their interactive form, under a day's budget with no editor open."""

import json
import subprocess
import sys

import pytest

from tests.support.provider import FakeProvider
from tests.support.terminal import (
    INTERACTIVE,
    WORK,
    answer,
    interactive_environment,
    play,
    terminal,
    work_billed,
)


@pytest.fixture
def provider(tmp_path):
    with FakeProvider({}, tmp_path / "bill.jsonl") as provider:
        yield provider


@pytest.mark.parametrize("agent", INTERACTIVE)
def test_it_is_warned_stopped_refused_and_freed(agent, project, provider, tmp_path, scratch_user):
    # Without this link, Tallow is as good as uninstalled.
    (installation := tmp_path / "Tallow's place").symlink_to(sys.prefix)

    def hooks(action):
        argv = [installation / "bin/python", "-m", "tallow", "hooks", action, "--agent", agent]
        printed = subprocess.check_output([*argv, "--json"], cwd=project.root, env=project.env)
        return json.loads(printed)["agents"][0]

    def is_refused(prompt, cap):
        project.configure(usage={"max_tokens_per_day": cap})
        before = len(provider.bills())
        screen.ask(prompt, until=f"of {cap:,}")
        return len(provider.bills()) == before

    def is_answered(prompt):
        before = len(work_billed(provider))
        play(provider, answer(prompt.upper()) | {"repeat": True})
        screen.ask(prompt, until=prompt.upper())
        return len(work_billed(provider)) == before + 1

    project.env = interactive_environment(agent, scratch_user, project.root, provider.url)
    project.configure(usage={"max_tokens_per_day": 1500, "mode": "warn"})
    assert bool(hooks("install")["problems"]) == (agent == "codex")
    with terminal(agent, project.root, project.env) as screen:
        play(provider, WORK, WORK, WORK, answer("The first is done."))
        screen.ask("Do the first", until="of 1,500")
        screen.wait_for("The first is done.")
        assert len(work_billed(provider)) == 4

        # OpenCode would take an error that has 500 in it for the provider's, and try again.
        project.configure(usage={"max_tokens_per_day": 5500, "mode": "stop"})
        play(provider, WORK | {"repeat": True})
        screen.ask("Work for ever", until="of 5,500")
        # The sixth passes the cap. An agent that is slow to log it makes one more.
        assert len(work_billed(provider)) in (6, 7)
        assert is_refused("Are you there", 5400)
        if agent == "claude":
            assert is_refused("/compact now", 5300)

        project.tallow("budget", "usage.max_tokens_per_day", "20000")
        assert is_answered("After the raise")
        assert hooks("status")["problems"] == []

        assert is_refused("Once more", 5200)
        installation.unlink()
        assert is_answered("Without Tallow")
        screen.wait_for("hook failed")
        installation.symlink_to(sys.prefix)

        assert is_refused("And again", 5100)
        hooks("remove")
        assert is_answered("After the removal")


def test_codex_without_its_daemon_is_told_and_then_refused(project, provider, scratch_user):
    project.env = interactive_environment("codex", scratch_user, project.root, provider.url)
    project.configure(usage={"max_tokens_per_day": 500, "mode": "stop"})
    project.tallow("hooks", "install", "--agent", "codex")
    play(provider, WORK, WORK, answer("It went on."))
    with terminal("codex", project.root, project.env, "--no-daemon") as screen:
        screen.ask("Do the work", until="It went on.")
        assert screen.shows("Tallow cannot end this turn")
        screen.ask("Are you there", until="Hook stopped")
    assert len(work_billed(provider)) == 3
