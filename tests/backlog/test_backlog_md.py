import pytest

from tallow.backlog.files import mark_done
from tallow.backlog.model import Status
from tests.support.trackers import (
    BACKLOG_MD,
    CONFIG,
    found_in,
    order_in,
    task_file,
    waiting_in,
    write_files,
)


def board(root, *tasks, config=CONFIG):
    write_files(root, {BACKLOG_MD: config} | {k: v for task in tasks for k, v in task.items()})


def test_each_file_in_tasks_is_a_story_and_a_completed_dependency_is_met(tmp_path):
    board(
        tmp_path,
        task_file("CLUB-1", folder="completed"),
        task_file("CLUB-2", "done"),
        task_file("CLUB-3", dependencies="\n  - CLUB-4"),
        ratings := task_file("CLUB-4", dependencies="[club-01, 'CLUB-2']", assignee="@someone"),
        task_file("CLUB-5", folder="archive/tasks"),
        task_file("DRAFT-1", folder="drafts"),
        {"backlog/tasks/readme.md": "# Tasks\n"},
    )
    backlog = found_in(tmp_path)
    assert (len(backlog.stories), backlog.problems) == (3, ())
    assert order_in(tmp_path) == ["CLUB-4", "CLUB-3"]
    ((name, text),) = ratings.items()
    story = backlog.find("CLUB-4")
    assert (story.path, story.line, story.text) == (tmp_path / name, 2, text.strip())


def test_order_is_by_ordinal_then_priority_then_number_and_a_parent_comes_last(tmp_path):
    board(
        tmp_path,
        task_file("task-10"),
        task_file("task-9"),
        task_file("task-1", priority="low"),
        task_file("task-2", priority="High"),
        task_file("task-2.1", priority="low", parent_task_id="task-2"),
        task_file("task-3", ordinal=2000),
        task_file("task-4", ordinal=500.5),
    )
    assert order_in(tmp_path) == [f"task-{n}" for n in (4, 3, 1, 2.1, 2, 9, 10)]
    assert not found_in(tmp_path).find("task-2").may_change_nothing
    mark_done(found_in(tmp_path).path, "task-2.1")
    assert [s.key for s in found_in(tmp_path).stories if s.may_change_nothing] == ["task-2"]


def test_what_waits_says_why_in_its_own_file(tmp_path):
    board(
        tmp_path,
        task_file("task-1", dependencies="[task-9]"),
        task_file("task-2", "Doing"),
        task_file("task-3", "Blocked"),
        task_file("task-4"),
        {"backlog/tasks/task-4 - Twin.md": "---\nid: task-4\n---\n"},
        {"backlog/tasks/task-5 - Bare.md": "No front matter.\n"},
    )
    assert order_in(tmp_path) == []
    assert waiting_in(tmp_path) == [
        "task-1 (It waits for task-9, which is not one task here)",
        "task-2 (Its status is 'Doing', not 'To Do')",
    ]
    assert sorted((p.path.name, p.line) for p in found_in(tmp_path).problems) == [
        ("task-1 - Task.md", 5),
        ("task-4 - Task.md", 2),
        ("task-4 - Twin.md", 2),
        ("task-5 - Bare.md", 1),
    ]


@pytest.mark.parametrize(
    ("statuses", "done"),
    [
        ("[Neu, In Arbeit, Fertig]", "Fertig"),
        ("\n  - Neu\n  - Done\n  - Won't Do", "Done"),
    ],
)
@pytest.mark.parametrize("written", ["Neu", "'Neu' # Since May.", '"Neu"'])
def test_marking_writes_the_last_status_and_no_other_byte(tmp_path, statuses, done, written):
    text = (
        "\ufeff---\r\nid: T-1\r\ntitle: >-\r\n  A long\r\n  title\r\n"
        f"status: {written}\r\n---\r\nstatus: Neu\r\n- [ ] #1 It works"
    )
    board(tmp_path, {"backlog/tasks/t-1 - Ü.md": text}, config=f"statuses: {statuses}\n")
    assert order_in(tmp_path) == ["T-1"]

    mark_done(tmp_path / BACKLOG_MD, "T-1")

    (story,) = found_in(tmp_path).stories
    assert (story.title, story.status) == ("A long title", Status.DONE)
    assert story.path.read_bytes().decode() == text.replace("Neu", done, 1)


@pytest.mark.parametrize(
    ("config", "folder"), [(".backlog/config.yml", ".backlog"), ("backlog.config.yml", "my/plan")]
)
def test_it_is_found_in_its_other_places(tmp_path, config, folder):
    ((name, text),) = task_file("task-1").items()
    files = {
        config: f"{CONFIG}backlog_directory: {folder}\n",
        name.replace("backlog", folder): text,
    }
    write_files(tmp_path, files)
    assert order_in(tmp_path) == ["task-1"]
