import pytest
from lsprotocol import types

from tests.support.lsp_client import at, lsp_session


@pytest.mark.parametrize(("encoding", "column"), [("utf-16", 24), ("utf-8", 26)])
async def test_help_and_mistakes_follow_the_typing(project, encoding, column):
    project.configure(usage={"watch": False})
    path = project.root / "tallow.toml"
    async with lsp_session(project.root, encoding=encoding) as editor:
        editor.open(path, '# \u2028\r\nagent = { model = "🕯", sandb }\r\n')
        [mistake] = await editor.until(lambda: editor.diagnostics(path))
        assert mistake.range.start.line == 1
        items = {item.label: item for item in await editor.complete(path, at(1, column + 3))}
        assert "model" not in items
        assert items["sandbox"].text_edit == types.TextEdit(
            range=types.Range(at(1, column), at(1, column + 5)), new_text="sandbox = "
        )

        editor.type(path, 'agent = { model = "🕯", sandbox = true }\n')
        assert "Confine" in (await editor.hover(path, at(0, column))).contents.value
        await editor.until(lambda: not editor.diagnostics(path))
