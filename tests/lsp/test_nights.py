"""Nights, as an editor sees them."""

import subprocess
import sys
import threading
from unittest.mock import patch

import pytest

from tallow.night.edits.staging import pending
from tallow.runs.nights import start_night
from tallow.runs.project import find_project
from tallow.runs.proposals import adopt
from tallow.store.database import Store
from tallow.views.buttons import RaiseBudget, RunNight
from tallow.views.editor.history import History
from tallow.views.editor.overview import overview_rows
from tallow.views.editor.project_files import ProjectFiles
from tallow.views.editor.project_view import view_project
from tallow.views.editor.run_notices import claim_notices
from tests.support.dialogs import Person
from tests.support.lsp_client import lsp_session
from tests.support.night_world import RULES, NightWorld, write_project
from tests.support.project import wait_for

REACHED = "night-budget-reached"


@pytest.fixture
def world(project):
    with NightWorld() as world:
        write_project(project.root, train=4, val=4, test=2)
        project.commit({name: project.read(name) for name in ("CLAUDE.md", "tasks.json")})
        model = {"backend": "openai", "name": "target", "base_url": world.url}
        project.configure(night={"model": model, "optimizer": {"name": "optimizer"}})
        yield world


def line_of(project, name, text):
    return next(n for n, line in enumerate(project.read(name).splitlines()) if text in line)


async def test_a_night_at_its_cap_warns_once_and_the_button_carries_it_on(project, world):
    project.configure(limits={"max_tokens_per_night": 1000})
    settings, text = project.root / "tallow.toml", project.read("tallow.toml")
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.runNight")
        await editor.until(lambda: "finished: night" in editor.status.text)
        [diagnostic] = editor.diagnostics(settings, REACHED)
        assert diagnostic.range.start.line == line_of(project, "tallow.toml", "per_night")
        assert "of 1,000 weighted" in diagnostic.message
        assert editor.status.severity == "warning"
        [warning] = await editor.until(lambda: editor.said("night token budget reached"))

        project.configure(limits={"max_tokens_per_night": 9_000_000})
        await editor.until(lambda: not editor.diagnostics(settings))
        project.configure(limits={"max_tokens_per_night": 1000})
        await editor.until(lambda: editor.diagnostics(settings, REACHED))

        calls = len(world.bill)
        warning.click(warning.buttons[0])
        await editor.until(lambda: len(project.events("night-end")) == 2)
        assert len(world.bill) > calls
    assert len(editor.said("night token budget reached")) == 1
    assert project.read("tallow.toml") == text


async def test_with_no_settings_file_the_warning_is_on_line_one_until_the_next_night(
    project, world, scratch_user
):
    project.configure(limits={"max_tokens_per_night": 1000})
    settings, users = project.root / "tallow.toml", scratch_user / ".config/tallow/config.toml"
    users.parent.mkdir(parents=True)
    settings.rename(users)
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.runNight", {"tasks": "tasks.json", "dry_run": True})
        await editor.until(lambda: "finished" in editor.status.text)
        assert [each.range.start.line for each in editor.diagnostics(settings, REACHED)] == [0]
        world.status = lambda number: 401
        await editor.execute("tallow.runNight")
        await editor.until(lambda: "failed" in editor.status.text)
        assert editor.diagnostics(settings) == []


async def test_a_proposal_is_reviewed_adopted_undone_and_discarded(project, world):
    before = project.read("CLAUDE.md")
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.runNight")
        [ready] = await editor.until(lambda: editor.said("has a proposal"))
        await editor.until(lambda: "proposal ready" in editor.status.text)
        assert ready.buttons == ["Review", "Adopt"]
        ready.click("Review")
        [report] = await editor.until(lambda: editor.opened)
        assert (report.name, report.exists()) == ("report.md", True)

        await editor.execute("tallow.adopt", {"skills": ["nonesuch"]})
        await editor.until(lambda: editor.said("no pending proposal for nonesuch"))
        assert project.read("CLAUDE.md") == before
        await editor.execute("tallow.adopt")
        [adopted] = await editor.until(lambda: editor.said("Adopted"))
        await editor.until(lambda: "proposal" not in editor.status.text)
        assert RULES["b"] in project.read("CLAUDE.md")

        adopted.click("Undo")
        await editor.until(lambda: "proposal ready" in editor.status.text)
        assert project.read("CLAUDE.md") == before
        await editor.execute("tallow.discard")
        await editor.until(lambda: "proposal" not in editor.status.text)


def test_a_proposal_adopted_with_no_editor_open_is_not_offered(project, world):
    with Store() as store:
        found = find_project(project.root)
        start_night(store, found)
        project.wait_for_state("finished")
        adopt(store, found, pending(store, found.id))
        assert project.events("proposal-ready")
        assert claim_notices(store, found) == []


async def test_a_night_and_a_story_both_show_and_one_stop_ends_both(project, world):
    answer = threading.Event()
    world.status = lambda number: answer.wait() and 200
    project.script(develop=[[{"spend": 100, "wait_for": "never"}]])
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.run")
        await editor.until(lambda: "T001 100" in editor.status.text)
        await editor.execute("tallow.runNight")
        await editor.until(lambda: "· night (" in editor.status.text)
        assert "T001 100" in editor.status.text
        night = {"limit": "max_tokens_per_night", "tokens": 700_000, "run": project.status()["run"]}
        await editor.execute("tallow.raiseBudget", night)
        await editor.until(lambda: "0 / 700k" in editor.status.text)
        await editor.execute("tallow.stop")
        await editor.until(lambda: len(editor.said("is stopped")) == 2)
    answer.set()


@pytest.mark.parametrize("limit", ["max_tokens_per_run", "max_tokens_per_day"])
async def test_a_hard_cap_shows_on_its_line_and_the_button_resumes(project, limit):
    project.configure(limits={limit: 1000})
    project.script(develop=[[{"spend": 1500, "wait_for": "never"}], [{"shell": "echo a > a.txt"}]])
    settings = project.root / "tallow.toml"
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.run")
        [pause] = await editor.until(lambda: editor.said(f"{limit} is reached"))
        [diagnostic] = await editor.until(lambda: editor.diagnostics(settings, "run-paused"))
        assert diagnostic.range.start.line == line_of(project, "tallow.toml", limit)
        pause.click("Resume with a cap of 3k")
        await editor.until(lambda: "finished" in editor.status.text)
        assert editor.diagnostics(settings) == []


async def test_a_handoff_pause_opens_the_prompts(project, world):
    project.configure(night={"model": {"backend": "handoff"}, "optimizer": None})
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.runNight")
        [prompts] = await editor.until(lambda: editor.opened)
        [pause] = await editor.until(lambda: editor.said("Prompts are waiting"))
    assert (prompts.name, prompts.exists(), pause.buttons) == ("PROMPTS.md", True, ["Resume"])


def test_mistakes_in_the_tasks_file_are_found_only_where_nights_are_set_up(project, world):
    files = ProjectFiles(project.root)
    assert files.problems() == []
    project.write("tasks.json", project.read("tasks.json").replace('"t1"', '"t0"'))
    [problem] = files.problems()
    assert (problem.path.name, "same id" in problem.message) == ("tasks.json", True)

    project.configure(night={"tasks": "gone.json"})
    [problem] = files.problems()
    assert problem.line - 1 == line_of(project, "tallow.toml", "gone.json")
    project.write("tallow.toml", "")
    assert files.problems() == []


def test_the_server_starts_without_night_code_and_never_imports_a_model_sdk(project, world):
    script = """
import pathlib, sys, tallow.lsp.server
from tallow.lsp.commands import Abilities, Command, execute
def run(name): return execute(Command(f"tallow.{name}"), [], pathlib.Path.cwd(), Abilities())
def loaded(*names): return sorted(m for m in sys.modules if m.startswith(names))
print(loaded("tallow.night", "tallow.models"))
from tallow.lsp.cockpit import answer
answer("tallow/overview", pathlib.Path.cwd(), {})
print(loaded("psutil", "tallow.runs.scheduling", "tallow.hooks.install", "tallow.trials.engine"))
print(run("runNight"))
for name in ("stop", "resume", "reviewProposal", "adopt", "undo", "discard"):
    run(name)
print(loaded("httpx2", "anthropic"))
"""
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=True)
    assert (done.stdout.splitlines(), done.stderr) == (["[]"] * 4, "")


def test_a_refresh_does_no_more_for_a_long_history(project):
    project.configure(limits={"max_tokens_per_story": 10})
    project.script(develop=[[{"spend": 100}, {"shell": "date +%N >> work.txt"}]] * 3)

    def queries_after_story(key):
        project.commit({"tasks.md": f"{project.read('tasks.md')}- [ ] {key} More\n"})
        project.tallow("run", "--story", key)
        with Store() as store:
            history, files = History(find_project(project.root).id), ProjectFiles(project.root)
            view_project(store, history, files)
            with patch.object(store, "rows", wraps=store.rows) as rows:
                view_project(store, history, files)
        return rows.call_count, len(project.events("token-budget-exceeded"))

    first = queries_after_story("T002")
    assert min(first) > 0
    assert queries_after_story("T003") == first


def night_row(project):
    with Store() as store:
        return overview_rows(store, find_project(project.root))[-1].children[0]


@pytest.mark.parametrize("hears_it_live", [True, False])
async def test_one_cap_is_one_notice_and_a_cap_raised_in_the_file_offers_resume(
    project, world, hears_it_live
):
    project.configure(limits={"max_tokens_per_night": 1000})
    settings, answer, person = project.root / "tallow.toml", threading.Event(), Person(project)
    world.status = lambda number: (number < 3 or answer.wait()) and 200
    person.do(RunNight())
    wait_for(lambda: project.events(REACHED))
    if not hears_it_live:
        answer.set()
        project.wait_for_state("finished")
    async with lsp_session(project.root) as editor:
        [warning] = await editor.until(lambda: editor.said("night token budget reached"))
        assert ("Show report" in warning.buttons) is not hears_it_live
        answer.set()
        await editor.until(lambda: "finished" in editor.status.text)
        skipped = "Skipped: skill edits, memory edits, held-out test"
        await editor.until(lambda: skipped in editor.diagnostics(settings, REACHED)[0].message)

        project.configure(limits={"max_tokens_per_night": 9_000_000})
        await editor.until(lambda: not editor.diagnostics(settings))
        too_small = editor.said("unlikely to buy one proposal")
        assert [each for each in editor.messages if each not in too_small] == [warning]
        [row] = person.rows("Waiting for you")
        assert [each["command"] for each in row["actions"]] == ["tallow.resume"]

        warning.click(warning.buttons[0])
        await editor.until(lambda: editor.said("has a proposal"))
        await editor.until(lambda: "finished" in editor.status.text)
        assert "/ 9M" in editor.status.text
    assert editor.said("budget reached") + editor.said("has ended") == [warning]
    late = RaiseBudget("max_tokens_per_night", project.status()["run"])
    assert "finished every step" in person.do(late).text


def test_a_warning_that_waited_past_a_raise_in_the_file_offers_resume(project, world):
    project.configure(limits={"max_tokens_per_night": 1000})
    Person(project).do(RunNight())
    project.wait_for_state("finished")
    project.configure(limits={"max_tokens_per_night": 9_000_000})
    with Store() as store:
        warning = claim_notices(store, find_project(project.root))[-1]
    assert [button.title for button in warning.buttons] == ["Resume", "Show report"]


async def test_a_night_that_meets_its_raised_cap_says_so_as_it_ends(project, world):
    project.configure(limits={"max_tokens_per_night": 1000})
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.runNight")
        await editor.until(lambda: "finished" in editor.status.text)
        spent = project.status()["usage"]["weighted"]
        await editor.execute("tallow.resume", {"budget": spent + 1})
        [told] = await editor.until(lambda: editor.said("The night has ended"))
    assert ("Skipped" in told.text, told.buttons[-1]) == (True, "Show report")


@pytest.mark.parametrize(
    ("chance", "message", "row"),
    [
        ((0, 0), "No edit improved", "no edit kept"),
        ((1, 1), "No training task failed", "no edit kept"),
        (None, "no tasks to learn from", "nothing to learn from"),
    ],
)
async def test_a_night_that_stages_nothing_says_why(project, world, chance, message, row):
    world.chance = chance
    if chance is None:
        (project.root / "tasks.json").unlink()
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.runNight")
        [told] = await editor.until(lambda: editor.said(message))
    assert told.buttons == ["Show report"]
    shown = night_row(project)
    assert row in shown.description
    assert ("→" in shown.description, shown.mark) == (False, "unchanged")


async def test_a_cap_too_small_for_a_proposal_is_told_while_the_night_runs(project, world):
    project.configure(limits={"max_tokens_per_night": 1000})
    may_answer = threading.Event()
    world.status = lambda number: may_answer.wait(120) and 200
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.runNight")
        try:
            [told] = await editor.until(lambda: editor.said("unlikely to buy one proposal"))
        finally:
            may_answer.set()
        await editor.until(lambda: editor.said("night token budget reached"))
    assert told.buttons[-1] == "Stop night"
    assert editor.said("unlikely to buy one proposal") == [told]
