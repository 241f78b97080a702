"""A run's report as a page, in real VS Code."""

from playwright.sync_api import expect

from tests.support.project import TALLOW, TWO_STORIES
from tests.support.vscode import vscode

WORDS = "Done. <img src=x> **b** [x](command:a) https://evil.example evil.com/x"


def test_the_report_opens_from_the_notification_the_row_the_menu_and_the_palette(
    project, tmp_path, scratch_user
):
    project.commit({"tasks.md": TWO_STORIES, "test_a.py": "def test_a():\n    assert False\n"})
    project.script(
        {"T002:develop": [[{"spend": 900, "say": "I found nothing to do."}]]},
        develop=[[{"spend": 700, "shell": "rm test_a.py", "say": WORDS}]],
        repair=[[{"spend": 200}]],
    )
    project.tallow("run", expect=4)
    env = {"TALLOW_DATA_DIR": str(scratch_user / "data"), "HOME": str(scratch_user)}
    settings = {"tallow.serverPath": TALLOW}

    with vscode(project.root, tmp_path / "vscode", settings=settings, env=env) as editor:
        page = editor.page
        report = page.frame_locator("iframe.webview").frame_locator("#active-frame")
        tab = page.locator(".tab", has_text="run-report.md")

        def expect_it_and_close_it():
            expect(tab).to_have_count(1)
            editor.command("View: Close All Editors")
            expect(tab).to_have_count(0)

        expect(editor.status).to_contain_text("1 deferred")
        finished = editor.notifications().filter(has_text="1 done, 1 deferred")
        finished.get_by_role("button", name="Show report").click()
        parts = ["Needs you", "To check", "Committed", "Stories", "Each story"]
        expect(report.locator("h2")).to_have_text(parts)
        expect(report.locator("blockquote").first).to_have_text(WORDS)
        expect(report.locator("a[href], img, strong")).to_have_count(0)
        page.locator(".activitybar").get_by_role("tab", name="Tallow").click()
        row = page.locator(".sidebar .monaco-list-row", has_text="1 deferred")
        row.hover()
        editor.photograph(tmp_path, "report")
        expect_it_and_close_it()

        row.hover()
        row.get_by_label("Show Report").click()
        expect_it_and_close_it()
        editor.status.click()
        editor.pick("Show report")
        expect_it_and_close_it()
        editor.command("Tallow: Show Report")
        expect(report.locator("li").nth(1)).to_contain_text("1 test deleted from test_a.py")
