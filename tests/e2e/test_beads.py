"""Story runs through the real `bd`. tests/stories has failures and kills, with a scripted one."""

import os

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
    def with_issues(files, **stories):
        use_backlog(project, files)
        server.adopt(project.root)
        project.configure(stories={"review": False} | stories)

    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/bd").symlink_to(server.program)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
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


def test_a_run_follows_the_database_and_not_a_stale_export(adopt, server, project):
    adopt(beads([*THREE, Task(4)]), isolation="worktree", parallel=2)
    export = project.read(BEADS)
    clis.run(project.root, server.program, "close", "hive-4")
    clis.run(project.root, server.program, "create", "Made later", "--id=hive-new")

    project.tallow("run")

    assert sorted(project.stages()) == [f"hive-{n}:develop" for n in (1, 2, 3, "new")]
    assert server.closed(project.root) == {*ALL, "hive-4", "hive-new"} == done_in(project.root)
    assert project.read(BEADS) == export
    assert not project.events("others-marked-done")


def test_an_agents_close_stands_only_if_its_work_is_committed(adopt, server, project):
    adopt(beads(THREE), isolation="worktree", verify=["test ! -e work-hive-1"])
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
