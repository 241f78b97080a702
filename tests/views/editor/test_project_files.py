import json
from pathlib import Path

from tallow.backlog.files import mark_done
from tallow.views.editor.project_files import ProjectFiles
from tests.support.trackers import BEADS, issue, master_task, write_files

TASKS = "tasks/tasks.json"


def test_a_large_backlog_is_read_again_only_when_it_changes(tmp_path, monkeypatch):
    tasks = json.dumps({"tasks": [master_task(1, details="x" * 1_100_000)]})
    write_files(tmp_path, {TASKS: tasks, BEADS: issue("a")})
    files, opened, real_open = ProjectFiles(tmp_path), [], Path.open
    assert files.backlog(files.backlog_path()).find("1")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", lambda *a, **k: opened.append(a[0]) or real_open(*a, **k))
        (tmp_path / "new").mkdir()  # This makes it search again.
        assert files.backlog(files.backlog_path()).find("1")
        assert tmp_path / TASKS not in opened

        mark_done(tmp_path / TASKS, "1")
        (tmp_path / "newer").mkdir()
        assert tmp_path / TASKS in opened

    assert files.backlog_path() == tmp_path / BEADS
