"""Advice in a notification names the editor's action, and has its button."""

import re

from tallow.lsp.advice import with_editors_advice
from tallow.lsp.cockpit import answer
from tallow.lsp.context import Abilities
from tallow.meter.halt import cannot_price
from tallow.views.buttons import Button, Stop
from tallow.views.editor.notices import Notice
from tests.support.lsp_client import lsp_session
from tests.support.project import TWO_STORIES


async def test_a_refusals_button_does_what_it_advises(project):
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.showReport")
        [refusal] = await editor.until(lambda: editor.messages)
        assert refusal.text == "This project has no runs yet. “Tallow: Run Stories” starts one."
        refusal.click("Run Stories")
        await editor.until(lambda: "finished" in editor.status.text)


async def test_a_question_that_reads_as_advice_stays_a_question(project):
    question = "This project has no runs yet. `tallow run` starts one."
    project.script(develop=[[{"spend": 5, "say": f"BLOCKED: {question}"}]])
    project.tallow("run", expect=3)
    async with lsp_session(project.root) as editor:
        [asked] = await editor.until(lambda: editor.messages)
        assert asked.text.endswith(question)
        assert "Run Stories" not in asked.buttons
        assert question in editor.status.tooltip


async def test_a_stored_reason_has_the_editors_advice_in_the_tooltip(project):
    project.configure(limits={"max_tokens_per_run": 100})
    project.script(develop=[[{"spend": 500, "wait_for": "never"}]])
    assert "`tallow resume --budget" in project.json("run", expect=3)["reason"]
    async with lsp_session(project.root) as editor:
        await editor.until(lambda: "Its work is kept" in editor.status.tooltip)
        assert "tallow resume" not in editor.status.tooltip


def test_only_an_editor_that_has_the_action_is_advised_to_take_it():
    notice = Notice(cannot_price("mine"), "error")
    assert with_editors_advice(notice, Abilities()) == notice
    advised = with_editors_advice(notice, Abilities(cockpit=True))
    assert [button.title for button in advised.buttons] == ["Update Prices"]


def test_a_button_that_is_there_already_is_not_added():
    buttons = [Button("Stop night", Stop("a-run"))]
    notice = Notice("A night is trying that edit now. `tallow stop` ends it.", "error", buttons)
    assert with_editors_advice(notice, Abilities()).buttons == buttons


async def test_nothing_shown_of_a_deferral_and_a_pause_names_a_terminal_command(project):
    project.commit({"tasks.md": TWO_STORIES})
    project.configure(limits={"max_tokens_per_run": 5000}, stories={"verify": ["false"]})
    project.script(develop=[[{"shell": "echo work >> work.txt", "spend": 5}]])
    first = project.json("run", "--story", "T001", expect=4)["run"]
    project.script(develop=[[{"spend": 6000, "wait_for": "never"}]])
    second = project.json("run", "--story", "T002", expect=3)["run"]

    shown = [answer(f"tallow/{what}", project.root, {}) for what in ("overview", "menu")]
    shown += [answer("tallow/overview", project.root, {"run": run}) for run in (first, second)]
    async with lsp_session(project.root) as editor:
        for count, run in enumerate((first, second), 1):
            await editor.execute("tallow.showReport", {"run": run})
            await editor.until(lambda count=count: len(editor.opened) == count)
        await editor.execute("tallow.showDetails")
        await editor.until(lambda: editor.opened[2:] and editor.messages)
    shown += [editor.status, editor.messages, editor.published]
    shown += [path.read_text() for path in editor.opened]
    assert "T001 was deferred" in str(shown)
    assert re.findall(r".{0,80}\btallow (?:resume|restore|run|status).*", str(shown)) == []
