"""The logs of real agent CLIs, started by hand, against the provider's bill."""

import os
import re
import subprocess
import time

import pytest
from playwright.sync_api import expect

from tests.support.agent_clis import AGENTS, BY_HAND, agent_environment, by_hand
from tests.support.project import COUNTERS, TALLOW, wait_for
from tests.support.provider import FakeProvider
from tests.support.vscode import vscode

USAGE = {"input": 1000, "output": 200, "reasoning": 30, "cache_read": 4000}


def environment(agent, home, provider):
    data = {"TALLOW_DATA_DIR": os.environ["TALLOW_DATA_DIR"]}
    return agent_environment(agent, home, provider.url) | data


@pytest.mark.parametrize("agent", AGENTS)
def test_usage_equals_the_bill_with_a_resume_and_a_fork(agent, project, tmp_path, scratch_user):
    script = {"fallback": {"text": "Hi.", "usage": USAGE}}
    _, *sequels = BY_HAND[agent]
    with FakeProvider(script, tmp_path / "bill.jsonl") as provider:
        project.env = environment(agent, scratch_user, provider)
        by_hand(agent, "Hello", project.root, project.env)
        [first] = project.json("usage", "--by", "session")["sessions"]
        for sequel in sequels:
            by_hand(agent, "Hello", project.root, project.env, sequel.format(first["session"]))
    report = project.json("usage", "--by", "session")
    assert {counter: report["usage"][counter] for counter in COUNTERS} == provider.total()
    assert report["requests"] == len(provider.bills()) > len(sequels)
    assert len(report["sessions"]) == len(sequels)
    assert (report["skipped_lines"], report["unreadable_logs"]) == (0, {})


def test_claude_code_by_hand_moves_the_status_bar_and_warns_once(project, tmp_path, scratch_user):
    project.configure(limits={"max_tokens_per_session": 2000})
    script = {"fallback": {"text": "Hi.", "usage": USAGE}}
    settings = {"tallow.serverPath": TALLOW}
    with FakeProvider(script, tmp_path / "bill.jsonl") as provider:
        env = environment("claude", scratch_user, provider)
        with vscode(project.root, tmp_path / "vscode", settings=settings, env=env) as editor:
            expect(editor.status).to_contain_text("Tallow")
            for number, shown in enumerate(["1.6k", "3.2k", "4.8k"]):
                argv = ["claude", "-p", "Hello", *["--continue"][:number]]
                with subprocess.Popen(argv, cwd=project.root, env=env, stdin=subprocess.DEVNULL):
                    wait_for(lambda s=shown: f"claude {s} / 2k" in editor.status.inner_text(), 120)
                    delay = time.time() - provider.bills()[-1]["ts"]
                print(f"From the reply to the status bar: {delay:.2f} s")
            expect(editor.status).to_have_class(re.compile("warning-kind"))
            expect(editor.notifications()).to_contain_text(["3,200 of 2,000"])
            expect(editor.notifications()).to_have_count(1)
