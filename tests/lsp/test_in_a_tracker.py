"""Diagnostics, hints and lenses in the files of Task Master, Beads and Backlog.md."""

import os

import pytest

from tests.support.lsp_client import at, lsp_session
from tests.support.trackers import (
    BEADS,
    KEY_PREFIXES,
    THREE,
    backlog_md,
    beads,
    found_in,
    task_master,
    use_backlog,
)


async def lenses(editor, path):
    return [(lens.range.start.line + 1, lens.command.title) for lens in await editor.lenses(path)]


@pytest.mark.parametrize("tracker", [task_master, beads, backlog_md])
async def test_each_mark_is_on_its_storys_line_in_its_storys_file(project, tracker):
    use_backlog(project, tracker(THREE[::2]))
    project.configure(limits={"max_tokens_per_story": 1000}, usage={"watch": False})
    project.script(develop=[[{"spend": 1200, "wait_for": "never"}]])
    backlog = found_in(project.root)
    ready, waiting = (backlog.find(f"{KEY_PREFIXES[tracker]}{number}") for number in (3, 1))
    path, other = backlog.file_of(ready), backlog.file_of(waiting)
    assert '"id"' in (row := path.read_text().splitlines()[ready.line - 1]) or "id:" in row

    async with lsp_session(project.root) as editor:
        for each in {path, other, backlog.path}:
            editor.open(each)
        assert await lenses(editor, path) == [(ready.line, "Run")]
        for each in {other, backlog.path} - {path}:
            assert await lenses(editor, each) == []

        saved = other.read_text()
        unsaved = saved.replace("task-3", "task-8").replace('"hive-3","type"', '"hive-8","type"')
        editor.type(other, unsaved.replace(" 3\n", " 8\n"))
        await editor.until(lambda: any("8" in each.message for each in editor.diagnostics(other)))
        editor.type(other, saved)
        await editor.until(lambda: not editor.diagnostics(other))

        run = (await editor.lenses(path))[0].command
        await editor.execute(run.command, *run.arguments)
        await editor.until(lambda: editor.diagnostics(path, "token-budget-exceeded"))
        assert editor.diagnostics(path)[0].range.start.line + 1 == ready.line
        assert await lenses(editor, path) == [(ready.line, "Stop"), (ready.line, "Show session")]
        (hint,) = await editor.hints(path)
        assert (hint.position.line + 1, hint.label) == (
            ready.line,
            "developing · 1.2k / 1k weighted",
        )
        assert "200 over" in (await editor.hover(path, at(ready.line - 1))).contents.value
        assert await editor.quick_fixes(path, ready.line - 1)
        for each in {other, backlog.path} - {path}:
            assert not await editor.hints(each)


async def test_opening_a_folder_does_not_run_bd(project, tmp_path, monkeypatch):
    use_backlog(project, beads(THREE) | {".beads/metadata.json": "{}"})
    (program := tmp_path / "bin/bd").parent.mkdir()
    program.write_text(f"#!/bin/sh\ntouch '{tmp_path}/ran'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")

    async with lsp_session(project.root) as editor:
        editor.open(project.root / BEADS)
        assert await lenses(editor, project.root / BEADS) == [(2, "Run"), (3, "Run")]

    assert not (tmp_path / "ran").exists()
    project.tallow("run", "--dry-run")
    assert (tmp_path / "ran").exists()
