"""How the extension starts the server, and when it does not."""

import shlex

from playwright.sync_api import expect

from tests.support.project import TALLOW, wait_for
from tests.support.vscode import vscode


def test_nothing_runs_until_the_workspace_is_trusted(tmp_path):
    folder, started = tmp_path / "project", tmp_path / "started"
    folder.mkdir()
    program = tmp_path / "tallow"
    program.write_text(f'#!/bin/sh\npwd > {started}\nexec {shlex.quote(TALLOW)} "$@"\n')
    program.chmod(0o755)
    settings = {"tallow.serverPath": str(program)}

    with vscode(folder, tmp_path / "vscode", settings=settings, trusted=False) as editor:
        editor.page.get_by_role("button", name="No, I don't trust the authors").click()
        editor.page.get_by_role("tab", name="Extensions").click()
        disabled = editor.page.locator(".extensions-viewlet .disabled", has_text="Tallow")
        expect(disabled.first).to_be_visible()
        assert not started.exists()

        editor.command("Workspaces: Manage Workspace Trust")
        editor.page.locator(".workspace-trust-editor").get_by_text("Trust", exact=True).click()
        working_directory = wait_for(lambda: started.exists() and started.read_text(), 120)
        assert working_directory.strip() != str(folder)


def test_a_missing_server_is_explained_and_found_once_installed(tmp_path):
    folder, programs = tmp_path / "project", tmp_path / "bin"
    folder.mkdir()
    programs.mkdir()

    with vscode(folder, tmp_path / "vscode", env={"PATH": f"{programs}:/usr/bin:/bin"}) as editor:
        expect(editor.toast("is not on PATH")).to_contain_text("tallow.serverPath")
        expect(editor.status).to_contain_text("server not running")

        (programs / "tallow").symlink_to(TALLOW)
        editor.status.click()
        editor.pick("Restart Server")
        editor.command("Tallow: Restart Server")
        editor.command("Tallow: Run Stories")
        expect(editor.toast("git")).to_be_visible()
        expect(editor.status).to_be_hidden()
