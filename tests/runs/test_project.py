"""A copy of a project is another project. A move is not."""

import shutil
import subprocess
from copy import copy

import pytest

from tallow.runs.project import find_project

HELD = [{"shell": "echo a > work"}, {"spend": 600}, {"wait_for": "never"}]


def pause(project, isolation="none"):
    project.configure(limits={"max_tokens_per_run": 600}, stories={"isolation": isolation})
    project.script(develop=[HELD, [{"spend": 1, "shell": "echo b > more"}]])
    return project.json("run", expect=3)


def copy_of(project):
    other = copy(project)
    other.root = project.root.with_name("a copy")
    subprocess.run(["cp", "-r", project.root, other.root], check=True)
    return other


@pytest.mark.parametrize("isolation", ["none", "worktree"])
def test_a_run_in_a_copy_leaves_the_originals_paused_run_to_be_resumed(project, isolation):
    paused = pause(project, isolation)
    other = copy_of(project)
    (other.root / "work").unlink(missing_ok=True)
    assert other.json("run")["stories"][0]["usage"]["raw"] == 11
    other.git("worktree", "repair")

    resumed = project.json("resume", "--budget", "0")
    assert (resumed["run"], resumed["state"]) == (paused["run"], "finished")
    assert project.git("show", "HEAD:work") == "a"
    assert find_project(other.root).id != find_project(project.root).id


def test_a_copy_cannot_see_or_resume_the_originals_run_and_looking_changes_nothing(project):
    pause(project)
    other = copy_of(project)
    for command in ("status", "stop", "resume"):
        assert "no runs yet" in other.tallow(command, expect=2).stderr
    assert other.read(".git/tallow-project-id") == project.read(".git/tallow-project-id")


def test_a_copy_whose_original_is_gone_has_been_moved(project):
    paused = pause(project)
    original, project.root = project.root, copy_of(project).root
    shutil.rmtree(original)
    assert project.json("resume", "--budget", "0")["run"] == paused["run"]


def test_a_linked_worktree_of_a_copy_belongs_to_the_copy(project, tmp_path):
    pause(project)
    other = copy_of(project)
    for each, name in ((project, "ours"), (other, "theirs")):
        each.git("worktree", "add", "-q", str(tmp_path / name))
    assert find_project(tmp_path / "ours").id == find_project(project.root).id
    assert find_project(tmp_path / "theirs").id is None
