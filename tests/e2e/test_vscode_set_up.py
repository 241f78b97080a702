"""Schedules, the day's budget, hooks and a trial, from the palette and the view of real VS Code."""

import os
import re

from playwright.sync_api import expect

from tests.support.comparisons import RULE, put_on_trial, with_tasks
from tests.support.crontab import run_as_cron, stand_in_crontab
from tests.support.own_logs import spend
from tests.support.project import TALLOW, wait_for
from tests.support.vscode import vscode


def window(project, tmp_path, home):
    env = {
        "TALLOW_DATA_DIR": str(home / "data"),
        "HOME": str(home),
        "PATH": f"{project.agent_folder}:{os.defpath}",
    }
    return vscode(
        project.root, tmp_path / "vscode", settings={"tallow.serverPath": TALLOW}, env=env
    )


def row(editor, text):
    return editor.page.locator(".sidebar .monaco-list-row", has_text=text).first


def answer(editor, prompt, text):
    expect(editor.page.locator(".quick-input-message")).to_contain_text(prompt)
    editor.page.locator(".quick-input-box input").fill(text)
    editor.page.keyboard.press("Enter")


def dialog(editor):
    return editor.page.locator(".monaco-dialog-box")


def click_in_notification(editor, title):
    editor.notifications().get_by_role("button", name=title).first.click()
    editor.page.mouse.move(0, 0)


def test_a_schedule_a_days_budget_and_hooks(project, tmp_path, scratch_user):
    table = stand_in_crontab(project.agent_folder)
    project.configure(night={"model": {"backend": "mock"}})
    (claude := scratch_user / ".claude/settings.json").parent.mkdir()
    claude.write_text("{}\n")

    with window(project, tmp_path, scratch_user) as editor:
        expect(editor.status).to_contain_text("Tallow")
        editor.command("Tallow: Focus on Tallow View")
        editor.command("Tallow: Schedule")
        editor.pick("Night")
        answer(editor, "The local time", "4:05")
        expect(row(editor, "at 04:05")).to_be_visible()
        assert run_as_cron(table) == 0
        expect(row(editor, re.compile("Last.*finished"))).to_be_visible()
        editor.command("Tallow: Schedule")
        expect(editor.page.locator(".quick-input-list")).to_contain_text("daily, 04:05")
        editor.photograph(tmp_path, "1-schedule")
        editor.pick("Stories")
        answer(editor, "The local time", "25:00")
        expect(editor.page.locator(".quick-input-message")).to_contain_text("25:00 is not a time")
        answer(editor, "not a time", "23:00")
        answer(editor, "by which it stops", "07:00")
        expect(row(editor, "at 23:00, until 07:00")).to_be_visible()
        editor.photograph(tmp_path, "2-scheduled")
        row(editor, "at 04:05").click()
        editor.pick("Remove")
        expect(row(editor, "at 04:05")).to_be_hidden()
        assert [line[:5] for line in table.read_text().splitlines()] == ["0 23 "]
        editor.command("Notifications: Clear All Notifications")

        editor.command("Tallow: Day's Budget")
        editor.pick("Set a budget for all projects")
        answer(editor, "Dollars", "5000")
        expect(row(editor, "0 / 5k")).to_be_visible()
        click_in_notification(editor, "Install hooks")
        expect(dialog(editor)).to_contain_text("Changes ~/.claude/settings.json")
        assert claude.read_text() == "{}\n"
        editor.photograph(tmp_path, "3-hooks")
        dialog(editor).get_by_role("button", name="Install").click()
        expect(row(editor, re.compile("Hooks.*Claude Code"))).to_be_visible()
        editor.command("Notifications: Clear All Notifications")

        spend(project.root, "reply", 6000)
        expect(row(editor, "not working in Claude Code")).to_be_visible()
        expect(editor.notifications()).to_have_count(2)
        editor.photograph(tmp_path, "4-over")
        click_in_notification(editor, "Raise to 12k for today")
        expect(editor.status).to_contain_text("today 6k / 12k")
        click_in_notification(editor, "Show why")
        expect(dialog(editor)).to_contain_text("without calling the hooks")
        editor.photograph(tmp_path, "5-skipped")
        dialog(editor).get_by_role("button", name="Cancel").click()

        editor.page.set_viewport_size({"width": 700, "height": 600})
        row(editor, "6k / 12k").click()
        expect(editor.page.locator(".quick-input-list")).to_contain_text("Stop agents")
        editor.photograph(tmp_path, "6-budget-narrow")
        editor.pick("Hooks")
        expect(editor.page.locator(".quick-input-list")).to_contain_text("may be skipped")
        editor.photograph(tmp_path, "7-hooks-narrow")
        editor.pick("Remove hooks")
        dialog(editor).get_by_role("button", name="Remove").click()
        expect(row(editor, "not installed")).to_be_visible()
        editor.photograph(tmp_path, "8-view-narrow")
    assert claude.read_text() == "{}\n"


def test_a_trial_from_its_tasks_to_its_verdict(project, tmp_path, scratch_user):
    stand_in_crontab(project.agent_folder)
    with_tasks(project).configure(trials={"parallel": 1})
    project.write("draft.md", RULE)
    (hold := project.agent_folder / "hold-3").touch()

    with window(project, tmp_path, scratch_user) as editor:
        expect(editor.status).to_contain_text("Tallow")
        editor.command("Tallow: Focus on Tallow View")
        editor.command("Tallow: Run Trial")
        expect(editor.page.locator(".quick-input-list")).to_contain_text("Another model")
        editor.photograph(tmp_path, "1-choose")
        editor.pick("List the tasks")
        expect(editor.toast("Looking for tasks")).to_be_visible()
        editor.page.screenshot(path=tmp_path / "2-looking.png", animations="disabled")
        page = editor.page.frame_locator("iframe.webview").frame_locator("#active-frame")
        expect(page.locator("body")).to_contain_text("Tasks: 6.")
        editor.photograph(tmp_path, "3-tasks")
        editor.page.locator(".tab.active").click(button="middle")

        def choose():
            editor.command("Tallow: Run Trial")
            for label in ("Another text for a file", "AGENTS.md", "draft.md"):
                editor.pick(label)

        choose()
        expect(dialog(editor)).to_contain_text("at most 24 more trials")
        assert not project.launches()
        editor.photograph(tmp_path, "4-estimate")
        dialog(editor).get_by_role("button", name="Start the Trial").click()

        wait_for(lambda: len(project.launches()) == 3)
        expect(row(editor, "2/24 scored")).to_be_visible()
        editor.photograph(tmp_path, "5-running")
        for button, then in (("Stop", "stopped"), ("Resume", "better")):
            row(editor, "scored").hover()
            row(editor, "scored").get_by_role("button", name=button).click()
            expect(row(editor, then)).to_be_visible(timeout=600_000)
            hold.unlink(missing_ok=True)

        expect(editor.notifications().filter(has_text="has a verdict")).to_have_count(1)
        editor.photograph(tmp_path, "6-verdict")
        click_in_notification(editor, "Show report")
        expect(page.locator("body")).to_contain_text("Better: the new set-up passed")
        editor.photograph(tmp_path, "7-report")
        put_on_trial(project)
        row(editor, "Edit on trial").click()
        row(editor, "Discard").click()
        expect(dialog(editor)).to_contain_text("Discard the edit on trial?")
        editor.photograph(tmp_path, "8-on-trial")
        dialog(editor).get_by_role("button", name="Discard").click()
        expect(row(editor, "Edit on trial")).to_be_hidden()
        editor.page.set_viewport_size({"width": 700, "height": 600})
        editor.page.locator(".tab.active").click(button="middle")
        choose()
        expect(editor.notifications().filter(has_text="decided before")).to_have_count(1)
        editor.photograph(tmp_path, "9-narrow")
