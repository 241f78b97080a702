"""What working out a run costs, and what it makes of a database's news."""

import os
from collections import Counter

import pytest

from tallow.backlog import files, locate
from tallow.runs.project import find_project
from tallow.runs.stories import preview_stories
from tallow.store.runs import Selection
from tests.support.trackers import BEADS, issue, task_file, use_backlog, write_files


@pytest.mark.parametrize("configured", [None, "tasks.md"])
def test_a_plan_searches_once_and_reads_each_backlog_once(project, monkeypatch, configured):
    project.commit({"tasks.md": "- [x] Over\n", "todo.md": "- [ ] A\n", "backlog.md": "- [ ] B\n"})
    project.configure(stories={"backlog": configured})
    calls = Counter()

    def count(module, name):
        original = getattr(module, name)
        monkeypatch.setattr(module, name, lambda p, *a: calls.update([p.name]) or original(p, *a))

    count(locate, "_candidates")
    count(files, "parse_backlog")
    plan = preview_stories(find_project(project.root), Selection())
    assert "backlog.md (1 to do)" in plan.warnings[0]
    assert calls == dict.fromkeys([project.root.name, "tasks.md", "todo.md", "backlog.md"], 1)


def test_a_backlog_whose_database_has_no_work_left_gives_way(project, tmp_path, monkeypatch):
    settings = {".beads/metadata.json": "{}", "backlog/config.yml": "project_name: Hive\n"}
    use_backlog(project, {BEADS: issue("a"), **settings, **task_file("TASK-1", "To Do")})
    write_files(tmp_path, {"bin/bd": f"#!/bin/sh\necho '{issue('a', status='closed')}'\n"})
    (tmp_path / "bin/bd").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    plan = preview_stories(find_project(project.root), Selection())
    assert [story.key for story in plan.stories] == ["TASK-1"]
