"""Tallow's status line in real Claude Code, below one that the user already had."""

import json

from tests.support.provider import FakeProvider
from tests.support.terminal import (
    WORK,
    answer,
    interactive_environment,
    play,
    terminal,
    work_billed,
)


def test_it_shows_the_bill_below_the_users_own_line(project, tmp_path, scratch_user):
    with FakeProvider({}, tmp_path / "bill.jsonl") as provider:
        project.env = interactive_environment("claude", scratch_user, project.root, provider.url)
        path = scratch_user / ".claude/settings.json"
        settings = json.loads(path.read_text()) if path.exists() else {}
        mine = {"type": "command", "command": "grep -q session_id && echo my own line"}
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(settings | {"statusLine": mine}))
        project.configure(usage={"max_tokens_per_day": 50_000})
        project.tallow("hooks", "install", "--agent", "claude", "--statusline")
        play(provider, WORK, WORK, answer("All done."))
        with terminal("claude", project.root, project.env) as screen:
            screen.ask("Do the work", until="All done.")
            screen.wait_for("today 3k / 50k")
            screen.wait_for("session 3k $")
            screen.wait_for("my own line")
        # Claude Code logs nothing of its request for a title.
        assert sum(bill["input"] + bill["output"] for bill in work_billed(provider)) == 3000
