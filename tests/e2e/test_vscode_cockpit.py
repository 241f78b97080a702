"""The Tallow view, its menu, logs, diffs and charts, in real VS Code."""

import re

from playwright.sync_api import expect

from tallow.store.database import Store
from tests.support.busy_project import seed_weeks
from tests.support.past import Past
from tests.support.project import TALLOW
from tests.support.vscode import vscode

TITLE = "$(bug) <img src=x> **b** [x](command:a)"
QUESTION = "Is $(bug) <b>bold</b> or [x](command:a)?"
MARKUP = "a[href], a[data-href], b, img, strong, .codicon-bug"


def test_from_a_question_to_the_commit_with_a_title_that_stays_text(
    project, tmp_path, scratch_user
):
    project.commit({"tasks.md": f"- [ ] T001 {TITLE}\n"})
    work = [
        {"shell": "echo 'the work' > work.txt", "spend": 700, "say": "Wrote it."},
        {"wait_for": "more", "say": "Checked it."},
        {"wait_for": "end"},
    ]
    project.script(develop=[[{"spend": 500, "say": f"BLOCKED: {QUESTION}"}], work])
    env = {"TALLOW_DATA_DIR": str(scratch_user / "data"), "HOME": str(scratch_user)}
    settings = {"tallow.serverPath": TALLOW}

    with vscode(project.root, tmp_path / "vscode", settings=settings, env=env) as editor:
        page, box = editor.page, editor.page.locator(".quick-input-widget")
        charts = page.frame_locator("iframe.webview").frame_locator("#active-frame")

        def row(text):
            return page.locator(".sidebar .monaco-list-row", has_text=text)

        def expect_plain(locator, text):
            expect(locator).to_contain_text(text)
            expect(locator.locator(MARKUP)).to_have_count(0)

        expect(editor.status).to_have_text("Tallow")
        page.locator(".activitybar").get_by_role("tab", name="Tallow").click()
        editor.command("Tallow: Show Spend")
        expect(charts.locator("#no-charts")).to_contain_text("No run, and no session")
        editor.photograph(tmp_path, "1-empty")

        page.locator(".welcome-view").get_by_role("button", name="Run Stories").click()
        expect_plain(row("T001 asks").locator(".monaco-icon-label"), QUESTION)
        expect(row("paused · 500")).to_be_visible()
        expect_plain(row("T001: ").locator(".monaco-icon-label-container"), TITLE)
        row("T001: ").locator(".label-name").hover(position={"x": 5, "y": 5})
        expect_plain(page.locator(".monaco-hover .hover-contents", has_text="escalated"), TITLE)
        bars = charts.locator("#stories canvas")
        expect(bars).to_have_attribute(
            "aria-label", re.compile(re.escape(f"{TITLE}: 500 weighted"))
        )
        expect(charts.locator(MARKUP)).to_have_count(0)

        editor.status.click()
        expect_plain(box.locator(".label-description", has_text="asks").first, QUESTION)
        editor.photograph(tmp_path, "2-menu")
        editor.pick("Answer")
        expect_plain(box.locator(".quick-input-message"), QUESTION.replace("](", "] ("))
        editor.photograph(tmp_path, "3-answer")
        box.locator(".quick-input-box input").fill("Neither")
        page.keyboard.press("Enter")
        expect(charts.locator("#figures")).to_contain_text("1.2k")
        expect(row("Waiting for you")).to_have_count(0)
        assert "Their answer: Neither" in project.launches()[1]["prompt"]

        editor.status.click()
        expect_plain(box.locator(".label-description", has_text="T001").first, TITLE)
        editor.pick("Show session")
        expect(editor.line("Wrote it.")).to_be_visible()
        project.release("more")
        expect(editor.line("Checked it.")).to_be_visible()

        row("T001: ").hover()
        row("T001: ").get_by_label("Show Changes").click()
        expect(editor.line("+the work")).to_be_visible()
        project.release("end")
        expect(editor.line("Committed as")).to_be_visible()
        editor.photograph(tmp_path, "4-diff")

        with Store() as store:
            seed_weeks(Past(store, project))
        expect(row("Proposed edits")).to_be_visible()
        row("Show session").click()
        expect(editor.line("$ pytest -q")).to_be_visible()
        editor.photograph(tmp_path, "5-session")
        editor.command("Tallow: Show Spend")
        expect(charts.locator("#nights canvas")).to_be_visible()
        charts.locator("#run").select_option(index=1)
        charts.locator("#unit").select_option("usd")
        expect(bars).to_have_attribute("aria-label", re.compile(r"Refunds: \$\d"))
        editor.photograph(tmp_path, "6-spend")
