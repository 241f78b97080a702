"""From nothing but the .vsix to a raised cap, with no terminal."""

import re
import shutil
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.support.vscode import WHEELHOUSE, vscode
from tests.support.walkthrough import open_walkthrough

WARNING = "story token budget exceeded: T002"


def test_the_walkthrough_leads_to_a_warning_that_a_quick_fix_clears(tmp_path):
    # pip splits this variable at spaces, and the clone's path may have one.
    wheels = WHEELHOUSE.as_uri()
    env = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wheels, "PATH": python_alone(tmp_path)}
    assert not shutil.which("tallow", path=env["PATH"])
    settings = {"editor.minimap.enabled": False, "terminal.integrated.gpuAcceleration": "off"}

    with vscode(None, tmp_path / "vscode", settings=settings, env=env) as editor:
        page = editor.page
        open_walkthrough(editor)
        expect(page.locator(".getting-started-step")).to_have_count(3)
        for number, step in enumerate(page.locator(".getting-started-step").all()):
            step.click()
            media = page.frame_locator("iframe.webview").frame_locator("#active-frame")
            expect(media.locator("body")).to_contain_text(["T002", "tallow.toml", "sample"][number])
            editor.photograph(tmp_path, f"1-walkthrough-{number}")
        assert not list(tmp_path.glob("vscode/data/**/servers"))

        set_up = page.locator(".getting-started-step", has_text="Set up a project")
        set_up.click()
        set_up.get_by_text("Init Project").click()
        expect(
            editor.toast("Open the folder").get_by_role("button", name="Open Folder")
        ).to_be_visible()
        editor.photograph(tmp_path, "1-no-folder")
        expect(set_up.locator(".codicon.complete")).to_have_count(0)
        expect(page.locator(".getting-started-step .codicon.complete")).to_have_count(1)

        page.locator(".getting-started-step", has_text="Try it").click()
        page.locator(".getting-started-step").get_by_text("Run the Demo").click()
        expect(editor.toast("Setting up Tallow")).to_be_visible()
        editor.photograph(tmp_path, "2-install")

        expect(editor.line("T001")).to_be_visible(timeout=300_000)
        problems = editor.problems()
        expect(media.get_by_text("click the light bulb")).to_be_in_viewport()
        expect(editor.toast(WARNING)).to_be_visible()
        expect(problems).to_contain_text([WARNING])
        expect(editor.line("T002")).to_contain_text(re.compile(r"\d\d\dk.*/.500k"))
        expect(editor.lens("Stop")).to_be_visible()
        editor.photograph(tmp_path, "4-warning")

        editor.line("T001").get_by_text("duration").hover()
        expect(page.locator(".monaco-hover:visible")).to_contain_text("review")
        editor.photograph(tmp_path, "5-hover")

        page.mouse.move(0, 0)
        expect(page.locator(".monaco-hover:visible")).to_have_count(0)
        editor.line("T002").get_by_text("typed").click()
        page.mouse.move(0, 0)
        page.keyboard.press("Control+.")
        fixes = page.locator(".action-widget .monaco-list-row.action")
        expect(fixes.first).to_contain_text("Raise")
        editor.photograph(tmp_path, "6-quick-fix")
        page.keyboard.press("Enter")
        expect(problems).to_have_count(0)
        expect(editor.status).to_contain_text(re.compile(r"Tallow: T002 \d+k / 1(\.\d)?M"))
        editor.photograph(tmp_path, "7-raised")

        editor.lens("Stop").click()
        expect(editor.status).to_contain_text("stopped")
        editor.command("Tallow: Doctor")
        expect(page.locator(".output-view")).to_contain_text("backlog", ignore_case=True)
        editor.photograph(tmp_path, "8-doctor")

        editor.command("Tallow: Open Terminal")
        terminal = page.locator(".xterm-rows.xterm-focus")
        expect(terminal).to_contain_text("kitchen-timer")
        page.keyboard.type("tallow status\n")
        expect(terminal).to_contain_text("T002")


def python_alone(folder):
    """A PATH with the system's programs, and a Python that has pip but not Tallow."""
    programs = folder / "bin"
    programs.mkdir()
    (programs / "python3").symlink_to(Path(sys.executable).resolve())
    return f"{programs}:/usr/bin:/bin"
