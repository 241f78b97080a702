import json

import pytest

from tallow.backlog.files import mark_done, read_backlog, restore_status
from tallow.backlog.locate import backlog_if_any
from tallow.backlog.model import Status
from tallow.store.runs import Selection
from tallow.stories.selection import passed_over
from tallow.system.errors import InputError
from tests.support.trackers import (
    TASK_MASTER,
    found_in,
    master_file,
    master_task,
    order_in,
    waiting_in,
    write_files,
)

STATE = ".taskmaster/state.json"
PARTS = [master_task(1, "done"), master_task(2), master_task(3, "cancelled")]


def test_the_older_plain_file_is_found_and_a_task_waits_for_a_later_one(tmp_path):
    tasks = [
        master_task(1, "done"),
        master_task(2, dependencies=[3]),
        master_task(3, dependencies=["1"], details="In metres.", testStrategy="A unit test."),
    ]
    write_files(tmp_path, {"tasks/tasks.json": json.dumps({"tasks": tasks})})
    assert order_in(tmp_path) == ["3", "2"]
    assert found_in(tmp_path).find("3").text == (
        "3: Task 3\n\nDo it.\n\nDetails: In metres.\n\nTest strategy: A unit test."
    )


def test_another_tools_tasks_json_is_no_backlog(tmp_path):
    write_files(tmp_path, {"tasks/tasks.json": '{"tasks": [{"id": 1, "label": "build"}]}'})
    assert backlog_if_any(tmp_path, None) is None


def test_order_is_by_priority_then_fewest_dependencies_then_id(tmp_path):
    tasks = [
        master_task(1, "completed"),
        master_task(2, priority="low"),
        master_task(3, dependencies=[1]),
        master_task(10),
        master_task(9.0, "\uff30ending."),
        master_task(4, priority="High"),
        master_task(5, "in-progress", priority="low", subtasks=PARTS, dependencies=[2]),
        master_task(6, "review"),
        master_task(7, subtasks=[master_task(1, "in-progress")]),
    ]
    write_files(tmp_path, {TASK_MASTER: master_file(tasks)})
    assert order_in(tmp_path) == ["4", "9", "10", "3", "2"]
    in_hand = {"in progress": ["5", "7"], "in review": ["6"]}
    assert passed_over(found_in(tmp_path), Selection()) == in_hand


def test_a_task_may_change_nothing_once_its_subtasks_are_done(tmp_path):
    tasks = [master_task(n, subtasks=parts) for n, parts in enumerate([PARTS[::2], PARTS, []])]
    write_files(tmp_path, {TASK_MASTER: master_file(tasks)})
    assert [s.may_change_nothing for s in found_in(tmp_path).stories] == [True, False, False]


@pytest.mark.parametrize(
    ("state", "keys"),
    [({}, ["1"]), ({STATE: '{"currentTag": "bees"}'}, ["bees/1"]), ({STATE: "{}"}, ["1"])],
)
def test_the_tag_in_use_is_the_backlog(tmp_path, state, keys):
    tags = master_file(bees=[master_task(1)], master=[master_task(1)])
    write_files(tmp_path, {TASK_MASTER: tags} | state)
    assert order_in(tmp_path) == keys


@pytest.mark.parametrize("state", ['{"currentTag": "wasps"}', '{"currentTag": '])
def test_an_unknown_tag_starts_nothing(tmp_path, state):
    write_files(tmp_path, {TASK_MASTER: master_file([master_task(1)]), STATE: state})
    backlog = found_in(tmp_path)
    assert (backlog.stories, [p.path for p in backlog.problems]) == ((), [tmp_path / STATE])


def test_what_waits_says_why(tmp_path):
    tasks = [
        master_task(1, "deferred", subtasks=PARTS),
        master_task(2, dependencies=["1.1"]),
        master_task(3, dependencies=["1.2"]),
        master_task(4, dependencies=[99]),
        master_task(5, "thinking"),
    ]
    write_files(tmp_path, {TASK_MASTER: master_file(tasks)})
    assert order_in(tmp_path) == ["2"]
    assert sorted(waiting_in(tmp_path)) == [
        "3 (it depends on 1)",
        "4 (It depends on 99, which is no task of this tag)",
        "5 (Its status, 'thinking', is none of Task Master's)",
    ]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "").replace("Do it.", 'Δώσε \\"status\\": [{'),
        lambda text: text.replace("\n  ", "\n\xa0 "),
    ],
)
def test_marking_changes_only_the_statuses_and_can_be_taken_back(tmp_path, saved):
    def text(word):
        parts = [PARTS[0], master_task(2, word), PARTS[2]]
        bees = [master_task(1, word, subtasks=parts), master_task(2)]
        return saved(master_file([master_task(1)], bees=bees))

    write_files(tmp_path, {TASK_MASTER: text("pending"), STATE: '{"currentTag": "bees"}'})
    path = tmp_path / TASK_MASTER
    written = read_backlog(path).find("bees/1").written_status
    (tmp_path / STATE).unlink()  # A story is still marked after its tag has been left.

    mark_done(path, "bees/1")
    assert path.read_bytes().decode() == text("done")
    restore_status(path, "bees/1", written)
    assert path.read_bytes().decode() == text("pending")


def test_a_task_with_no_status_is_given_one(tmp_path):
    write_files(tmp_path, {TASK_MASTER: '{"tasks": [\n{"title": "A",\n"id": 1}, 7]}'})
    mark_done(tmp_path / TASK_MASTER, "1")
    backlog = found_in(tmp_path)
    assert [(s.line, s.status) for s in backlog.stories] == [(3, Status.DONE)]
    assert [problem.line for problem in backlog.problems] == [3]


def test_a_file_may_pass_a_megabyte_but_not_twenty(tmp_path):
    write_files(tmp_path, {TASK_MASTER: master_file([master_task(1, details="x" * 2_000_000)])})
    assert order_in(tmp_path) == ["1"]
    with (tmp_path / TASK_MASTER).open("ab") as file:
        file.truncate(20_000_001)
    with pytest.raises(InputError, match="the limit is 20,000,000"):
        found_in(tmp_path)
