"""The extension in VS Code 1.99, on which Cursor and Windsurf have been built."""

import os
import re

from playwright.sync_api import expect

from tests.e2e.test_vscode_first_minutes import python_alone
from tests.support.vscode import WHEELHOUSE, vscode

WARNING = "story token budget exceeded: T001"


def test_it_installs_warns_and_draws_in_an_old_version(
    project, tmp_path, scratch_user, monkeypatch
):
    assert os.environ.get("OLD_CODE_SERVER"), "Set OLD_CODE_SERVER to code-server 4.99."
    monkeypatch.setenv("CODE_SERVER", os.environ["OLD_CODE_SERVER"])
    project.commit({"tasks.md": "- [ ] T001 Search by title\n"})
    project.configure(limits={"max_tokens_per_story": 1000})
    project.script(develop=[[{"spend": 1500, "wait_for": "never"}]])
    env = {
        "TALLOW_DATA_DIR": str(scratch_user / "data"),
        "HOME": str(scratch_user),
        "PATH": python_alone(tmp_path),
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": WHEELHOUSE.as_uri(),
    }

    with vscode(project.root, tmp_path / "vscode", env=env) as editor:
        page = editor.page
        expect(editor.status).to_have_text("Tallow", timeout=300_000)
        editor.open("tasks.md")
        page.locator(".activitybar").get_by_role("tab", name="Tallow").click()
        page.locator(".welcome-view").get_by_role("button", name="Run Stories").click()
        expect(editor.status).to_contain_text("T001 1.5k / 1k")
        expect(editor.status).to_have_class(re.compile("warning-kind"))
        expect(page.locator(".sidebar .monaco-list-row", has_text="T001: Search")).to_be_visible()
        expect(editor.lens("Stop")).to_be_visible()
        problems = editor.problems()
        expect(problems).to_contain_text([WARNING])
        warning = editor.notifications()
        expect(warning).to_contain_text([WARNING])
        editor.photograph(tmp_path, "1-warning")

        warning.get_by_role("button", name="Raise cap to 3k").click()
        expect(editor.status).to_contain_text("1.5k / 3k")
        expect(problems).to_have_count(0)

        editor.command("Tallow: Show Spend")
        charts = page.frame_locator("iframe.webview").frame_locator("#active-frame")
        bars = charts.locator("#stories canvas")
        expect(bars).to_have_attribute("aria-label", re.compile("Search by title: 1,500 weighted"))
        editor.photograph(tmp_path, "2-spend")
