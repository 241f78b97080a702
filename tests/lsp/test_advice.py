"""Advice in a notification names the editor's action, and has its button."""

from tallow.lsp.advice import with_editors_advice
from tallow.lsp.context import Abilities
from tallow.meter.halt import cannot_price
from tallow.views.buttons import Button, Stop
from tallow.views.editor.notices import Notice
from tests.support.lsp_client import lsp_session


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
