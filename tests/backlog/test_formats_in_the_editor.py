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
        (HEADINGS, "US-4: Passenger list", "## US-9: Unsure"),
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
        assert (warning.range.start.line, "skipped" in warning.message.lower()) == (
            len(lines) + 1,
            True,
        )

        [lens] = [each for each in await editor.lenses(path) if each.range.start.line == line]
        await editor.execute(lens.command.command, *lens.command.arguments)
        await editor.until(lambda: "finished" in editor.status.text)
        assert project.stages() == [f"{plan.to_do[0]}:develop"]
        [hint] = await editor.hints(path)
        assert (hint.position.line, hint.label.startswith("100")) == (line, True)


async def test_the_editor_chooses_a_backlog_and_changes_one_line_of_the_settings(tmp_path):
    project = project_with(tmp_path, FLAT_KIRO.files | OPENSPEC.files)
    before = "# Mine\n" + project.read("tallow.toml")
    project.write("tallow.toml", before)
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.chooseBacklog", {"path": "../outside.md"})
        await editor.until(lambda: editor.said("outside the project"))
        await editor.execute("tallow.chooseBacklog")
        [question] = await editor.until(lambda: editor.said("Choose Backlog"))
        assert question.buttons == [
            f"{FLAT_KIRO.name} (3 of 5 to do, in use)",
            f"{OPENSPEC.name} (2 of 3 to do)",
            "openspec/changes/add-search/tasks.md (0 of 1 to do)",
        ]
        question.click(OPENSPEC.name)
        await editor.until(lambda: editor.said("New runs work through"))
        assert project.read("tallow.toml").replace(f'backlog = "{OPENSPEC.name}"\n', "") == before
        editor.open(path := project.root / OPENSPEC.name)
        assert [lens.command.title for lens in await editor.lenses(path)] == ["Run", "Run"]

        (project.root / OPENSPEC.name).unlink()  # As when the change is archived.
        await editor.execute("tallow.chooseBacklog")
        [question] = await editor.until(lambda: editor.said("Choose Backlog")[1:])
        question.click("Automatic")
        await editor.until(lambda: editor.said(f"Now that is {FLAT_KIRO.name}"))
        assert project.read("tallow.toml") == before
