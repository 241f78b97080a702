import os
from pathlib import Path

import pytest

from tests.support.lsp_client import lsp_session
from tests.support.project import ONE_STORY


async def lines_become(editor, path, lines):
    await editor.until(lambda: [d.range.start.line + 1 for d in editor.diagnostics(path)] == lines)
    return " ".join(diagnostic.message for diagnostic in editor.diagnostics(path))


async def test_mistakes_in_the_settings_follow_the_file_on_disk(project):
    path = project.root / "tallow.toml"
    project.write("tallow.toml", "[limits]\nmax_tokens_per_stroy = 5\n")
    async with lsp_session(project.root) as editor:
        assert "max_tokens_per_story" in await lines_become(editor, path, [2])
        path.write_bytes(b"\n\n\n# caf\xe9\n")
        assert "UTF-8" in await lines_become(editor, path, [4])
        project.write("tallow.toml", "\ufeff[limits]\r\n\r\nmax_tokens_per_story = -1\r\n")
        assert "max_tokens_per_story" in await lines_become(editor, path, [3])
        project.write("tallow.toml", '[stories]\nbacklog = "gone.md"\n')
        assert "gone.md" in await lines_become(editor, path, [2])
        path.unlink()
        await lines_become(editor, path, [])
    assert editor.messages == []


async def test_mistakes_in_the_backlog_follow_the_file_on_disk(project):
    path = project.root / "tasks.md"
    async with lsp_session(project.root) as editor:
        project.write("tasks.md", ONE_STORY + "- [ ] T001 The same key\n")
        assert "T001" in await lines_become(editor, path, [3, 4])
        project.write("tasks.md", ONE_STORY)
        await lines_become(editor, path, [])


async def test_diagnostics_use_the_path_that_the_editor_opened(project, tmp_path):
    project.write("tallow.toml", "[limits\n")
    link = tmp_path / "lié #1"
    link.symlink_to(project.root)
    async with lsp_session(link) as editor:
        await lines_become(editor, link / "tallow.toml", [1])


@pytest.mark.parametrize("opened", ["nothing", "no repository", "another kind of project"])
async def test_a_window_with_nothing_for_tallow_stays_quiet(project, tmp_path, opened):
    (project.root / "tallow.toml").unlink()
    project.write("tasks.md", "Thoughts, with no boxes.\n")
    folder = {"no repository": tmp_path, "another kind of project": project.root}.get(opened)
    async with lsp_session(folder) as editor:
        assert editor.status.text == ""
    assert (editor.messages, editor.published) == ([], [])


async def test_a_folder_that_becomes_a_project_is_noticed(project):
    (project.root / ".git").rename(project.root / "aside")
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.run")
        await editor.until(lambda: editor.said("git init"))
        (project.root / "aside").rename(project.root / ".git")
        await editor.until(lambda: editor.status.text == "Tallow")


async def test_opening_a_folder_executes_nothing_from_it_and_writes_nothing_to_it(project):
    trap = f"touch '{project.root}/executed'"
    project.configure(stories={"verify": [trap]}, agent={"command": ["sh", "-c", trap]})
    project.write("platformdirs.py", f"import os; os.system({trap!r})")
    project.git("config", "core.fsmonitor", trap)
    before = set(project.root.rglob("*"))
    async with lsp_session(project.root, env=os.environ) as editor:
        assert editor.status.text == "Tallow"
    assert set(project.root.rglob("*")) == before


async def test_an_unreadable_store_shows_in_the_status_bar_until_it_is_mended(project):
    database = Path(os.environ["TALLOW_DATA_DIR"], "tallow.db")
    database.parent.mkdir()
    database.write_text("This is not a database. " * 100)
    async with lsp_session(project.root) as editor:
        assert editor.status.severity == "error"
        assert str(database) in editor.status.tooltip
        database.unlink()
        await editor.until(lambda: editor.status.text == "Tallow")
