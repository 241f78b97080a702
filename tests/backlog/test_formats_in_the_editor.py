import pytest

from tests.backlog.test_running_formats import project_with
from tests.support.backlogs import FIX_PLAN, FLAT_KIRO, HEADINGS, OPENSPEC
from tests.support.lsp_client import lsp_session


@pytest.mark.parametrize(
    ("plan", "row", "mistake"),
    [
        (FLAT_KIRO, "Total the loaves", "- [?] 9. Unsure"),
        (OPENSPEC, "Refuse a late return", "- [?] 9.1 Unsure"),
        (FIX_PLAN, "Read the tide table", "- [?] Unsure"),
        (HEADINGS, "US-4: Passenger list", "### US-9: Unsure"),
    ],
    ids=["kiro", "openspec", "fix plan", "headings"],
)
async def test_a_format_has_diagnostics_lenses_and_hints(tmp_path, plan, row, mistake):
    project = project_with(tmp_path, plan.files)
    path, lines = project.root / plan.name, plan.text.splitlines()
    [line] = [number for number, text in enumerate(lines) if text.endswith(row)]
    async with lsp_session(project.root) as editor:
        editor.open(path, f"{plan.text}\n{mistake}\n")
        [warning] = await editor.until(lambda: editor.diagnostics(path))
        assert (warning.range.start.line, "skipped" in warning.message) == (len(lines) + 1, True)

        [lens] = [each for each in await editor.lenses(path) if each.range.start.line == line]
        await editor.execute(lens.command.command, *lens.command.arguments)
        await editor.until(lambda: "finished" in editor.status.text)
        assert project.stages() == [f"{plan.to_do[0]}:develop"]
        [hint] = await editor.hints(path)
        assert (hint.position.line, hint.label.startswith("100")) == (line, True)
