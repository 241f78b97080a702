import json
import shlex

import pytest

from tallow.trials.task import TrialTask
from tests.support.history import (
    BROKEN,
    FIX,
    FIXED,
    NEW_TESTS,
    OLD_TESTS,
    QUICK,
    begin_history,
    found_in,
)


@pytest.fixture
def project(project):
    begin_history(project)
    return project


@pytest.fixture
def runs(project, tmp_path):
    """Return how often the test command has run."""
    (log := tmp_path / "runs").touch()
    project.configure(trials={"test": f"echo >> {shlex.quote(str(log))}; {QUICK}"})
    return lambda: len(log.read_text())


def test_a_fix_is_listed_as_a_task_and_nothing_of_the_users_changes(project):
    entry = {"CHANGES.md": "- `add` returns the sum.\n"}
    project.commit(FIX | entry, "Fix add\n\nSigned-off-by: Tallow tests <tests@example.invalid>")

    def everything():
        return {
            p: p.is_file() and (p.read_bytes(), p.stat().st_mtime) for p in project.root.rglob("*")
        }

    before = everything()
    listed = project.json("trial", "--list")
    [task] = listed["tasks"]
    assert task["commit"] == project.git("rev-parse", "HEAD")
    assert task["request"] == "Fix add\n\n- `add` returns the sum."
    assert (task["fail_to_pass"], task["pass_to_pass"]) == (["test_add"], ["test_one"])
    assert TrialTask.from_json(task) == found_in(project).tasks[0]
    assert [each["subject"] for each in listed["dropped"]] == ["Start"]
    text = project.tallow("trial", "--list").stdout
    assert task["id"] in text
    assert "It has no parent" in text
    assert everything() == before
    assert not project.launches()


FLAKY = """
def test_flaky():
    with open("runs", "a") as runs:
        runs.write(".")
        assert runs.tell() % 2 == 0
"""
MANY = [f"name_{number}" for number in range(13)]


@pytest.mark.parametrize(
    ("source", "tests", "reason"),
    [
        (FIXED, OLD_TESTS, "no test file"),
        (BROKEN, NEW_TESTS, "no source file"),
        (FIXED + "\n" * 600, NEW_TESTS, "too large"),
        (FIXED, OLD_TESTS + "\n", "already pass"),
        (BROKEN + "\n", NEW_TESTS, "passes after"),
        (FIXED, OLD_TESTS + FLAKY, "flaky"),
        (FIXED + " = ".join([*MANY, "1"]), NEW_TESTS + f"    '{MANY}'", "13 new names"),
        (FIXED, "import absent", "wrote no report"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_each_dropped_commit_says_why(project, source, tests, reason):
    project.commit({"calc/__init__.py": source, "tests/test_calc.py": tests}, "Change")
    found = found_in(project)
    assert not found.tasks
    assert reason in found.dropped[0].reason


def test_a_flaky_test_beside_a_steady_one_is_not_required(project):
    project.commit(FIX | {"tests/test_calc.py": NEW_TESTS + FLAKY}, "Fix add")
    [task] = found_in(project).tasks
    assert task.fail_to_pass + task.pass_to_pass == ("test_add", "test_one")


def test_merges_and_reverts_are_dropped_with_what_they_undid(project):
    project.git("switch", "-qc", "side")
    project.commit(FIX, "Fix add")
    project.git("revert", "--no-edit", "HEAD")
    project.git("switch", "-q", "main")
    project.git("merge", "--no-ff", "-m", "Merge side", "side")
    reasons = {each.subject: each.reason for each in found_in(project).dropped}
    assert "merge" in reasons["Merge side"]
    assert "is a revert" in reasons['Revert "Fix add"']
    assert "was reverted" in reasons["Fix add"]


def test_a_fix_made_on_two_branches_is_one_task(project):
    project.git("branch", "stable")
    project.commit({"notes.md": "More"})
    project.commit(FIX, "Fix add")
    project.git("switch", "-q", "stable")
    project.commit(FIX, "Fix add")
    project.git("merge", "--no-edit", "main")
    found = found_in(project)
    [task] = found.tasks
    assert f"It repeats {task.id}." in [each.reason for each in found.dropped]


def test_the_request_gives_the_names_and_texts_that_the_tests_need(project):
    source = BROKEN + "\n\ndef greet_twice(own_word=2):\n    return 'hello there' * own_word\n"
    tests = OLD_TESTS + "\n\ndef test_new():\n    assert 'hello there' in calc.greet_twice()\n"
    project.commit({"calc/__init__.py": source, "tests/test_calc.py": tests}, "Add a greeting")
    assert found_in(project).tasks[0].request.endswith(":\n- greet_twice\n- hello there")


def test_a_test_files_name_is_never_read_by_the_shell(project):
    name = "tests/test_$(exit 1) 'é; {report}.py"
    project.commit({"calc/__init__.py": FIXED, name: NEW_TESTS}, "Fix add")
    assert found_in(project).tasks[0].tests == (name,)


def test_results_are_kept_until_the_commands_or_a_lock_file_change(project, runs):
    project.commit(FIX | {"uv.lock": "1"}, "Fix add")
    first, once = found_in(project), runs()
    assert (found_in(project), runs()) == (first, once)
    project.write("uv.lock", "2")
    assert (found_in(project), runs()) == (first, 2 * once)
    project.configure(stories={"worktree_setup": ["true"]})
    assert (found_in(project), runs()) == (first, 3 * once)
    assert (found_in(project, afresh=True), runs()) == (first, 4 * once)


def test_a_search_ends_with_enough_and_a_stopped_one_keeps_what_it_found(project, runs):
    project.commit(FIX, "Fix add")
    second = {name: text.replace("1\n", "5\n") for name, text in FIX.items()}
    project.commit(second, "Make one five")
    assert [task.title for task in found_in(project, enough=1).tasks] == ["Make one five"]
    once = runs()

    def stop_in_the_second():
        if runs() > once:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        found_in(project, raise_if_stopped=stop_in_the_second)
    stopped_at = runs()
    assert [task.title for task in found_in(project).tasks] == ["Make one five", "Fix add"]
    assert runs() == stopped_at + once


def test_a_set_up_that_fails_is_shown_and_tried_again(project, tmp_path):
    project.commit(FIX, "Fix add")
    project.configure(trials={"setup": [f"cat {tmp_path}/mended"]})
    said = project.tallow("trial", "--list").stdout
    assert "trials.setup" in said
    assert "No such file" in said
    (tmp_path / "mended").touch()
    assert found_in(project).tasks


def test_a_finished_story_is_asked_for_in_its_own_words(project):
    project.configure(stories={"review": False, "branch": "work"})
    writes = (f"printf %s {shlex.quote(text)} > {name}" for name, text in FIX.items())
    project.script(develop=[[{"spend": 100, "shell": "; ".join(writes)}]])
    project.tallow("run")
    [task] = found_in(project).tasks
    assert (task.story, task.fail_to_pass) == ("T001", ("test_add",))
    assert "Add the first thing" in task.request
    assert TrialTask.from_json(json.loads(json.dumps(task.to_json()))) == task


@pytest.mark.parametrize("command", [None, "pytest {tests}"])
def test_a_missing_or_useless_test_command_is_refused_by_name(project, command):
    project.configure(trials={"test": command})
    assert "trials.test" in project.tallow("trial", "--list", expect=2).stderr
