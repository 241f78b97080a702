"""A story from the palette to the commit: real VS Code, real Claude Code, a scripted provider."""

import re

from playwright.sync_api import expect

from tests.support.agent_clis import claude_environment
from tests.support.project import COUNTERS, TALLOW, wait_for
from tests.support.provider import FakeProvider
from tests.support.vscode import vscode

BACKLOG = """\
# Bookshop

## Catalogue
- [x] T001 List the books in stock
- [x] T002 Show a book's price and cover

## Search
- [ ] T003 Search by title and author
"""
WARNING = "story token budget exceeded: T003"
# Weighted, each of these is 20,000 tokens, and the cap is 50,000.
USAGE = {"input": 2_000, "output": 3_000, "cache_read": 100_000, "cache_write": 5_000}


def shell(command):
    call = {"name": "Bash", "input": {"command": command, "timeout": 600_000}}
    return {"tool": call, "usage": USAGE}


def wait_until_there_is(path):
    return shell(f"until [ -e '{path}' ]; do sleep 0.1; done")


def after_the_resume():
    def always(turn, **condition):
        return {**condition, "turns": [{"usage": USAGE, **turn, "repeat": True}]}

    return [
        always({"text": {"verdict": "approve", "findings": []}}, match="Review the change"),
        always({"text": "Search works."}, last="search is written"),
        always(shell("echo 'by author' >> search.txt && echo search is written"), match="T003"),
    ]


def test_a_story_runs_under_a_live_budget_through_a_reload_and_a_kill(
    project, tmp_path, scratch_user
):
    project.commit({"tasks.md": BACKLOG}, "Plan the search")
    project.configure(
        limits={"max_tokens_per_story": 50_000},
        stories={"verify": ["grep -q author search.txt"]},
        agent={"name": "claude", "command": None},
    )
    commits_before = project.subjects()
    turns = [
        wait_until_there_is(tmp_path / "go-on"),
        shell("echo 'by title' > search.txt"),
        wait_until_there_is(tmp_path / "go-further"),
        wait_until_there_is(tmp_path / "never"),
    ]
    provider = FakeProvider({"rules": [{"match": "T003", "turns": turns}]}, tmp_path / "bill.jsonl")
    env = claude_environment(scratch_user, provider.url) | {
        "TALLOW_DATA_DIR": str(scratch_user / "data")
    }
    settings = {"tallow.serverPath": TALLOW, "editor.minimap.enabled": False}

    with provider, vscode(project.root, tmp_path / "vscode", settings=settings, env=env) as editor:

        def screenshot(name):
            editor.page.screenshot(path=tmp_path / f"{name}.png", animations="disabled")

        expect(editor.status).to_contain_text("Tallow")
        editor.open("tasks.md")
        editor.command("View: Toggle Primary Side Bar Visibility")
        problems = editor.problems()
        editor.command("Tallow: Run Stories")
        expect(editor.status).to_contain_text("T003 20k / 50k weighted")
        expect(editor.status).not_to_have_class(re.compile("warning-kind"))
        expect(problems).to_have_count(0)
        screenshot("1-counting")

        (tmp_path / "go-on").touch()
        # A reply's input is known before its output, and may pass the cap by itself.
        expect(editor.toast(WARNING)).to_contain_text(re.compile("(57,001|60,000) of 50,000"))
        expect(editor.toast(WARNING).get_by_role("button", name="Stop run")).to_be_visible()
        expect(editor.toast(WARNING).get_by_role("button", name="Raise cap")).to_be_visible()
        expect(problems).to_contain_text([re.compile(rf"{WARNING}: 60,000.*Ln 8, Col 1")])
        expect(editor.page.locator(".squiggly-warning")).to_have_count(1)
        expect(editor.status).to_have_class(re.compile("warning-kind"))
        screenshot("2-warning")

        (tmp_path / "go-further").touch()
        expect(editor.status).to_contain_text("T003 80k / 50k weighted")
        expect(editor.notifications()).to_have_count(1)
        worker = project.status()["pid"]

        editor.reload()
        expect(editor.status).to_contain_text("Tallow: T003 80k / 50k weighted")
        expect(editor.problems()).to_contain_text(["80,000 of 50,000"])
        assert project.status()["pid"] == worker
        screenshot("3-reloaded")

        interrupted = project.kill_worker()
        expect(editor.status).to_contain_text("Tallow interrupted: T003 80k")
        assert {name: interrupted["usage"][name] for name in COUNTERS} == provider.total()
        screenshot("4-interrupted")

        provider.script = {"rules": after_the_resume()}
        editor.command("Tallow: Resume")
        expect(editor.status).to_contain_text("Tallow finished: 140k weighted")
        expect(problems).to_have_count(0)
        expect(editor.notifications()).to_contain_text(["run finished: 1 done"])
        expect(editor.notifications()).to_have_count(1)
        screenshot("5-finished")

    [commit] = project.subjects()[len(commits_before) :]
    assert "T003" in commit
    assert project.git("show", "--name-only", "--format=").split() == ["search.txt", "tasks.md"]
    assert project.git("status", "--porcelain") == "?? tallow.toml"
    assert project.git("show", "HEAD:search.txt") == "by title\nby author"
    assert "- [x] T003" in project.git("show", "HEAD:tasks.md")
    assert len(project.events("token-budget-exceeded")) == 1
    assert {name: project.status()["usage"][name] for name in COUNTERS} == provider.total()


def test_a_story_key_is_plain_text_and_the_buttons_work(project, tmp_path, scratch_user):
    key = "1-1-$(bug)[x](command:a)"
    project.commit({"sprint-status.yaml": f'development_status:\n  "{key}": ready-for-dev\n'})
    project.configure(limits={"max_tokens_per_story": 1000})
    project.script(develop=[[{"spend": 1500, "wait_for": "never"}]])
    env = {"TALLOW_DATA_DIR": str(scratch_user / "data"), "HOME": str(scratch_user)}
    settings = {"tallow.serverPath": TALLOW}

    with vscode(project.root, tmp_path / "vscode", settings=settings, env=env) as editor:
        editor.status.click()
        editor.pick("Run stories")
        expect(editor.status).to_contain_text(f"{key} 1.5k / 1k")
        expect(editor.status.locator(".codicon-bug")).to_have_count(0)
        warning = editor.notifications().filter(has_text="budget exceeded")
        expect(warning).to_contain_text("[x] (command:a)")
        expect(warning.locator(".notification-list-item-message a")).to_have_count(0)

        warning.get_by_role("button", name="Raise cap to 3k").click()
        expect(editor.status).to_contain_text("1.5k / 3k")
        editor.command("Tallow: Stop")
        wait_for(lambda: project.status()["state"] == "stopped")
