"""Runs on the backlogs of Task Master, Beads and Backlog.md. tests/e2e has Beads' database."""

import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.project import phases
from tests.support.trackers import (
    BACKLOG_MD,
    BEADS,
    KEY_PREFIXES,
    TASK_MASTER,
    THREE,
    Task,
    backlog_md,
    beads,
    done_in,
    master_file,
    master_task,
    order_in,
    task_file,
    task_master,
    use_backlog,
    write_files,
)

WORK = 'echo work > "work-$TALLOW_STORY"'
GENERATED = ".taskmaster/tasks/task_001.txt"
OWN = "backlog/tasks/task-3 - Task.md"


def start(project, files, **stories):
    use_backlog(project, files)
    project.configure(stories={"review": False} | stories, limits={"max_dev_attempts": 1})


def plays(project, shell):
    project.script(develop=[[{"spend": 1, "shell": shell}]])


@pytest.mark.parametrize(
    ("tracker", "stories"),
    [
        (task_master, {"isolation": "worktree", "parallel": 2}),
        (backlog_md, {"isolation": "worktree", "parallel": 2}),
        (beads, {}),
    ],
)
def test_each_mark_is_in_its_storys_commit(project, tracker, stories):
    start(project, tracker(THREE), **stories)

    project.tallow("run")

    keys = [f"{KEY_PREFIXES[tracker]}{number}" for number in (3, 1, 2)]
    assert done_in(project.root) == {*keys}
    assert project.stages().index(f"{keys[0]}:develop") < project.stages().index(
        f"{keys[1]}:develop"
    )
    for commit in ("HEAD", "HEAD^", "HEAD^^"):
        changes = project.git("show", "--format=", "--numstat", commit).splitlines()
        assert sorted(line[:3] for line in changes) == ["1\t0", "1\t1"]
    assert project.git("status", "--porcelain") == "?? tallow.toml"


@pytest.mark.parametrize("tracker", [task_master, backlog_md])
def test_a_branch_keeps_its_marks_and_takes_the_users_new_task(project, tracker):
    files = tracker(THREE[1:])
    start(project, files, branch="first")
    project.tallow("run", "--max-stories", "1")
    for name, text in tracker(THREE).items():
        project.write(name, text)
    project.configure(stories={"branch": "second"})

    project.tallow("run")
    project.tallow("run")

    assert project.stages() == [f"{KEY_PREFIXES[tracker]}{n}:develop" for n in (3, 1, 2)]
    assert project.git("ls-tree", "--name-only", "second").count("work-") == 3
    assert done_in(project.root) == set()


def test_an_edit_of_a_task_is_no_work_and_a_deferral_takes_back_its_tick(project):
    start(project, backlog_md(THREE[2:]))
    project.write(*next(iter(task_file("TASK-9", "Blocked").items())))
    plays(project, f"sed -i.bak 's/To Do/Done/' '{OWN}' && rm '{OWN}.bak'")

    assert phases(project.json("run", expect=4)) == {"TASK-3": "deferred"}
    assert done_in(project.root) == set()
    assert project.json("backlog")["stories"][1]["path"].endswith("/task-9 - Task.md")

    triage = '{"triage": [{"action": "bundle", "ids": ["DW-1"], "note": "Again"}]}'
    project.script(triage=[[{"spend": 1, "say": triage}]])
    project.tallow("sweep")
    assert "status: Done" in project.git("show", f"HEAD:{OWN}")


def test_a_deferral_takes_back_the_subtasks_that_its_agent_ticked(project):
    def text(*words):
        parts = [master_task(number, word) for number, word in enumerate(words[1:], 1)]
        return master_file([master_task(1, words[0], subtasks=parts)])

    start(project, {TASK_MASTER: text("pending", "done", "pending")}, verify=["test ! -e work-1"])
    (ticked := project.agent_folder / "ticked").write_text(text("in-progress", "done", "done"))
    plays(project, f"{WORK} && cp '{ticked}' {TASK_MASTER}")

    project.tallow("run", expect=4)
    project.tallow("restore", "1")

    assert project.read(TASK_MASTER) == text("pending", "done", "pending")
    assert project.read("work-1") == "work\n"


@pytest.mark.parametrize(
    "shell", [f"mkdir backlog/completed && mv '{OWN}' backlog/completed", "rm -r backlog"]
)
def test_a_task_that_its_agent_takes_away_is_put_back(project, shell):
    start(project, files := backlog_md(THREE))
    plays(project, f"{WORK} && {shell}")

    project.tallow("run", "--max-stories", "1")

    assert project.git("ls-tree", "-rz", "--name-only", "HEAD", "backlog").split("\0")[
        :-1
    ] == sorted(files)
    assert done_in(project.root) == {"TASK-3"}
    assert project.events("backlog-restored")


def test_a_finished_task_that_is_moved_with_the_agents_own_is_not_doubled(project):
    start(project, backlog_md([Task(1, needs=(2, 3)), Task(2, is_done=True), Task(3)]))
    plays(project, f"{WORK} && cd backlog && mkdir completed && mv tasks/task-[23]* completed")

    project.tallow("run", "--max-stories", "1")

    assert order_in(project.root) == ["TASK-1"]


def test_an_agent_cannot_move_the_run_to_another_tag(project):
    tasks = master_file([master_task(1)], bees=[master_task(1)])
    start(project, {TASK_MASTER: tasks, GENERATED: "# Status: pending\n"})
    plays(project, f"""{WORK} && echo '{{"currentTag": "bees"}}' > .taskmaster/state.json""")

    assert phases(project.json("run")) == {"1": "done"}
    assert project.events("backlog-restored")
    assert (project.root / GENERATED).exists()


def test_a_file_that_task_master_generates_is_no_work(project):
    start(project, {TASK_MASTER: master_file([master_task(1)])})
    plays(project, f"echo '# Status: done' > {GENERATED}")

    assert phases(project.json("run", expect=4)) == {"1": "deferred"}


def test_a_repair_has_the_untracked_backlog_that_went_for_the_commit(project):
    start(project, {"README": "Hives"}, isolation="worktree")
    project.configure(limits={"max_dev_attempts": 2})
    write_files(project.root, backlog_md(THREE[2:]))
    project.hook("pre-commit", "! grep -s work work-TASK-3")
    repair = [[{"spend": 1, "shell": f"cp '{OWN}' /dev/null && echo good > work-TASK-3"}]]
    project.script(develop=[[{"spend": 1, "shell": WORK}]], repair=repair)

    project.tallow("run")

    assert done_in(project.root) == {"TASK-3"}


def test_a_worktree_has_the_users_tasks_and_saves_one_that_its_agent_files(project):
    start(project, {BACKLOG_MD: backlog_md([])[BACKLOG_MD]}, isolation="worktree")
    project.write(OWN, task_file("TASK-3")[OWN])
    plays(project, f"{WORK} && sed s/TASK-3/TASK-4/ '{OWN}' > 'backlog/tasks/task-4 - New.md'")

    assert phases(project.json("run")) == {"TASK-3": "done"}

    assert done_in(project.root) == {"TASK-3"}
    assert project.git("show", "--format=", "--name-only") == "work-TASK-3"
    (saved,) = project.events("notes-saved")
    assert "TASK-4" in project.git("show", f"{saved['ref']}:backlog/tasks/task-4 - New.md")


@pytest.mark.parametrize("tracker", [task_master, backlog_md])
def test_what_an_agent_writes_in_a_worktrees_tasks_is_saved_and_told(project, tracker):
    files = tracker(THREE[1:])
    start(project, files, isolation="worktree")
    names = shlex.join(files)
    plays(
        project, f"{WORK} && sed -i.old 's/Do /Never do /' {names} && find . -name '*.old' -delete"
    )

    project.tallow("run", "--max-stories", "1")

    (saved,) = project.events("notes-saved")
    assert saved["keys"] == [f"{KEY_PREFIXES[tracker]}{number}" for number in (2, 3)]
    assert project.git("grep", "-h", "Never do", saved["ref"]).count("Never do") == 2
    assert "were changed" in Path(project.status()["run_dir"], "ATTENTION").read_text()


def test_a_mark_goes_when_a_hook_refuses_its_commit(project):
    start(project, backlog_md(THREE[2:]))
    project.hook("commit-msg", "exit 1")

    project.tallow("run", expect=3)

    assert done_in(project.root) == set()


def test_a_beads_database_without_bd_is_refused_before_any_spend(project, tmp_path, monkeypatch):
    start(project, beads(THREE) | {".beads/metadata.json": "{}"})
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    assert "`bd` is not on PATH" in project.tallow("run", expect=2).stderr
    assert "`bd` is not on PATH" in project.tallow("doctor", expect=None).stdout
    listed = project.json("backlog")
    assert len(listed["stories"]) == 3
    assert "may be out of date" in listed["problems"][0]["message"]
    assert (project.launches(), project.read(BEADS)) == ([], beads(THREE)[BEADS])
