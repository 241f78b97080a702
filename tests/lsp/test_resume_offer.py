from tests.support.lsp_client import lsp_session


async def test_an_interrupted_run_is_offered_once_when_an_editor_opens(project):
    finishes = [{"spend": 1, "shell": "touch work.txt"}]
    project.script(develop=[[{"spend": 100, "wait_for": "never"}], finishes])
    project.tallow("run", "--detach")
    project.wait_for_spend(100)
    project.kill_worker()

    async with lsp_session(project.root) as editor:
        [offer] = await editor.until(lambda: editor.said("was interrupted"))
        offer.click("Resume")
        await editor.until(lambda: "finished" in editor.status.text)

    assert editor.messages == [offer]
    assert "T001" in project.subjects()[-1]
