"""A dollar cap and a deferred story's Restore button, in real VS Code."""

from playwright.sync_api import expect

from tests.support.dollars import at_a_dollar_a_request
from tests.support.project import TALLOW
from tests.support.vscode import vscode


def test_past_a_dollar_cap_to_a_deferral_and_its_work_back(project, tmp_path, scratch_user):
    at_a_dollar_a_request(project, max_usd_per_run=2.5, max_dev_attempts=1)
    project.configure(stories={"verify": ["false"]})
    project.tallow("run", expect=3)
    env = {"TALLOW_DATA_DIR": str(scratch_user / "data"), "HOME": str(scratch_user)}
    settings = {"tallow.serverPath": TALLOW}

    with vscode(project.root, tmp_path / "vscode", settings=settings, env=env) as editor:
        page = editor.page
        expect(editor.status).to_contain_text("run $3.00 / $2.50")
        editor.open("tallow.toml")
        page.locator(".activitybar").get_by_role("tab", name="Tallow").click()
        expect(page.locator(".squiggly-warning")).to_have_count(1)
        editor.photograph(tmp_path, "1-paused")
        toasts = page.locator(".notifications-toasts")
        toasts.get_by_role("button", name="Resume with a cap of $6").click()
        expect(editor.status).to_contain_text("1 deferred · 4k weighted · $4.00 / $6")

        row = page.locator(".sidebar .monaco-list-row", has_text="T001: ")
        expect(row).to_contain_text("deferred")
        row.hover()
        row.get_by_label("Restore").click()
        expect(toasts).to_contain_text("The work of T001 is back")
        editor.photograph(tmp_path, "2-restored")
    assert project.read("work.txt") == "work\n"
