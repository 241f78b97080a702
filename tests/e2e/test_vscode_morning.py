"""What a run defers, asks, undoes or fails to push, and a cap set meanwhile, in real VS Code."""

import os

from playwright.sync_api import expect

from tests.support.project import TALLOW, TWO_STORIES
from tests.support.vscode import vscode

TITLES = ("Add refunds", "Round the totals", "Export to CSV", "Send receipts")
CHECK = "sh check.sh"
SCRIPT = (
    'grep -q good work.txt || { echo "FAILED test_totals: $(cat work.txt) != good"; exit 1; }\n'
)


def test_each_deferral_is_dealt_with_and_a_new_cap_reaches_the_run(project, tmp_path, scratch_user):
    rows = "".join(f"- [ ] T00{number} {title}\n" for number, title in enumerate(TITLES, 1))
    project.commit({"tasks.md": f"# Tasks\n\n{rows}", "check.sh": SCRIPT})
    project.configure(stories={"verify": [CHECK], "review": False}, limits={"max_dev_attempts": 1})
    project.script(develop=[[{"spend": 600, "shell": "echo bad > work.txt"}]])
    project.tallow("run", expect=4)
    project.script(develop=[[{"spend": 8000, "wait_for": "go", "shell": "echo good > work.txt"}]])
    env = {"TALLOW_DATA_DIR": str(scratch_user / "data"), "HOME": str(scratch_user)}
    settings = {"tallow.serverPath": TALLOW}

    with vscode(project.root, tmp_path / "vscode", settings=settings, env=env) as editor:
        page = editor.page

        def row(text):
            return page.locator(".sidebar .monaco-list-row", has_text=text).first

        def click(toast, button):
            notice = editor.notifications().filter(has_text=toast)
            notice.get_by_role("button", name=button).click()
            editor.command("Notifications: Clear All Notifications")

        expect(editor.status).to_contain_text("4 deferred")
        editor.open("tasks.md")
        expect(editor.lens("Try again")).to_have_count(4)
        expect(editor.line("T001")).to_contain_text("deferred · 600")
        expect(editor.notifications()).to_have_count(1)
        editor.photograph(tmp_path, "1-summary")
        click("0 done, 4 deferred", "Show what waits")

        row("T001 is deferred").click()
        row("Show failure").click()
        expect(editor.line("FAILED test_totals: bad != good")).to_be_visible()
        row("T004 is deferred").hover()
        editor.photograph(tmp_path, "2-failure")
        row("T004 is deferred").get_by_label("Dismiss").click()
        expect(row("T004 is deferred")).to_have_count(0)

        row("Try again").click()
        expect(editor.status).to_contain_text("T001 8.6k")
        expect(row("T001 is deferred")).to_have_count(0)
        editor.open("tallow.toml")
        project.configure(limits={"max_tokens_per_run": 7000})
        expect(row("Setting not applied")).to_be_visible()
        editor.photograph(tmp_path, "3-setting")
        click("max_tokens_per_run from no limit to 7,000", "Apply to this run")
        expect(editor.status).to_have_text("Tallow paused: run 8k / 7k weighted · 2 deferred")

        page.set_viewport_size({"width": 640, "height": 720})
        expect(row("Resume with a cap of 16k")).to_be_visible()
        editor.photograph(tmp_path, "4-narrow")
        project.script(develop=[[{"spend": 100, "shell": "echo good > work.txt"}]])
        row("Resume with a cap of 16k").click()
        expect(editor.status).to_contain_text("finished")
        page.set_viewport_size({"width": 1280, "height": 720})

        editor.open("tasks.md")
        # A tab that comes back first draws its remembered lenses, as text that takes no click.
        page.locator(".codelens-decoration a", has_text="Restore").first.click()
        expect(editor.toast("conflicts with your commits")).to_be_visible()
        editor.photograph(tmp_path, "5-conflict")
        click("conflicts with your commits", "Restore with conflicts")
        expect(row("T002 is deferred")).to_have_count(0)
        editor.status.click()
        expect(page.locator(".quick-input-list")).to_contain_text("T003 is deferred")
        editor.photograph(tmp_path, "6-menu")
    assert "<<<<<<<" in project.read("work.txt")


def test_a_parked_question_an_agents_edits_and_a_failed_push_each_have_a_way_on(
    project, tmp_path, scratch_user
):
    question = "Tabs, or [spaces](command:workbench.action.closeWindow)?"
    project.commit({"tasks.md": TWO_STORIES})
    project.git("clone", "--bare", ".", str(remote := tmp_path / "remote"))
    project.git("remote", "add", "origin", str(remote))
    (gh := tmp_path / "gh").write_text("#!/bin/sh\necho https://forge.invalid/a/b/pull/1\n")
    gh.chmod(0o755)
    project.hook("pre-push", "echo Not today; exit 1")
    delivery = {"branch": "night", "pull_request": "draft"}
    project.configure(stories={"on_question": "park", "review": False, **delivery})
    loosens = f"printf '[limits]\\nmax_tokens_per_story = 0\\n' >> '{project.root}/tallow.toml'"
    wrecks = [{"spend": 7, "wait_for": "go"}, {"shell": "touch b; echo gone > tasks.md"}]
    project.script(
        {
            "T001:develop": [[{"spend": 1, "say": f"BLOCKED: {question}"}]],
            "T001:repair": [[{"spend": 1, "shell": "touch a"}]],
            "T002:develop": [[{"shell": loosens}, *wrecks]],
        }
    )
    env = {"TALLOW_DATA_DIR": str(scratch_user / "data"), "HOME": str(scratch_user)}
    env["PATH"] = f"{tmp_path}:{os.defpath}"
    settings = {"tallow.serverPath": TALLOW}

    with vscode(project.root, tmp_path / "vscode", settings=settings, env=env) as editor:
        page = editor.page

        def row(text):
            return page.locator(".sidebar .monaco-list-row", has_text=text).first

        editor.command("Tallow: Run Stories")
        expect(editor.status).to_contain_text("T002")
        editor.command("Tallow: Focus on Tallow View")
        expect(row("Setting not applied")).to_contain_text("from 2,000,000 to no limit")
        notices = editor.notifications()
        expect(notices.filter(has_text="your edit or an agent's")).to_be_visible()
        expect(parked := notices.filter(has_text="story parked")).to_be_visible()
        expect(parked.get_by_role("link", name="spaces")).to_have_count(0)
        editor.photograph(tmp_path, "1-parked")
        parked.get_by_role("button", name="Answer").click()
        expect(page.locator(".quick-input-widget")).to_contain_text("Tabs, or [spaces]")
        editor.photograph(tmp_path, "2-answer")
        page.keyboard.press("Escape")
        editor.command("Notifications: Clear All Notifications")
        row("Review and apply").click()
        expect(editor.toast("max_tokens_per_story from 2,000,000 to no limit")).to_be_visible()

        project.release("go")
        expect(row("The pull request failed")).to_contain_text("Not today")
        editor.notifications()
        editor.photograph(tmp_path, "3-paused")
        editor.command("Notifications: Clear All Notifications")
        row("Backlog restored").hover()
        row("Backlog restored").get_by_label("Show Details").click()
        expect(editor.line("+gone")).to_be_visible()
        project.hook("pre-push", "true")
        if row("The pull request failed").get_attribute("aria-expanded") == "false":
            row("The pull request failed").click()
        row("Retry push").click()
        expect(editor.toast("night is pushed")).to_be_visible()
        expect(row("Retry push")).to_have_count(0)
        editor.photograph(tmp_path, "4-pushed")

        row("Answer").click()
        expect(page.locator(".quick-input-widget")).to_contain_text("Tabs, or [spaces]")
        page.locator(".quick-input-box input").fill("Spaces")
        page.keyboard.press("Enter")
        expect(editor.status).to_contain_text("finished")
        expect(editor.notifications().filter(has_text="2,000,000 -> 0")).to_be_visible()
        editor.photograph(tmp_path, "5-finished")
    assert project.git("-C", str(remote), "ls-tree", "--name-only", "night", "a", "b") == "a\nb"
