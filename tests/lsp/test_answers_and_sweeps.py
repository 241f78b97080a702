import json

from tests.support.lsp_client import lsp_session

LEDGER = "# Deferred\n\n" + "".join(f"### DW-{n}: Entry {n}\nstatus: open\n\n" for n in (1, 2))


async def test_an_answer_reaches_the_next_session_whose_log_opens_as_a_file(project):
    work = {"shell": "echo work > work.txt", "say": "Used spaces."}
    project.script(develop=[[{"say": "BLOCKED: Tabs or spaces?"}], [work]])
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.run")
        [pause] = await editor.until(lambda: editor.said("paused"))
        pause.click("Answer")
        [how] = await editor.until(lambda: editor.said("tallow answer --story T001"))
        assert "Tabs or spaces?" in how.text

        await editor.execute("tallow.answer", {"text": " "})
        await editor.until(lambda: editor.said("An answer has from 1"))
        await editor.execute("tallow.answer", {"text": "Spaces, four"})
        await editor.until(lambda: "finished" in editor.status.text)
        assert "Their answer: Spaces, four" in project.launches()[1]["prompt"]

        await editor.execute("tallow.showSession", {"story": "T001"})
        [log] = await editor.until(lambda: editor.opened)
        assert "Used spaces." in log.read_text()


async def test_a_sweep_bundles_warning_is_a_diagnostic_on_its_entry(project):
    project.commit({"deferred-work.md": LEDGER})
    project.configure(limits={"max_tokens_per_story": 150})
    ruling = {"action": "bundle", "ids": ["DW-2"], "note": "Tidy up"}
    project.script(
        triage=[[{"spend": 5, "say": json.dumps({"triage": [ruling]})}]],
        develop=[[{"spend": 200, "wait_for": "never"}]],
    )
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.sweep")
        [warning] = await editor.until(
            lambda: editor.diagnostics(project.root / "deferred-work.md", "token-budget-exceeded")
        )
    assert LEDGER.splitlines()[warning.range.start.line] == "### DW-2: Entry 2"
