"""BMAD's dev skill in a worktree, whether or not git tracks its files."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.bmad import BOARD, CONTEXT, SPEC, STEPS, install_bmad


@pytest.fixture
def isolated(project):
    project.configure(stories={"isolation": "worktree", "review": False})
    project.script(develop=[[{"shell": STEPS}]])
    return project


@pytest.mark.parametrize(
    ("kept", "also_committed"),
    [("ignored", []), ("untracked", [CONTEXT, SPEC]), ("tracked", [CONTEXT, SPEC, BOARD])],
)
def test_the_skill_has_its_files_and_only_its_work_is_committed(isolated, kept, also_committed):
    install_bmad(isolated, kept)
    isolated.tallow("run")
    assert "Use the bmad-build-auto skill" in isolated.launches()[0]["prompt"]
    committed = isolated.git("show", "--name-only", "--format=", "HEAD").split("\n")
    assert committed == [*also_committed, "thing.txt"]
    assert (isolated.read("thing.txt"), isolated.read(CONTEXT)) == ("The step.\n", "The plan.\n")
    assert "status: done" in isolated.read(SPEC)


def test_a_commit_by_the_skill_takes_none_of_the_borrowed_files(isolated):
    install_bmad(isolated, "untracked")
    commit = f"git add --all && git reset -q {BOARD} && git commit -qm Build"
    isolated.script(develop=[[{"shell": f"{STEPS} && {commit}"}]])
    isolated.tallow("run")
    assert isolated.git("ls-files").split() == [CONTEXT, SPEC, "tasks.md", "thing.txt"]


def test_an_untracked_spec_is_brought_back_and_stays_untracked(isolated):
    install_bmad(isolated, "untracked")
    isolated.write(SPEC, "---\nstatus: ready-for-dev\n---\n")
    isolated.write(CONTEXT, "Mine.\n")
    isolated.tallow("run")
    assert isolated.git("show", "--name-only", "--format=", "HEAD") == "thing.txt"
    assert "status: done" in isolated.read(SPEC)
    assert isolated.read(CONTEXT) == "Mine.\n"


def test_a_plan_warns_if_the_skill_needs_uv_and_there_is_none(isolated, tmp_path, monkeypatch):
    install_bmad(isolated, "ignored")
    (programs := tmp_path / "bin").mkdir()
    (programs / "git").symlink_to(Path(shutil.which("git")))
    monkeypatch.setenv("PATH", os.fspath(programs))
    done = isolated.tallow("run", "--dry-run")
    assert "halts without uv" in done.stdout + done.stderr
    (programs / "uv").touch(0o755)
    done = isolated.tallow("run", "--dry-run")
    assert "halts without uv" not in done.stdout + done.stderr
