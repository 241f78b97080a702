"""How the extension starts the server, and when it does not."""

import shlex

from playwright.sync_api import expect

from tests.support.project import ONE_STORY, TALLOW, wait_for
from tests.support.vscode import TIMEOUT_SECONDS, vscode


def test_nothing_runs_until_the_workspace_is_trusted(project, tmp_path):
    folder, started = project.root, tmp_path / "started"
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


def test_it_is_quiet_until_there_is_work_and_a_missing_server_is_explained(project, tmp_path):
    for name in ("tallow.toml", "tasks.md"):
        (project.root / name).unlink()
    program = tmp_path / "tallow"
    settings = {"tallow.serverPath": str(program)}

    with vscode(project.root, tmp_path / "vscode", settings=settings) as editor:

        def shows_the_log():
            # VS Code may ignore the request while it is still registering a new output channel.
            editor.command("Tallow: Show Server Log")
            return editor.page.locator(".output-view").is_visible()

        wait_for(shows_the_log, TIMEOUT_SECONDS)
        expect(editor.notifications()).to_have_count(0)
        expect(editor.status).to_be_hidden()

        project.write("tasks.md", ONE_STORY)
        expect(editor.status).to_contain_text("server not running")
        failure = editor.notifications().filter(has_text="not an executable file")

        program.symlink_to(TALLOW)
        failure.get_by_role("button", name="Retry").first.click()
        expect(editor.status).to_have_text("Tallow")
