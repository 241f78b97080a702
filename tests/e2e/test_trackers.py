"""Task Master's and Backlog.md's own CLIs agree with Tallow on what is next and what is done."""

import json
import shlex

import pytest

from tallow.backlog.files import mark_done
from tests.support import tracker_clis as clis
from tests.support.trackers import (
    BACKLOG_MD,
    TASK_MASTER,
    THREE,
    backlog_md,
    done_in,
    master_file,
    master_task,
    order_in,
    random_tasks,
    task_master,
    use_backlog,
    write_files,
)


def test_task_master_takes_a_tags_tasks_in_the_same_order(tmp_path):
    tasks = json.loads(task_master(random_tasks(3, 3))[TASK_MASTER])["master"]["tasks"]
    parts = [master_task(1, "done"), master_task(2, dependencies=[1])]
    tasks.append(master_task(6, priority="low", subtasks=parts))
    tasks += [master_task(7, "cancelled"), master_task(8, dependencies=[7], priority="high")]
    files = {
        TASK_MASTER: master_file([master_task(1)], bees=tasks),
        ".taskmaster/state.json": '{"currentTag": "bees"}',
    }
    write_files(tmp_path, files | clis.TASK_MASTER_SETTINGS)
    order = order_in(tmp_path)
    assert len(order) == 3

    for key in order:
        upcoming = clis.ask_task_master(tmp_path, "next")["task"]["id"]
        assert f"bees/{upcoming}" == key
        mark_done(tmp_path / TASK_MASTER, key)

    assert clis.ask_task_master(tmp_path, "next")["task"] is None
    done = clis.ask_task_master(tmp_path, "list", "--status=done", "--with-subtasks")["tasks"]
    assert {f"bees/{task['id']}" for task in done} == done_in(tmp_path)
    assert {part["status"] for part in done[-1]["subtasks"]} == {"done"}


def test_backlog_md_takes_tasks_in_the_same_order(project):
    use_backlog(project, backlog_md(random_tasks(5, 9)))
    order = order_in(project.root)
    assert len(order) == 8

    for key in order:
        # Its board sorts by both, and its list by one at a time.
        sort = "ordinal" if key in ("TASK-4", "TASK-8") else "priority"
        assert clis.ask_backlog(project.root, "--ready", f"--sort={sort}")[0] == key
        mark_done(project.root / BACKLOG_MD, key)

    assert clis.ask_backlog(project.root, "--ready") == []
    assert {*clis.ask_backlog(project.root, "--status=Done")} == done_in(project.root)


@pytest.mark.parametrize("tool", ["task-master", "backlog"])
def test_an_agents_own_mark_stands_only_if_its_work_is_committed(project, tool):
    if tool == "backlog":
        use_backlog(project, backlog_md(THREE[1:]))
        good, bad = "TASK-3", "TASK-2"
        marks = f'{shlex.quote(clis.backlog_command())} task edit "$TALLOW_STORY" --status Done'
    else:
        use_backlog(project, task_master(THREE[1:]) | clis.TASK_MASTER_SETTINGS)
        good, bad = "3", "2"
        command = f"TASKMASTER_SKIP_AUTO_UPDATE=1 {shlex.join(clis.task_master_command())}"
        marks = f'{command} set-status --id="$TALLOW_STORY" --status=done'
    project.configure(stories={"review": False}, limits={"max_dev_attempts": 1})
    project.script(
        {
            f"{good}:develop": [[{"spend": 1, "shell": f"touch work && {marks}"}]],
            f"{bad}:develop": [[{"spend": 1, "shell": marks}]],
        }
    )

    project.tallow("run", expect=4)

    assert project.events("story-deferred")[0]["reason"].count("changed no file")
    assert done_in(project.root) == {good}
    assert project.git("status", "--porcelain") == "?? tallow.toml"
    if tool == "backlog":
        assert clis.ask_backlog(project.root, "--ready") == [bad]
    else:
        assert str(clis.ask_task_master(project.root, "next")["task"]["id"]) == bad
