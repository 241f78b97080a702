"""Runs on a Beads database, with a scripted `bd`. tests/e2e has the real one."""

import json
import os
import shlex
import sys

import pytest

from tests.support import scripted_bd
from tests.support.project import phases, read_jsonl
from tests.support.trackers import BEADS, THREE, Task, beads, issue, use_backlog, write_files

DATABASE = ".beads/embeddeddolt"
WORK = 'echo work > "work-$TALLOW_STORY"'
CLOSE = 'bd close "$TALLOW_STORY"'
CLAIM = 'bd update --status=in_progress "$TALLOW_STORY"'
ALL = {"hive-1", "hive-2", "hive-3"}
# Beads' own hook exports to the main work tree, and one that people write exports where it runs.
BEADS_HOOK = """cd "$(git rev-parse --git-common-dir)/.." && unset GIT_DIR GIT_INDEX_FILE
bd export > .git/export && mv .git/export .beads/issues.jsonl && git add .beads/issues.jsonl"""
OWN_HOOK = "bd export > .beads/issues.jsonl && git add .beads/issues.jsonl"


@pytest.fixture
def start(project, tmp_path, monkeypatch):
    def with_tasks(tasks, **stories):
        files = beads(tasks)
        use_backlog(project, files | {".beads/.gitignore": "embeddeddolt/\n"})
        project.write(f"{DATABASE}/issues", files[BEADS])
        project.configure(stories={"review": False} | stories, limits={"max_dev_attempts": 1})

    command = shlex.join([sys.executable, "-I", "-S", scripted_bd.__file__])
    write_files(tmp_path, {"bin/bd": f'#!/bin/sh\nexec {command} "$@"\n'})
    (tmp_path / "bin/bd").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    return with_tasks


def closed(project, name=f"{DATABASE}/issues"):
    return {each["id"] for each in read_jsonl(project.root / name) if each["status"] == "closed"}


def plays(shell):
    return [[{"spend": 1, "shell": shell}]]


@pytest.mark.parametrize(
    ("hook", "isolation"),
    [(BEADS_HOOK, "none"), (BEADS_HOOK, "worktree"), (OWN_HOOK, "worktree")],
    ids=["in place", "in a worktree", "in the worktree's commit"],
)
def test_a_hook_that_exports_holds_no_story_up(start, project, hook, isolation):
    start(THREE[1:], isolation=isolation)
    project.hook("pre-commit", hook)
    project.script(develop=plays(f"{WORK} && {CLAIM}"))

    project.tallow("run")

    assert project.stages() == ["hive-3:develop", "hive-2:develop"]
    assert closed(project) == closed(project, BEADS) == {"hive-2", "hive-3"}
    assert project.git("ls-tree", "--name-only", "HEAD").count("work-") == 2


def test_asking_writes_no_export_and_closing_stages_none(start, project):
    start(THREE[2:])
    project.write(f"{DATABASE}/issues", issue("hive-3", status="closed") + issue("hive-new"))

    assert "hive-new" in project.tallow("run", "--dry-run").stdout
    assert project.git("status", "--porcelain", ".beads") == ""
    project.tallow("run")
    assert project.git("diff", "--cached", "--name-only") == ""
    assert project.stages() == ["hive-new:develop"]


def test_a_deferred_issue_is_open_in_the_export_too_and_a_later_close_is_told(start, project):
    start(THREE[1:], verify=["test ! -e work-hive-3"])
    project.script(
        {"hive-3:develop": plays(f"{WORK} && {CLOSE}")}, develop=plays(f"{WORK} && bd close hive-3")
    )

    assert phases(project.json("run", expect=4)) == {"hive-3": "deferred", "hive-2": "done"}

    assert '"closed"' not in project.git("show", f"HEAD^:{BEADS}")
    assert [event["keys"] for event in project.events("others-marked-done")] == [["hive-3"]]


@pytest.mark.parametrize(("exit_code", "cause"), [(1, "locked"), (0, "did not close it")])
def test_a_close_that_fails_pauses_and_is_never_paid_for_again(start, project, exit_code, cause):
    start(THREE[1:])
    project.write(f"{DATABASE}/no-close", str(exit_code))
    project.script(develop=plays(f"{WORK} && {CLAIM}" if exit_code else WORK))

    reason = project.json("run", expect=3)["reason"]

    assert "hive-3 is committed, and its issue is still open" in reason
    assert cause in reason
    assert "has yet to close it" in project.tallow("run", expect=2).stderr
    (project.root / DATABASE / "no-close").unlink()
    project.tallow("resume")
    assert project.stages() == ["hive-3:develop", "hive-2:develop"]
    assert closed(project) == {"hive-2", "hive-3"}


def test_what_a_sweep_has_committed_is_not_paid_for_again_either(start, project):
    start(THREE[2:])
    bundles = {"triage": [{"action": "bundle", "ids": ["DW-1"], "note": "Again"}]}
    triage = [[{"spend": 1, "say": json.dumps(bundles)}]]
    project.script({"hive-3:develop": plays("true")}, triage=triage)
    project.tallow("run", expect=4)
    project.write(f"{DATABASE}/no-close", "1")
    project.tallow("sweep", expect=3)

    assert "has yet to close it" in project.tallow("run", expect=2).stderr


def test_an_issue_that_is_deleted_meanwhile_closes_no_other(start, project):
    start([Task(1, 0), Task(12)])
    project.script(develop=plays(f"{WORK} && sed -i.old 1d {DATABASE}/issues"))

    project.tallow("run", "--max-stories", "1")

    assert closed(project) == set()


def test_a_kill_after_the_agents_close_neither_skips_nor_closes_it(start, project):
    start(THREE[2:])
    first = [{"shell": f"{WORK} && {CLOSE}"}, {"spend": 100}, {"wait_for": "never"}]
    project.script(develop=[first, [{"spend": 1, "say": "BLOCKED: Which hive?"}]])
    project.tallow("run", "--detach")
    project.wait_for_spend(100)
    project.kill_worker()

    project.tallow("resume", expect=3)

    assert closed(project) == set()


def test_a_later_branch_has_the_work_of_issues_closed_on_an_earlier(start, project):
    start(THREE, branch="first")
    project.tallow("run", "--max-stories", "1")
    project.configure(stories={"branch": "second"})

    project.tallow("run")

    files = project.git("ls-tree", "--name-only", "second").split()
    assert {f"work-{key}.txt" for key in ALL} <= {*files}
    assert len(project.launches()) == 3
    assert closed(project) == ALL
