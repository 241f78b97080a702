"""The palette commands that the command line answers."""

import os
import re

from playwright.sync_api import expect

from tests.support.crontab import stand_in_crontab
from tests.support.logs import append
from tests.support.own_logs import claude_reply, spend
from tests.support.project import TALLOW
from tests.support.vscode import vscode
from tests.support.walkthrough import open_walkthrough

REQUEST = "Write the release note."


def test_setting_up_needs_no_terminal(project, tmp_path, scratch_user):
    (project.root / "tallow.toml").unlink()
    stand_in_crontab(project.agent_folder)
    log = spend(project.root, "reply", 4321)
    message = {"role": "user", "content": REQUEST}
    append(log, {**claude_reply("", project.root), "type": "user", "message": message})
    env = {
        "TALLOW_DATA_DIR": str(scratch_user / "data"),
        "HOME": str(scratch_user),
        "PATH": f"{project.agent_folder}:{os.defpath}",
    }
    settings = {"tallow.serverPath": TALLOW}

    with vscode(project.root, tmp_path / "vscode", settings=settings, env=env) as editor:
        output = editor.page.locator(".output-view")
        set_up = editor.page.locator(".getting-started-step", has_text="Set up a project")
        editor.command("Tallow: Init Project")
        expect(editor.line("[stories]")).to_be_visible()
        editor.photograph(tmp_path, "init")
        open_walkthrough(editor)
        expect(set_up.locator(".codicon.complete")).to_have_count(1)

        project.write("tallow.toml", "[stories")
        editor.command("Tallow: Dry Run")
        again = editor.notifications().get_by_role("button", name="Try Again")
        expect(again).to_be_visible()
        project.configure(night={"model": {"backend": "mock"}})
        again.click()
        expect(output).to_contain_text("T001")
        editor.command("Tallow: Show Usage")
        expect(output).to_contain_text("4,321")
        editor.photograph(tmp_path, "usage")

        editor.command("Tallow: Harvest Tasks")
        expect(editor.line('"reviewed"')).to_be_visible()
        assert REQUEST in project.read("tasks.json")
        expect(output).to_contain_text(re.compile("Tallow:.Run.Night"))
        editor.photograph(tmp_path, "harvest")
        editor.command("Tallow: Harvest Tasks")
        replace = editor.page.get_by_role("button", name="Replace It")
        expect(replace).to_be_visible()
        editor.photograph(tmp_path, "replace")
        replace.click()
        expect(output).to_contain_text(re.compile("earlier.tasks.json.is.kept"))

        (project.root / "tasks.json").unlink()
        log.unlink()
        editor.command("Tallow: Run Night")
        ending = editor.notifications().filter(has_text="“Tallow: Harvest All Sessions”")
        expect(ending).to_be_visible()
        editor.photograph(tmp_path, "advice")
        ending.get_by_role("button", name="Harvest All Sessions").click()
        expect(output).to_contain_text(re.compile("nothing.to.mine"))
