"""Story runs on a Beads database, through the real `bd`."""

import os
import shlex

import pytest

from tallow.backlog.files import mark_done
from tallow.backlog.trackers import refresh
from tests.support import tracker_clis as clis
from tests.support.project import phases
from tests.support.trackers import (
    BEADS,
    THREE,
    Task,
    beads,
    done_in,
    issue,
    order_in,
    random_tasks,
    use_backlog,
)

WORK = 'echo work > "work-$TALLOW_STORY"'
CLOSE = 'bd close "$TALLOW_STORY"'
ALL = {"hive-1", "hive-2", "hive-3"}


@pytest.fixture(scope="module")
def server():
    with clis.beads_server() as found:
        yield found


@pytest.fixture
def adopt(server, project, tmp_path, monkeypatch):
    """Gives the project these issues. `bd close` fails while the file `no-close` exists."""

    def with_issues(files, **stories):
        use_backlog(project, files)
        server.adopt(project.root)
        project.configure(stories={"review": False} | stories)

    refusal = f'[ "$1" = close ] && [ -e "{tmp_path}/no-close" ] && echo locked >&2 && exit 1'
    (wrapper := tmp_path / "bin/bd").parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\n{refusal}\nexec {shlex.quote(server.program)} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}:{os.environ['PATH']}")
    return with_issues


def test_bd_takes_issues_in_the_same_order(adopt, server, project):
    more = [
        issue("hive-epic", ("blocks", "hive-4"), issue_type="epic"),
        issue("hive-child", ("parent-child", "hive-epic"), priority=0),
        issue("hive-found", ("discovered-from", "hive-2"), priority=0),
        issue("hive-after", ("waits-for", "hive-epic"), priority=0),
        issue("hive-later", defer_until="2999-01-01T00:00:00Z"),
        issue("hive-pinned", pinned=True),
    ]
    adopt({BEADS: beads(random_tasks(1, 8))[BEADS] + "".join(more)})
    order = order_in(project.root)
    assert len(order) == 10
    refresh(project.root / BEADS)

    for key in order:
        assert server.ids(project.root, "ready", "--type=task")[0] == key
        mark_done(project.root / BEADS, key)

    assert server.ids(project.root, "ready", "--type=task") == []
    assert server.closed(project.root) - {"hive-epic"} == done_in(project.root)


@pytest.mark.parametrize("stories", [{}, {"isolation": "worktree", "parallel": 2}])
def test_a_run_follows_the_database_and_not_a_stale_export(adopt, server, project, stories):
    adopt(beads([*THREE, Task(4)]), **stories)
    export = project.read(BEADS)
    clis.run(project.root, server.program, "close", "hive-4")
    clis.run(project.root, server.program, "create", "Made later", "--id=hive-new")

    project.tallow("run")

    assert sorted(project.stages()) == [f"hive-{n}:develop" for n in (1, 2, 3, "new")]
    assert server.closed(project.root) == {*ALL, "hive-4", "hive-new"} == done_in(project.root)
    assert project.read(BEADS) == export
    assert not project.events("others-marked-done")


@pytest.mark.parametrize("isolation", ["none", "worktree"])
def test_an_agents_close_stands_only_if_its_work_is_committed(adopt, server, project, isolation):
    adopt(beads(THREE), isolation=isolation, verify=["test ! -e work-hive-1"])
    project.configure(limits={"max_dev_attempts": 1})
    claim = 'bd update "$TALLOW_STORY" --status in_progress'
    project.script(
        {"hive-2:develop": [[{"spend": 1, "shell": claim}]]},
        develop=[[{"spend": 1, "shell": f"{WORK} && {CLOSE}"}]],
    )

    status = project.json("run", expect=4)

    assert phases(status) == {"hive-3": "done", "hive-1": "deferred", "hive-2": "deferred"}
    assert server.ids(project.root, "ready") == ["hive-1", "hive-2"]

    project.configure(stories={"verify": ["true"]})
    bundles = '{"triage": [{"action": "bundle", "ids": ["DW-1"], "note": "Again"}]}'
    project.script(triage=[[{"spend": 1, "say": bundles}]])
    project.tallow("sweep")
    assert server.closed(project.root) == {"hive-3", "hive-1"}


def test_a_close_that_fails_pauses_and_is_never_paid_for_again(adopt, server, project, tmp_path):
    adopt(beads(THREE))
    (tmp_path / "no-close").touch()

    reason = project.json("run", expect=3)["reason"]

    assert "hive-3 is committed, and its issue is still open" in reason
    assert "locked" in reason
    assert "has yet to close it" in project.tallow("run", expect=2).stderr
    (tmp_path / "no-close").unlink()
    project.tallow("resume")
    assert project.stages() == ["hive-3:develop", "hive-1:develop", "hive-2:develop"]
    assert server.closed(project.root) == ALL


def test_a_kill_after_the_agents_close_neither_skips_nor_closes_it(adopt, server, project):
    adopt(beads(THREE[2:]))
    first = [{"shell": f"{WORK} && {CLOSE}"}, {"spend": 100}, {"wait_for": "never"}]
    project.script(develop=[first, [{"spend": 1, "say": "BLOCKED: Which hive?"}]])
    project.tallow("run", "--detach")
    project.wait_for_spend(100)
    project.kill_worker()

    project.tallow("resume", expect=3)

    assert server.closed(project.root) == set()


def test_a_later_branch_has_the_work_of_issues_closed_on_an_earlier(adopt, server, project):
    adopt(beads(THREE), branch="first")
    project.tallow("run", "--max-stories", "1")
    project.configure(stories={"branch": "second"})

    project.tallow("run")

    files = project.git("ls-tree", "--name-only", "second").split()
    assert {f"work-{key}.txt" for key in ALL} <= {*files}
    assert len(project.launches()) == 3
    assert server.closed(project.root) == ALL
