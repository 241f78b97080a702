"""A project whose backlogs are other tools' gets the extension with no setting."""

from playwright.sync_api import expect

from tests.support.backlogs import FLAT_KIRO, OPENSPEC
from tests.support.project import TALLOW
from tests.support.vscode import vscode


def test_it_starts_for_a_kiro_spec_and_another_backlog_can_be_chosen(project, tmp_path):
    for name in ("tallow.toml", "tasks.md"):
        (project.root / name).unlink()
    project.commit(FLAT_KIRO.files | OPENSPEC.files)
    settings = {"tallow.serverPath": TALLOW}

    with vscode(project.root, tmp_path / "vscode", settings=settings) as editor:
        expect(editor.status).to_have_text("Tallow")
        editor.command("Tallow: Choose Backlog")
        expect(editor.page.locator(".quick-input-list")).to_contain_text("3 of 5 to do, in use")
        editor.pick(OPENSPEC.name)
        expect(editor.toast("New runs work through")).to_be_visible()
        assert project.read("tallow.toml").split() == [
            "[stories]",
            "backlog",
            "=",
            f'"{OPENSPEC.name}"',
        ]
