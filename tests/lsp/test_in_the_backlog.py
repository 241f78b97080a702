"""Lenses, hints, hovers and quick fixes, over the protocol."""

import pytest
from lsprotocol import types

from tests.support.lsp_client import at, lsp_session
from tests.support.project import TWO_STORIES

COMMENT = "# Keep this.\n"


@pytest.fixture
def backlog(project):
    """T001 spends 1,200 against a cap of 1,000, and 600 more when released."""
    project.commit({"tasks.md": TWO_STORIES})
    project.configure(limits={"max_tokens_per_story": 1000}, usage={"watch": False})
    project.write("tallow.toml", COMMENT + project.read("tallow.toml"))
    project.script(develop=[[{"spend": 1200, "wait_for": "more"}, {"spend": 600, "wait_for": "x"}]])
    return project.root / "tasks.md"


async def click(editor, command):
    await editor.execute(command.command, *command.arguments)


async def lens_titles(editor, path):
    return [(lens.range.start.line, lens.command.title) for lens in await editor.lenses(path)]


async def run_past_the_cap(editor, backlog):
    editor.open(backlog)
    await click(editor, (await editor.lenses(backlog))[0].command)
    await editor.until(lambda: editor.diagnostics(backlog))


def applied(text, edit):
    lines, start, end = text.split("\n"), edit.range.start, edit.range.end
    before = "\n".join([*lines[: start.line], lines[start.line][: start.character]])
    after = "\n".join([lines[end.line][end.character :], *lines[end.line + 1 :]])
    return before + edit.new_text + after


async def test_from_the_lens_to_the_warning_to_a_higher_cap(project, backlog):
    async with lsp_session(project.root) as editor:
        editor.open(project.root / "tallow.toml")
        await run_past_the_cap(editor, backlog)
        assert await lens_titles(editor, backlog) == [(2, "Stop"), (2, "Show session")]
        assert [hint.label for hint in await editor.hints(backlog)] == [
            "developing · 1.2k / 1k weighted"
        ]
        assert await editor.hints(backlog, lines=(3, 4)) == ()
        assert "200 over" in (await editor.hover(backlog, at(2, 8))).contents.value
        assert await editor.hover(backlog, at(3)) is None
        assert not await editor.quick_fixes(backlog, 3)

        in_settings, alone, stop = await editor.quick_fixes(backlog, 2)
        assert (in_settings.edit, alone.command.arguments[0]["story"]) == (None, "T001")
        hint_refreshes = editor.refreshes[types.WORKSPACE_INLAY_HINT_REFRESH]
        await click(editor, in_settings.command)
        await editor.until(lambda: not editor.diagnostics(backlog))
        assert project.read("tallow.toml").startswith(COMMENT)
        assert "max_tokens_per_story = 2400" in project.read("tallow.toml")
        assert project.status()["stories"][0]["budget"] == 2400
        await editor.until(
            lambda: editor.refreshes[types.WORKSPACE_INLAY_HINT_REFRESH] > hint_refreshes
        )

        lens_refreshes = editor.refreshes[types.WORKSPACE_CODE_LENS_REFRESH]
        await click(editor, stop.command)
        await editor.until(
            lambda: editor.refreshes[types.WORKSPACE_CODE_LENS_REFRESH] > lens_refreshes
        )
        assert await lens_titles(editor, backlog) == [
            (2, "Resume"),
            (2, "Show session"),
            (3, "Run"),
        ]


async def test_raising_the_cap_keeps_unsaved_settings_and_obeys_none_of_them(project, backlog):
    settings = project.root / "tallow.toml"
    unsaved = project.read("tallow.toml") + "max_dev_attempts = 9 # Not saved."
    unsaved = unsaved.replace("[usage]\nwatch = false\n", "")
    async with lsp_session(project.root) as editor:
        await run_past_the_cap(editor, backlog)
        editor.open(settings, "[limits")
        fix = (await editor.quick_fixes(backlog, 2))[0]
        assert (fix.command, fix.edit) == (None, None)
        assert "tallow.toml" in fix.disabled.reason

        editor.type(settings, unsaved)
        fix = (await editor.quick_fixes(backlog, 2))[0]
        [edit] = fix.edit.changes[settings.as_uri()]
        assert applied(unsaved, edit) == unsaved.replace("= 1000", "= 2400")
        assert edit.new_text == "max_tokens_per_story = 2400"
        await click(editor, fix.command)
        await editor.until(lambda: not editor.diagnostics(backlog))
    assert "max_dev_attempts" not in project.read("tallow.toml")


async def test_everything_follows_unsaved_edits_in_each_encoding(project, backlog):
    project.script(develop=[[{"spend": 600}]])  # It changes nothing, twice, and is deferred.
    project.tallow("run", "--story", "T001", expect=4)
    row = "- [ ] T001 Café 🕯\u2028lit"
    for encoding, width, bom_width in (("utf-16", 22, 1), ("utf-8", 27, 3)):
        async with lsp_session(project.root, encoding=encoding) as editor:

            async def check(line, end):
                [hint] = await editor.hints(backlog)
                assert hint.position == at(line, end)
                assert (await editor.lenses(backlog))[0].range == types.Range(
                    at(line), at(line, end)
                )
                await editor.until(
                    lambda: [d.range.start.line for d in editor.diagnostics(backlog)] == [line]
                )

            editor.open(backlog, f"\ufeff{row}\n")
            await check(0, bom_width + width)
            editor.type(backlog, f"One\u2028line\x0c\r\n\r\n\r\n\r\n{row}\r\n")
            await check(4, width)
            editor.close_file(backlog)
            await editor.until(lambda: editor.diagnostics(backlog)[0].range.start.line == 2)


async def test_other_files_get_nothing(project):
    project.configure(usage={"watch": False})
    async with lsp_session(project.root) as editor:
        for name in ("notes.md", "elsewhere/tasks.md", "elsewhere/tallow.toml"):
            editor.open(path := project.root / name, "- [ ] T1 Twice\n- [ ] T1 Twice\n[")
            assert not await editor.lenses(path)
            assert not await editor.hints(path)
            assert not await editor.hover(path, at(0))
            assert not await editor.complete(path, at(2, 1))
            assert not await editor.quick_fixes(path, 0)
        editor.open(backlog := project.root / "tasks.md", "- [ ] T1 Twice\n- [ ] T1 Twice\n")
        await editor.until(lambda: editor.diagnostics(backlog))
    assert {path for _, path, _ in editor.published} == {backlog}
