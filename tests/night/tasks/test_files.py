import json
from pathlib import Path

import pytest

from tallow.night.tasks.files import MAX_BYTES, read_tasks, tasks_file_text
from tallow.system.errors import InputError

SAMPLE = Path(__file__).parent / "samples/tasks-v1.json"
GOOD = {"id": "a", "intent": "Say hello."}


@pytest.fixture
def read(tmp_path):
    def read(text, needs_review=True):
        (tmp_path / "tasks.json").write_bytes(text.encode())
        return read_tasks(tmp_path / "tasks.json", needs_review=needs_review)

    return read


def file_of(*tasks, reviewed=True):
    """The first task is on line 2."""
    lines = ",\n".join(map(json.dumps, tasks))
    return f'{{"reviewed": {json.dumps(reviewed)}, "tasks": [\n{lines}\n]}}'


def rule(*checks):
    return {"id": "b", "intent": "?", "reference_kind": "rule", "judge": {"checks": checks}}


def test_a_skillopt_sleep_file_reads_and_round_trips(read):
    tasks = read_tasks(SAMPLE, needs_review=True).tasks
    assert [(task.grading, task.split) for task in tasks] == [
        *[("exact", "train")] * 2,
        ("rubric", "val"),
        *[("rule", split) for split in ("train", "val", "test")],
        *[("rubric", "train")] * 2,
    ]
    assert [task.reference for task in tasks[-2:]] == [tasks[-2].intent, "144"]
    assert read(tasks_file_text(tasks, project="shop", reviewed=True)).tasks == tasks
    assert read("\ufeff" + SAMPLE.read_text().replace("\n", "\r\n")).tasks == tasks


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (file_of(GOOD, GOOD), ':3: Task "a": the task on line 2 has the same id'),
        (file_of(GOOD, GOOD).replace("\n", "\r"), ':3: Task "a"'),
        (file_of(GOOD, rule({"op": "regex", "arg": "("})), ':3: Task "b": the regex does not'),
        (file_of(rule()), ':2: Task "b": "judge" must'),
        (file_of(GOOD, {"intent": "?"}), ':3: Task number 2: "id" is missing'),
        (file_of(GOOD, "hello"), ":3: Task number 2: a task must be an object"),
        (file_of({**GOOD, "split": "tset"}), ':2: Task "a": "split" must'),
        (file_of({**GOOD, "intent": ["?"]}), '"intent" must be text'),
        (file_of({**GOOD, "tags": "x"}), '"tags" must be a list'),
        (file_of(GOOD).replace('."}', '.",}'), ':2: This is not valid JSON.*task "a"'),
        (file_of(), ":1: There are no tasks"),
        (file_of(GOOD, reviewed="true"), "not marked reviewed"),
        (json.dumps([GOOD]), "not marked reviewed"),
        ("7", "There are no tasks"),
        ("", "not valid JSON"),
        pytest.param("[" * 200_000, "nested too deeply|not valid JSON", id="deep"),
        pytest.param(" " * (MAX_BYTES + 1), "the limit is", id="large"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_task(read, text, complaint):
    with pytest.raises(InputError, match=complaint):
        read(text)


def test_a_bare_array_serves_when_no_review_is_needed(read):
    assert [task.id for task in read(json.dumps([GOOD]), needs_review=False).tasks] == ["a"]


def test_an_unknown_op_only_warns(read):
    (warning,) = read(file_of(GOOD, rule({"op": "sounds_nice"}))).warnings
    assert (warning.line, warning.severity) == (3, "warning")
    assert 'Task "b": the op "sounds_nice" is unknown' in warning.message


def lines_of(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


def test_json_lines_read_as_the_same_tasks_however_they_were_saved(read):
    document = json.loads(SAMPLE.read_text())
    text = lines_of({"reviewed": True}, *document["tasks"])
    for saved in (text, text.strip(), "\ufeff\n" + text.replace("\n", "\r\n \r\n")):
        assert read(saved).tasks == read_tasks(SAMPLE, needs_review=True).tasks
    [task] = read(lines_of(GOOD | {"intent": "a\u2028b"}), needs_review=False).tasks
    assert task.intent == "a\u2028b"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (lines_of(GOOD), "not marked reviewed.*its first line"),
        (lines_of(GOOD | {"reviewed": True}), "not marked reviewed"),
        (lines_of({"reviewed": True}), "There are no tasks"),
        (lines_of(GOOD, GOOD), ':2: Task "a": the task on line 1 has the same id'),
        (lines_of(GOOD) + '\n{"id": "b",\n', ':3: This is not valid JSON.*task "b"'),
    ],
)
def test_bad_json_lines_are_refused_with_their_line(read, text, complaint):
    with pytest.raises(InputError, match=complaint):
        read(text)


def test_a_judge_with_no_reference_kind_is_used(read):
    fields = {**GOOD, "judge": {"checks": [{"op": "contains", "arg": "hello"}]}}
    [task] = read(file_of(fields)).tasks
    assert (task.grading, task.checks[0].arg) == ("rule", "hello")


def test_a_mistyped_reference_kind_warns(read):
    [warning] = read(file_of({**GOOD, "reference_kind": "exact.", "reference": "hi"})).warnings
    assert 'the reference_kind "exact." is unknown' in warning.message
