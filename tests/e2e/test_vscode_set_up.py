"""Schedules, the day's budget, hooks and a trial, from the palette and the view of real VS Code."""

import os
import re

from playwright.sync_api import expect

from tests.support.comparisons import RULE, put_on_trial, with_tasks
from tests.support.crontab import run_as_cron, stand_in_crontab
from tests.support.history import QUICK
from tests.support.own_logs import spend
from tests.support.project import TALLOW, wait_for
from tests.support.vscode import vscode


def test_a_schedule_a_trial_a_days_budget_and_hooks(project, tmp_path, scratch_user):
    folder = project.agent_folder
    (folder / "hold-search").touch()
    held = f"while [ -e {folder}/hold-search ]; do sleep 0.05; done; {QUICK}"
    with_tasks(project, test=held, parallel=1).configure(night={"model": {"backend": "mock"}})
    table = stand_in_crontab(folder)
    env = {
        "TALLOW_DATA_DIR": str(scratch_user / "data"),
        "HOME": str(scratch_user),
        "PATH": f"{folder}:{os.defpath}",
    }
    settings = {"tallow.serverPath": TALLOW}

    with vscode(project.root, tmp_path / "vscode", settings=settings, env=env) as editor:
        expect(editor.status).to_contain_text("Tallow")
        editor.command("Tallow: Focus on Tallow View")
        schedule_and_remove_jobs(editor, table)
        run_a_trial_to_its_verdict(editor, project, tmp_path)
        set_a_budget_and_hooks(editor, project, tmp_path, scratch_user)


def schedule_and_remove_jobs(editor, table):
    editor.command("Tallow: Schedule")
    editor.pick("Night")
    answer(editor, "The local time", "4:05")
    expect(row(editor, "at 04:05")).to_be_visible()
    assert run_as_cron(table) == 0
    expect(row(editor, re.compile("Last.*finished"))).to_be_visible()
    editor.command("Tallow: Schedule")
    expect(editor.page.locator(".quick-input-list")).to_contain_text("daily, 04:05")
    editor.pick("Stories")
    answer(editor, "The local time", "25:00")
    expect(editor.page.locator(".quick-input-message")).to_contain_text("25:00 is not a time")
    answer(editor, "not a time", "23:00")
    answer(editor, "by which it stops", "07:00")
    expect(row(editor, "at 23:00, until 07:00")).to_be_visible()
    row(editor, "at 23:00").click()
    editor.pick("Limit the stories")
    answer(editor, "The most stories", "3")
    expect(row(editor, "until 07:00, at most 3")).to_be_visible()
    row(editor, "at 04:05").click()
    editor.pick("Remove")
    expect(row(editor, "at 04:05")).to_be_hidden()
    assert [line[:5] for line in table.read_text().splitlines()] == ["0 23 "]
    editor.command("Notifications: Clear All Notifications")


def run_a_trial_to_its_verdict(editor, project, tmp_path):
    project.write("draft.md", RULE)
    (hold := project.agent_folder / "hold-3").touch()
    editor.command("Tallow: Run Trial")
    editor.pick("List the tasks")
    expect(editor.toast("Looking for tasks")).to_be_visible()
    (project.agent_folder / "hold-search").unlink()
    page = editor.page.frame_locator("iframe.webview").frame_locator("#active-frame")
    expect(page.locator("body")).to_contain_text("Tasks: 6.")
    editor.page.locator(".tab.active").click(button="middle")

    def choose():
        editor.command("Tallow: Run Trial")
        for label in ("Another text for a file", "AGENTS.md", "draft.md"):
            editor.pick(label)

    choose()
    expect(dialog(editor)).to_contain_text("at most 24 more trials")
    assert not project.launches()
    editor.photograph(tmp_path, "estimate")
    dialog(editor).get_by_role("button", name="Start the Trial").click()

    wait_for(lambda: len(project.launches()) == 3)
    expect(row(editor, "2/24 scored")).to_be_visible()
    for button, then in (("Stop", "stopped"), ("Resume", "better")):
        row(editor, "scored").hover()
        row(editor, "scored").get_by_role("button", name=button).click()
        expect(row(editor, then)).to_be_visible(timeout=600_000)
        hold.unlink(missing_ok=True)

    expect(editor.notifications().filter(has_text="has a verdict")).to_have_count(1)
    editor.photograph(tmp_path, "verdict")
    click_in_notification(editor, "Show report")
    expect(page.locator("body")).to_contain_text("Better: the new set-up passed")
    put_on_trial(project)
    row(editor, "Edit on trial").click()
    row(editor, "Discard").click()
    expect(dialog(editor)).to_contain_text("Discard the edit on trial?")
    editor.photograph(tmp_path, "on-trial")
    dialog(editor).get_by_role("button", name="Discard").click()
    expect(row(editor, "Edit on trial")).to_be_hidden()
    editor.page.locator(".tab.active").click(button="middle")
    choose()
    expect(editor.notifications().filter(has_text="decided before")).to_have_count(1)
    editor.command("Notifications: Clear All Notifications")


def set_a_budget_and_hooks(editor, project, tmp_path, home):
    (claude := home / ".claude/settings.json").parent.mkdir()
    claude.write_text("{}\n")
    editor.command("Tallow: Day's Budget")
    editor.pick("Set a budget for all projects")
    answer(editor, "Dollars", "5000")
    expect(row(editor, "0 / 5k")).to_be_visible()
    click_in_notification(editor, "Install hooks")
    expect(dialog(editor)).to_contain_text("Changes ~/.claude/settings.json")
    assert claude.read_text() == "{}\n"
    editor.photograph(tmp_path, "hooks")
    dialog(editor).get_by_role("button", name="Install").click()
    expect(row(editor, re.compile("Hooks.*Claude Code"))).to_be_visible()
    editor.command("Notifications: Clear All Notifications")

    spend(project.root, "reply", 6000)
    expect(row(editor, "not working in Claude Code")).to_be_visible()
    expect(editor.notifications()).to_have_count(2)
    editor.photograph(tmp_path, "over")
    click_in_notification(editor, "Raise to 12k for today")
    expect(editor.status).to_contain_text("today 6k / 12k")
    click_in_notification(editor, "Show why")
    expect(dialog(editor)).to_contain_text("without calling the hooks")
    dialog(editor).get_by_role("button", name="Cancel").click()

    editor.page.set_viewport_size({"width": 700, "height": 600})
    row(editor, "6k / 12k").click()
    expect(editor.page.locator(".quick-input-list")).to_contain_text("Stop agents")
    editor.pick("Hooks")
    expect(editor.page.locator(".quick-input-list")).to_contain_text("may be skipped")
    editor.photograph(tmp_path, "hooks-narrow")
    editor.pick("Remove hooks")
    dialog(editor).get_by_role("button", name="Remove").click()
    expect(row(editor, "not installed")).to_be_visible()
    assert claude.read_text() == "{}\n"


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
