"""Story rules 4 to 6, as an editor sees them."""

import asyncio

import pytest
from lsprotocol import types

from tests.support.lsp_client import lsp_session
from tests.support.project import TWO_STORIES

EXCEEDED = "token-budget-exceeded"
WARNING = "story token budget exceeded: T001"
WORK = {"shell": "echo work > work.txt"}


@pytest.fixture
def backlog(project):
    """The story spends 600, 1,200 and 1,800 against a cap of 1,000, when released each time."""
    project.configure(limits={"max_tokens_per_story": 1000})
    steps = [{"spend": 600, "wait_for": name} for name in ("second", "third", "finish")]
    project.script(develop=[[*steps, WORK], [{"spend": 1}, WORK]])
    return project.root / "tasks.md"


async def shows(editor, backlog, figure):
    def found():
        return [each for each in editor.diagnostics(backlog, EXCEEDED) if figure in each.message]

    [diagnostic] = await editor.until(found)
    return diagnostic


async def test_a_story_warns_on_its_line_while_the_agent_works_until_it_is_done(project, backlog):
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.run")
        await editor.until(lambda: "T001 600 / 1k" in editor.status.text)
        assert (editor.status.severity, editor.published, editor.messages) == ("info", [], [])

        project.release("second")
        diagnostic = await shows(editor, backlog, "1,200 of 1,000")
        assert (diagnostic.range.start.line, diagnostic.source) == (2, "tallow")
        assert diagnostic.severity == types.DiagnosticSeverity.Warning
        [warning] = await editor.until(lambda: editor.messages)
        assert warning.text.startswith(f"{WARNING}: 1,200 of 1,000 weighted tokens (1,200 raw)")
        assert "advisory: story continues" in warning.text
        assert warning.buttons == ["Stop run", "Raise cap to 2.4k"]
        assert editor.status.severity == "warning"

        project.release("third")
        await shows(editor, backlog, "1,800 of 1,000")
        project.release("finish")
        await editor.until(lambda: "finished" in editor.status.text)
        await editor.until(lambda: not editor.diagnostics(backlog))
    assert editor.messages == [warning]


async def test_two_windows_and_a_restart_share_one_notification(project, backlog):
    async with lsp_session(project.root) as first, lsp_session(project.root) as second:
        await first.execute("tallow.run")
        project.release("second")
        await shows(first, backlog, "1,200")
        await shows(second, backlog, "1,200")
        await first.until(lambda: first.messages + second.messages)
    async with lsp_session(project.root) as restarted:
        await shows(restarted, backlog, "1,200")
        project.release("third")
        await shows(restarted, backlog, "1,800")
    assert len(first.messages + second.messages + restarted.messages) == 1


async def test_a_warning_raised_with_no_editor_open_is_shown_once(project, backlog):
    project.script(develop=[[{"spend": 600}]])  # It changes nothing, twice, and is deferred.
    project.tallow("run", expect=4)
    for expected_warnings in (1, 0):
        async with lsp_session(project.root) as editor:
            await shows(editor, backlog, "1,200 of 1,000")
        assert len(editor.said(WARNING)) == expected_warnings


@pytest.mark.parametrize(("cap", "buttons"), [(1_000, ["Raise cap to 12k"]), (50_000, [])])
async def test_a_late_warning_offers_a_cap_for_todays_figures(project, backlog, cap, buttons):
    project.script(develop=[[{"spend": 3_000}]])
    project.tallow("run", expect=4)
    project.configure(limits={"max_tokens_per_story": cap})
    async with lsp_session(project.root) as editor:
        [warning] = await editor.until(lambda: [m for m in editor.messages if WARNING in m.text])
    assert warning.buttons == buttons


async def test_a_story_left_by_a_stopped_run_and_ticked_by_hand_has_no_diagnostic(project, backlog):
    project.script(develop=[[{"spend": 1_200}, {"wait_for": "never"}], [{"shell": "touch work"}]])
    project.tallow("run", "--detach")
    project.wait_for_spend(1_200)
    project.tallow("stop")
    async with lsp_session(project.root) as editor:
        await shows(editor, backlog, "1,200")
        project.write("tasks.md", "- [x] T001 By hand\n- [ ] T002 Another\n")
        project.tallow("run")
        await editor.until(lambda: not editor.diagnostics(backlog))


async def test_an_editor_that_has_no_buttons_still_gets_the_warning(project, backlog):
    project.release("second")
    async with lsp_session(project.root) as editor:
        del editor.client.protocol.fm.features[types.WINDOW_SHOW_MESSAGE_REQUEST]
        await editor.execute("tallow.run")
        await editor.until(lambda: editor.said(WARNING))
    assert [message.buttons for message in editor.messages] == [[]]


async def test_the_diagnostic_follows_its_row_and_goes_when_a_person_ticks_it(project, backlog):
    project.script(develop=[[{"spend": 600}]])
    project.tallow("run", expect=4)
    async with lsp_session(project.root) as editor:
        await shows(editor, backlog, "1,200")
        project.write("tasks.md", f"Two new\nlines.\n{TWO_STORIES}")
        await editor.until(lambda: [d.range.start.line for d in editor.diagnostics(backlog)] == [4])
        project.write("tasks.md", TWO_STORIES.replace("[ ] T001", "[x] T001"))
        await editor.until(lambda: not editor.diagnostics(backlog))


async def test_a_killed_worker_shows_and_resuming_does_not_warn_again(project, backlog):
    project.release("second")
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.run")
        await editor.until(lambda: editor.said(WARNING))
        await asyncio.to_thread(project.kill_worker)
        await editor.until(lambda: "interrupted" in editor.status.text)
        assert editor.diagnostics(backlog, EXCEEDED)

        await editor.execute("tallow.resume")
        await editor.until(lambda: "finished" in editor.status.text)
    assert len(editor.messages) == 1
    assert len(project.subjects()) == 2


async def test_the_raise_button_clears_the_warning_for_that_story_alone(project, backlog):
    settings = project.read("tallow.toml")
    project.release("second")
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.run")
        await shows(editor, backlog, "1,200")
        [warning] = await editor.until(lambda: editor.messages)
        warning.click("Raise cap")
        await editor.until(lambda: "1.2k / 2.4k" in editor.status.text)
        assert (editor.diagnostics(backlog), editor.status.severity) == ([], "info")
    assert project.read("tallow.toml") == settings


async def test_the_offer_to_raise_can_be_asked_for_again(project, backlog):
    project.release("second")
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.raiseBudget")
        await editor.until(lambda: editor.said("No story is over its cap"))
        await editor.execute("tallow.run")
        await editor.until(lambda: editor.said(WARNING))
        await editor.execute("tallow.raiseBudget")
        [offer] = await editor.until(lambda: editor.said("T001 has spent 1,200 of 1,000"))
        offer.click("Raise cap to 2.4k")
        await editor.until(lambda: "1.2k / 2.4k" in editor.status.text)


async def test_raising_the_setting_edits_the_file_and_rearms_the_warning(project, backlog):
    project.release("second")
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.run")
        await shows(editor, backlog, "1,200")
        await editor.execute(
            "tallow.raiseBudget", {"limit": "max_tokens_per_story", "tokens": 1500}
        )
        await editor.until(lambda: not editor.diagnostics(backlog))
        assert "max_tokens_per_story = 1500" in project.read("tallow.toml")
        project.release("third")
        await editor.until(lambda: editor.said("1,800 of 1,500"))
    assert len(editor.said(WARNING)) == 2


async def test_the_stop_button_stops_the_run_and_the_diagnostic_stays(project, backlog):
    project.release("second")
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.run")
        [warning] = await editor.until(lambda: editor.messages)
        warning.click("Stop run")
        await editor.until(lambda: "stopped" in editor.status.text)
        assert editor.diagnostics(backlog, EXCEEDED)
    assert project.status()["state"] == "stopped"


async def test_a_session_over_its_cap_does_not_hide_the_story_over_its_own(project, backlog):
    project.configure(limits={"max_tokens_per_session": 1100})
    project.release("second")
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.run")
        await editor.until(lambda: len(editor.diagnostics(backlog)) == len(editor.messages) == 2)
        codes = {diagnostic.code for diagnostic in editor.diagnostics(backlog)}
        assert codes == {EXCEEDED, "session-budget-exceeded"}
