from datetime import UTC, datetime, timedelta

import psutil

from tests.support.lsp_client import lsp_session
from tests.support.own_logs import spend


def watchers(root):
    found = psutil.Process().children(recursive=True)
    return [each for each in found if each.as_dict(["cmdline"])["cmdline"][-1:] == [str(root)]]


async def test_a_session_shows_live_and_warns_once_in_one_window(project):
    project.configure(limits={"max_tokens_per_session": 1000})
    earlier = (datetime.now(UTC) - timedelta(minutes=1)).isoformat()
    spend(project.root, "old", 5000, session="old", at=earlier)
    async with lsp_session(project.root) as one, lsp_session(project.root) as two:
        for number, shown in enumerate(["600", "1.2k", "1.8k"]):
            spend(project.root, str(number), 600)
            for editor in (one, two):
                await editor.until(lambda e=editor, s=shown: f"claude {s} / 1k" in e.status.text)
    [warning] = one.messages + two.messages
    assert "your claude session mine: 1,200 of 1,000" in warning.text
    assert not (project.root / ".git/tallow-project-id").exists()


async def test_the_cap_can_be_silenced_and_watching_turned_off(project):
    project.configure(limits={"max_tokens_per_session": 10, "session_budget_mode": "off"})
    async with lsp_session(project.root) as editor:
        spend(project.root, "a", 600)
        await editor.until(lambda: editor.status.text == "Tallow: your claude 600 weighted")
        assert watchers(project.root)
        project.configure(usage={"watch": False})
        await editor.until(lambda: editor.status.text == "Tallow")
        assert not watchers(project.root)
    assert editor.messages == []
