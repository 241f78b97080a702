import json
import os
import subprocess
import sys

import psutil
import pytest

from tallow.backlog import beads_database
from tallow.backlog.files import mark_done, restore_status
from tallow.backlog.trackers import refresh
from tallow.system.errors import RefusedError
from tests.support.project import wait_for
from tests.support.trackers import (
    BEADS,
    done_in,
    found_in,
    issue,
    order_in,
    waiting_in,
    write_files,
)


def export(root, *lines):
    write_files(root, {BEADS: "".join(lines)})
    return root / BEADS


@pytest.fixture
def bd(tmp_path, monkeypatch):
    """Gives the folder a database, and puts a `bd` on PATH that is this script."""

    def script(text):
        (tmp_path / ".git").mkdir(exist_ok=True)
        write_files(tmp_path, {".beads/metadata.json": "{}", "bin/bd": f"#!/bin/sh\n{text}\n"})
        (tmp_path / "bin/bd").chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    return script


def test_issues_run_by_priority_once_their_blockers_close(tmp_path):
    texts = {"description": "A.", "design": "B.", "acceptance_criteria": "C.", "notes": "D."}
    export(
        tmp_path,
        issue("chart", priority=3),
        issue("list", status="closed"),
        issue("prune", ("blocks", "graft"), priority=1),
        issue("crash", ("discovered-from", "chart"), ("related", "gone"), priority=0, **texts),
        issue("graft", ("blocks", "list")),
        issue("newer", priority=3, created_at="2026-01-01T00:30:00.123456789-01:00"),
        issue("charts", priority=3, created_at="2026-01-01T00:00:00.2Z"),
        issue("cider", status="deferred"),
        issue("taken", status="in_progress"),
        '\n{"_type":"memory","key":"k"}\n',
    )
    assert order_in(tmp_path) == ["crash", "graft", "prune", "newer", "chart", "charts"]
    assert found_in(tmp_path).problems == ()
    assert found_in(tmp_path).find("crash").text == (
        "crash: Task crash\n\nA.\n\nDesign: B.\n\nAcceptance criteria: C.\n\nNotes: D."
    )


def test_a_child_waits_only_while_its_parent_is_blocked(tmp_path):
    export(
        tmp_path,
        issue("free", issue_type="epic"),
        issue("held", ("blocks", "first"), issue_type="epic"),
        issue("a", ("parent-child", "held"), priority=0),
        issue("b", ("parent-child", "free"), priority=1),
        issue("after", ("waits-for", "held"), priority=0),
        issue("first"),
    )
    assert order_in(tmp_path) == ["b", "first", "a", "after"]


def test_what_is_no_work_is_left_out_and_what_waits_says_why(tmp_path):
    export(
        tmp_path,
        issue("gate", issue_type="gate"),
        issue("note", pinned=True),
        issue("form", is_template=True),
        issue("old", status="tombstone"),
        issue("a", ("blocks", "gate")),
        issue("b", ("blocks", "external:x:y")),
        issue("c", defer_until="2999-01-01T00:00:00Z"),
        issue("d", labels=["human"]),
        issue("e", status="triage"),
        issue("f", ("blocks", "old"), defer_until="2020-01-01T00:00:00Z"),
        "<<<<<<< HEAD\n",
    )
    assert order_in(tmp_path) == ["f"]
    assert waiting_in(tmp_path) == [
        "a (It waits for the gate gate to be closed)",
        "b (It waits for external:x:y, which is no issue here)",
        "c (It is deferred until 2999-01-01T00:00:00Z)",
        "d (Its label says that it is for a human)",
        "e (Its status is 'triage', not 'open')",
    ]
    assert [problem.line for problem in found_in(tmp_path).problems] == [6, 11]


def test_with_no_database_the_line_gets_its_status_and_time(tmp_path):
    before = "\ufeff" + (issue("a", notes='"status":"open"') + issue("b")).replace("\n", "\r\n")
    path = export(tmp_path, before)

    mark_done(path, "a")

    marked = json.loads(path.read_text("utf-8-sig").splitlines()[0])
    assert (marked["status"], marked["closed_at"][-1], done_in(tmp_path)) == ("closed", "Z", {"a"})
    restore_status(path, "a", "open")
    assert path.read_bytes().decode() == before


def test_the_database_outranks_the_export_and_reading_runs_nothing(tmp_path, bd):
    future = "2999-01-01T00:00:00Z"
    path = export(tmp_path, issue("a", updated_at=future), issue("b"), issue("gone"))
    (tmp_path / "held").write_text(issue("new") + issue("a", status="closed") + issue("b"))
    bd("echo >> calls; cat held")
    assert order_in(tmp_path) == ["a", "b", "gone"]

    refresh(path)

    assert order_in(tmp_path) == ["b", "new"]
    assert "database does not have it" in waiting_in(tmp_path)[0]
    assert found_in(tmp_path).find("b").line == 2
    assert (tmp_path / "calls").read_text() == "\n"


def test_a_project_with_no_export_is_told_how_to_make_one(tmp_path):
    write_files(tmp_path, {".beads/metadata.json": "{}"})
    with pytest.raises(RefusedError, match=r"uses Beads, .* `bd export -o \.beads/issues\.jsonl`"):
        found_in(tmp_path)


def test_a_bd_that_fails_or_hangs_is_an_error(tmp_path, bd, monkeypatch):
    path = export(tmp_path, issue("a"))
    bd("echo no database >&2; exit 1")
    with pytest.raises(RefusedError, match="`bd export` failed with exit 1: no database"):
        refresh(path)
    bd("sleep 600")
    monkeypatch.setattr(beads_database, "TIMEOUT_SECONDS", 0.1)
    with pytest.raises(RefusedError, match="`bd export` gave no answer"):
        refresh(path)


@pytest.fixture
def child(tmp_path):
    """Gives the pid that `bd` writes in the file `child`, and ends that process afterwards."""
    file, seen = tmp_path / "child", []

    def pid():
        seen.append(int(wait_for(lambda: file.exists() and file.read_text())))
        return seen[-1]

    yield pid
    for each in filter(is_alive, seen):
        psutil.Process(each).kill()


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_bd_that_hangs_ends_with_whoever_asked_it(tmp_path, bd, child):
    path = export(tmp_path, issue("a"))
    bd("sleep 600 & echo $! > child; wait")
    ask = "import pathlib, sys, tallow.backlog.trackers as t; t.refresh(pathlib.Path(sys.argv[1]))"
    with subprocess.Popen([sys.executable, "-c", ask, path]) as worker:
        pid = child()
        worker.kill()
    wait_for(lambda: not is_alive(pid))


def test_the_server_that_bd_starts_is_left_running(tmp_path, bd, child):
    path = export(tmp_path, issue("a"))
    bd("sleep 600 & echo $! > child")
    refresh(path)
    assert is_alive(child())
