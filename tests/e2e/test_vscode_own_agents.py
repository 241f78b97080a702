"""Interactive sessions of the real agent CLIs, as one window of real VS Code shows them."""

import re

from playwright.sync_api import expect

from tests.support.project import COUNTERS, TALLOW
from tests.support.provider import FakeProvider
from tests.support.terminal import (
    INTERACTIVE,
    WORK,
    interactive_environment,
    play,
    terminal,
    work_billed,
)
from tests.support.vscode import vscode

# Each of these bills one request for the session's title, which it writes in no log.
WITH_TITLES = ("claude", "codex", "opencode")


def test_each_shows_live_until_it_is_stopped_and_equals_the_bill(project, tmp_path, scratch_user):
    with FakeProvider({}, tmp_path / "bill.jsonl") as provider:
        project.env = {}
        for agent in INTERACTIVE:
            project.env |= interactive_environment(agent, scratch_user, project.root, provider.url)
        project.tallow("hooks", "install")
        options = {"settings": {"tallow.serverPath": TALLOW}, "env": project.env}
        with vscode(project.root, tmp_path / "vscode", **options) as editor:
            expect(editor.status).to_contain_text("Tallow")
            for agent in INTERACTIVE:
                earlier, titles = len(work_billed(provider)), unlogged(provider)
                cap = earlier * 1000 + 2500
                project.configure(usage={"max_tokens_per_day": cap, "mode": "stop"})
                # The turn waits in its second command until the editor has shown it. OpenCode
                # logs a request only when its command ends.
                gate = f"until [ -e {agent}.seen ]; do sleep 0.1; done"
                play(provider, WORK, WORK | {"shell": gate}, WORK | {"repeat": True})
                with terminal(agent, project.root, project.env) as screen:
                    screen.send("Work for ever")
                    expect(editor.status).to_contain_text(re.compile(f"your {agent} [12]k "))
                    project.write(f"{agent}.seen", "")
                    screen.wait_for(f"of {cap:,}")
                    requests = len(work_billed(provider)) - earlier
                    assert requests in (3, 4)
                    expect(editor.status).to_contain_text(f"your {agent} {requests}k ")
                assert unlogged(provider) - titles == (agent in WITH_TITLES)
            editor.status.hover()
            tooltip = editor.page.locator(".monaco-hover", has_text="in your claude session")
            expect(tooltip).to_contain_text("in your opencode session")
            editor.photograph(tmp_path, "four-agents")
    usage, bills = project.json("usage")["usage"], work_billed(provider)
    assert all(usage[counter] == sum(bill[counter] for bill in bills) for counter in COUNTERS)


def unlogged(provider):
    return len(provider.bills()) - len(work_billed(provider))
