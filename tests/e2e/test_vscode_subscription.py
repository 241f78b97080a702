"""A subscription's week, and a run that pauses at its share, in real VS Code."""

import re

from playwright.sync_api import expect

from tests.support.project import TALLOW
from tests.support.subscribed_agent import claude, week
from tests.support.vscode import vscode


def test_the_week_shows_and_a_button_goes_past_its_cap(project, tmp_path, scratch_user):
    agent = claude(project, [week(65)] * 50, [week(66)])
    project.configure(agent=agent, limits={"max_percent_of_week": 60})
    project.tallow("run", expect=3)
    env = {"TALLOW_DATA_DIR": str(scratch_user / "data"), "HOME": str(scratch_user)}
    settings = {"tallow.serverPath": TALLOW}

    with vscode(project.root, tmp_path / "vscode", settings=settings, env=env) as editor:
        page = editor.page
        expect(editor.status).to_contain_text("claude week 65%")
        editor.open("tallow.toml")
        expect(page.locator(".squiggly-warning")).to_have_count(1)
        editor.status.hover()
        expect(page.locator(".monaco-hover", has_text="week 65% used, resets")).to_be_visible()
        editor.photograph(tmp_path, "1-paused")
        page.mouse.move(0, 0)
        toasts = page.locator(".notifications-toasts")
        toasts.get_by_role("button", name="Resume with a cap of 80%").click()
        expect(editor.status).to_contain_text(re.compile("finished.*claude week 66%"))
