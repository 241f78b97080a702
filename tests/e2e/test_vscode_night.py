"""A night from the palette to the adoption, in real VS Code."""

import re
import threading

from playwright.sync_api import expect

from tests.support.night_world import RULES, NightWorld, write_project
from tests.support.project import TALLOW
from tests.support.vscode import vscode

WARNING = "night token budget reached"
MINE = "Handwritten."


def test_a_night_warns_at_its_cap_and_its_proposal_is_reviewed_and_adopted(
    project, tmp_path, scratch_user
):
    write_project(project.root, train=4, val=4, test=2)
    before = project.read("CLAUDE.md")
    answer = threading.Event()
    world = NightWorld(status=lambda number: (number < 3 or answer.wait()) and 200)
    model = {"backend": "openai", "name": "target", "base_url": world.url}
    # The cap is passed in the last validation, so only the held-out test is skipped.
    project.configure(
        limits={"max_tokens_per_night": 180_000, "cache_read_weight": 1.0},
        night={"model": model, "optimizer": {"name": "optimizer"}, "evolve_skill": False},
    )
    cap_line = project.read("tallow.toml").splitlines().index("max_tokens_per_night = 180000") + 1
    env = {"TALLOW_DATA_DIR": str(scratch_user / "data"), "HOME": str(scratch_user)}
    settings = {
        "tallow.serverPath": TALLOW,
        "editor.minimap.enabled": False,
        "files.autoSave": "off",
    }

    with world, vscode(project.root, tmp_path / "vscode", settings=settings, env=env) as editor:
        expect(editor.status).to_have_text("Tallow")
        editor.page.keyboard.press("F1")
        editor.page.locator(".quick-input-box input").fill(">Tallow: R")
        listed = editor.page.locator(".quick-input-list")
        expect(listed).to_contain_text("Tallow: Run Night")
        expect(listed).not_to_contain_text(re.compile("Tallow: (Resume|Review Proposal)"))
        editor.page.keyboard.press("Escape")
        editor.open("tallow.toml")
        editor.command("View: Toggle Primary Side Bar Visibility")
        problems = editor.problems()
        editor.command("Tallow: Run Night")
        expect(editor.status).to_contain_text(re.compile(r"night \(.+\) [\d.]+k / 180k weighted"))

        answer.set()
        # Whether the night has ended by the time of the warning, there is one, and it goes on.
        expect(editor.status).to_contain_text("finished")
        expect(problems).to_contain_text([re.compile(rf"{WARNING}.*Ln {cap_line}, Col 1")])
        expect(editor.status).to_have_class(re.compile("warning-kind"))
        told = editor.notifications()
        expect(told.filter(has_text=WARNING)).to_have_count(1)
        told.get_by_role("button", name=re.compile("Raise cap|with a cap")).click()
        expect(editor.status).to_contain_text(re.compile(r"finished.* / 400k.*proposal ready"))
        expect(problems).to_have_count(0)
        expect(editor.status).not_to_have_class(re.compile("warning-kind"))
        editor.command("Notifications: Clear All Notifications")

        editor.command("Tallow: Review Proposal")
        diff = editor.page.locator(".monaco-diff-editor")
        expect(diff.locator(".view-line", has_text=RULES["a"]).first).to_be_visible()
        editor.command("View: Toggle Panel Visibility")
        editor.open("CLAUDE.md")
        editor.page.keyboard.press("Control+End")
        editor.page.keyboard.type(MINE)
        editor.page.locator(".tab", has_text="proposed").click()
        proposed = diff.locator(".editor.modified .view-lines:not(.line-delete)")
        proposed.click()
        editor.page.keyboard.press("Control+End")
        expect(proposed).to_contain_text(re.compile(f"{MINE}.*LEARNED"))
        editor.photograph(tmp_path, "diff")

        dialog = editor.page.locator(".monaco-dialog-box")
        editor.command("Tallow: Discard Proposal")
        expect(dialog).to_contain_text("cannot be undone")
        dialog.get_by_role("button", name="Cancel").click()

        editor.page.locator(".editor-actions").get_by_label("Adopt Proposal").click()
        expect(dialog).to_contain_text("Save your edits to CLAUDE.md first?")
        assert project.read("CLAUDE.md") == before
        editor.photograph(tmp_path, "unsaved")
        dialog.get_by_role("button", name="Save and Adopt").click()
        expect(editor.status).not_to_contain_text("proposal ready")
        expect(editor.page.locator(".tab", has_text="proposed")).to_have_count(0)
        expect(editor.page.locator(".tab.dirty")).to_have_count(0)

    assert project.read("CLAUDE.md").startswith(before + MINE)
    assert RULES["a"] in project.read("CLAUDE.md")
    assert project.status()["usage"]["raw"] == world.billed_tokens
