import os
import subprocess

import pytest

from tallow.system.errors import RefusedError
from tallow.system.git import Git
from tallow.trials.checkout import make_checkout
from tallow.trials.instructions import instruction_files
from tallow.trials.task import TrialTask
from tests.support.history import BROKEN, FIX, begin_history, source_of

OLD_FILES = ("CLAUDE.md", "calc/AGENTS.md", ".claude/skills/old/SKILL.md")


@pytest.fixture
def check_out(project, tmp_path):
    begin_history(project, files=dict.fromkeys(OLD_FILES, "Old advice"))
    project.commit(FIX, "Fix add")
    project.git("tag", "v1")
    commit, parent = project.git("rev-parse", "HEAD", "HEAD^").split()
    task = TrialTask("a", commit, parent, "Fix add", (), (), ())
    return lambda files: make_checkout(source_of(project), task, tmp_path / "trial", files)


def test_no_object_or_file_leads_to_the_answer(project, check_out):
    project.configure(trials={"seed": ["calc"]})
    root = check_out({}).root
    objects = Git(root).run("cat-file", "--batch-all-objects", "--batch")
    assert "a - b" in objects
    assert "a + b" not in objects
    assert "test_add" not in objects
    assert (root / "calc/__init__.py").read_text() == BROKEN
    files = (path for path in (root / ".git").rglob("*") if path.is_file())
    assert not any(project.root.parent.name.encode() in path.read_bytes() for path in files)


def test_given_instructions_replace_the_commits_own_under_a_neutral_message(check_out):
    root = check_out({"AGENTS.md": "New advice"}).root
    assert instruction_files(root) == {"AGENTS.md": "New advice"}
    assert not Git(root).run("status", "--porcelain")
    subjects = Git(root).run("log", "--format=%s").splitlines()
    assert subjects == ["Update project files", "Start"]


def test_a_linked_memory_file_follows_the_one_that_an_arm_changes(project, check_out):
    project.git("rm", "-q", *OLD_FILES)
    today = {"AGENTS.md": "Today\r\n", ".agents/skills/new/SKILL.md": "A skill"}
    project.commit(today)
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    (project.root / ".claude").mkdir()
    (project.root / ".claude/skills").symlink_to("../.agents/skills")
    assert instruction_files(project.root) == today
    root = check_out(today | {"AGENTS.md": "Changed"}).root
    assert (root / "CLAUDE.md").read_text() == "Changed"
    assert (root / ".claude/skills/new/SKILL.md").read_text() == "A skill"


@pytest.mark.parametrize("name", ["../AGENTS.md", ".git/config"])
def test_an_instruction_file_must_be_in_the_project(check_out, name):
    with pytest.raises(RefusedError, match="inside the project"):
        check_out({name: ""})


def test_programs_import_the_checkouts_code_and_not_the_users(project, check_out, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(project.root))
    checkout = check_out({})
    argv = ["python3", "-c", "import calc; print(calc.add(1, 2))"]
    assert subprocess.check_output(argv, env=os.environ | checkout.variables, cwd="/") == b"-1\n"


def test_a_variable_that_points_git_at_the_users_repository_is_refused(
    project, check_out, monkeypatch
):
    monkeypatch.setenv("GIT_DIR", str(project.root / ".git"))
    with pytest.raises(RefusedError, match="GIT_DIR"):
        check_out({})
    assert project.subjects()[-1] == "Fix add"
