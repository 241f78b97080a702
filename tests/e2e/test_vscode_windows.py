"""Several windows on one project, and several projects in one window."""

import json
import re

import psutil
from playwright.sync_api import expect

from tests.support.project import TALLOW, SampleProject, wait_for
from tests.support.vscode import vscode

WARNING = "story token budget exceeded: T001"


def test_two_windows_agree_and_share_one_notification(project, tmp_path, scratch_user):
    project.configure(limits={"max_tokens_per_story": 1000})
    steps = [{"spend": 400, "wait_for": "go-on"}, {"spend": 1100, "wait_for": "never"}]
    project.script(develop=[steps])
    env = {"TALLOW_DATA_DIR": str(scratch_user / "data"), "HOME": str(scratch_user)}
    settings = {"tallow.serverPath": TALLOW}

    with vscode(project.root, tmp_path / "vscode", settings=settings, env=env) as first:
        windows = [first, second := first.another_window(project.root)]
        problems = [window.problems() for window in windows]
        first.command("Tallow: Run Stories")
        for window in windows:
            expect(window.status).to_contain_text("T001 400 / 1k")

        project.release("go-on")
        for window, listed in zip(windows, problems, strict=True):
            expect(window.status).to_contain_text("T001 1.5k / 1k")
            expect(listed).to_contain_text([WARNING])

        second.command("Tallow: Stop")
        for window in windows:
            expect(window.status).to_contain_text("Tallow stopped")
        warnings = [window.notifications().filter(has_text=WARNING) for window in windows]
        assert sorted(each.count() for each in warnings) == [0, 1]


def test_each_project_of_a_workspace_has_one_server(project, tmp_path, scratch_user):
    other = SampleProject(tmp_path / "other", "- [ ] B001 Stock the shelves\n")
    other.commit({"docs/guide.md": ""})
    project.script(develop=[[{"spend": 400, "wait_for": "never"}]])
    workspace = tmp_path / "both.code-workspace"
    folders = {"shop": project.root, "stock": other.root, "stock-docs": other.root / "docs"}

    def include(*names):
        listed = [{"name": name, "path": str(folders[name])} for name in names]
        workspace.write_text(json.dumps({"folders": listed}))

    def servers():
        commands = [each.info["cmdline"] or [] for each in psutil.process_iter(["cmdline"])]
        return sum(command[-2:] == [str(program), "lsp"] for command in commands)

    program = tmp_path / "tallow"
    program.symlink_to(TALLOW)
    include("shop", "stock", "stock-docs")
    env = {"TALLOW_DATA_DIR": str(scratch_user / "data"), "HOME": str(scratch_user)}
    settings = {"tallow.serverPath": str(program)}

    with vscode(workspace, tmp_path / "vscode", settings=settings, env=env) as editor:
        expect(editor.status).to_have_text("Tallow (shop)")
        assert servers() == 2
        editor.command("Tallow: Run Stories")
        expect(editor.page.locator(".quick-input-list .label-name")).to_have_text(["shop", "stock"])
        editor.pick("shop")
        expect(editor.status).to_contain_text(re.compile(r"T001 400 .*\(shop\)"))

        editor.page.locator(".explorer-item", has_text="tasks.md").last.click()
        expect(editor.line("B001")).to_be_visible()
        editor.lens("Run").click()
        expect(editor.status).to_contain_text(re.compile(r"finished.*\(stock\)"))
        assert "B001" in other.subjects()[-1]
        editor.command("Tallow: Stop")
        expect(editor.toast("nothing to stop")).to_contain_text("stock: ")
        assert project.status()["state"] == "running"

        tabs = editor.page.locator(".tab", has_text="(stock)")
        for count, command in enumerate(["Show Spend", "Show Report", "Show Session"], 1):
            editor.page.locator(".tab", has_text="tasks.md").dblclick()
            editor.command(f"Tallow: {command}")
            expect(tabs).to_have_count(count)
        editor.command("Tallow: Dry Run")
        output = editor.page.locator(".output-view")
        expect(output).to_contain_text(re.compile(r"Dry.Run.\(stock\)"))
        editor.photograph(tmp_path, "two-projects")

        include("shop")
        expect(tabs).to_have_count(0)
        expect(output).not_to_contain_text("stock")
        expect(editor.status).to_contain_text(re.compile(r"T001 400 .*weighted$"))
        wait_for(lambda: servers() == 1)
        include("shop", "stock-docs")
        expect(editor.status).to_contain_text(re.compile(r"finished.*\(stock-docs\)"))
