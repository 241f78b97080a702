import os

from lsprotocol import types

from tests.support.lsp_client import lsp_session
from tests.support.project import TWO_STORIES

STORY_CAP = "max_tokens_per_story"
REFUSALS = [
    ("tallow.resume", [], "no runs yet"),
    ("tallow.stop", [None], "no runs yet"),
    ("tallow.run", [{"stroy": "T001"}], "stroy"),
    ("tallow.run", ["T001"], "takes one object"),
    ("tallow.run", [{"max_stories": 0}], "max_stories"),
    ("tallow.run", [{"story": "T404"}], "T404"),
    ("tallow.raiseBudget", [{"limit": STORY_CAP}], "tokens"),
    ("tallow.raiseBudget", [{"limit": STORY_CAP, "tokens": True}], "whole number"),
    ("tallow.raiseBudget", [{"limit": "max_dev_attempts", "tokens": 5}], "is not a cap"),
]


async def test_a_refusal_is_a_message_and_changes_nothing(project):
    settings = project.read("tallow.toml")
    async with lsp_session(project.root) as editor:
        for command, arguments, cause in REFUSALS:
            editor.messages.clear()
            await editor.execute(command, *arguments)
            [message] = await editor.until(lambda: editor.messages)
            assert cause in message.text
            assert message.type == types.MessageType.Error
    assert (project.read("tallow.toml"), project.launches()) == (settings, [])


async def test_a_dirty_tree_is_refused_with_the_file_named(project):
    project.write("draft.py", "unfinished\n")
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.run")
        await editor.until(lambda: editor.said("draft.py"))
    assert project.launches() == []


async def test_a_run_can_be_narrowed_to_one_story_and_says_what_it_lacks(project):
    project.commit({"tasks.md": TWO_STORIES})
    project.configure(stories={"verify": None})
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.run", {"story": "T002"})
        await editor.until(lambda: editor.said("verify") and "finished" in editor.status.text)
        await editor.execute("tallow.stop")
        await editor.until(lambda: editor.said("nothing to stop"))
    assert {launch["story"] for launch in project.launches()} == {"T002"}


async def test_a_run_outlives_its_server_and_a_second_is_refused(project):
    project.script(develop=[[{"spend": 100, "wait_for": "never"}]])
    async with lsp_session(project.root, env=os.environ) as editor:
        await editor.execute("tallow.run")
        await editor.until(lambda: "T001 100" in editor.status.text)
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.run")
        [told] = await editor.until(lambda: editor.messages)
        assert told.text == "A run is already going, and is working on T001."
        assert told.type == types.MessageType.Info
        told.click("Stop run")
        await editor.until(lambda: "stopped" in editor.status.text)


async def test_a_pause_offers_resume_and_the_agents_words_are_no_link(project):
    blocked = {"say": "BLOCKED: see [the docs](command:workbench.action.quit)"}
    project.script(develop=[[blocked], [{"shell": "echo work > work.txt"}]])
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.run")
        [pause] = await editor.until(lambda: editor.said("paused"))
        assert "[the docs] (command:workbench.action.quit)" in pause.text
        pause.click("Resume")
        await editor.until(lambda: "finished" in editor.status.text)
