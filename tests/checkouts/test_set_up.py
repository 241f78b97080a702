"""`worktree_setup`, and the git hooks of a worktree."""

import shlex

import pytest

from tests.support.environments import activate, install, make_environment, site_of
from tests.support.project import TWO_STORIES, wait_for

INSTALL = (
    'python -c "import os, site; '
    "print(os.getcwd() + '/src', "
    "file=open(site.getsitepackages()[0] + '/__editable__.thing-1.pth', 'w'))\""
)


@pytest.fixture
def isolated(project):
    project.commit({".gitignore": "built\n.env\n__pycache__\n", "package.json": "1\n"})
    project.configure(stories={"isolation": "worktree", "review": False})
    return project


@pytest.fixture
def count(isolated):
    """A command that adds a line to a file, and a function that counts the lines."""
    path = isolated.agent_folder / "count"
    path.touch()
    return f"echo >> {path}", lambda: len(path.read_text().splitlines())


def committed(project):
    return project.git("show", "--name-only", "--format=", "HEAD").split()


def test_set_up_runs_once_in_each_worktree_after_its_seeds_and_before_its_session(
    isolated, count, scratch_user
):
    isolated.commit({"tasks.md": TWO_STORIES})
    isolated.write(".env", "seed\n")
    setup = ["cp .env built", count[0]]
    isolated.configure(stories={"worktree_seed": [".env"], "worktree_setup": setup})
    isolated.script(develop=[[{"shell": 'cp built "$TALLOW_STORY"'}]])
    isolated.tallow("run")
    assert (isolated.read("T001"), isolated.read("T002"), count[1]()) == ("seed\n", "seed\n", 2)
    assert not list(scratch_user.rglob("*.annex"))
    assert not (isolated.root / "built").exists()


def test_a_failing_set_up_pauses_before_any_spend_and_resume_tries_again(isolated):
    online = isolated.agent_folder / "online"
    isolated.configure(stories={"worktree_setup": [f"echo no$((1+1))route; test -e {online}"]})
    said = isolated.tallow("run", expect=3).stdout
    assert "worktree_setup" in said
    assert "no2route" in said
    assert isolated.launches() == []
    online.touch()
    assert isolated.json("resume")["stories"][0]["phase"] == "done"


def test_a_set_up_that_is_killed_runs_again_and_leaves_nothing_behind(isolated, count):
    go, config = isolated.agent_folder / "go", isolated.read(".git/config")
    first = f"touch half; git config core.hooksPath gone; {count[0]}; sleep 600"
    isolated.configure(stories={"worktree_setup": [f"test -e {go} || {{ {first}; }}", count[0]]})
    isolated.tallow("run", "--detach")
    wait_for(count[1])
    isolated.kill_worker()
    go.touch()
    wait_for(lambda: isolated.tallow("resume", expect=None).returncode == 0)
    assert count[1]() == 2
    assert committed(isolated) == ["tasks.md", "work-T001.txt"]
    assert isolated.read(".git/config") == config


def test_what_set_up_leaves_is_named_and_is_not_the_storys_work(isolated):
    isolated.commit({"yarn.lock": "1\n", "old": ""})
    isolated.configure(stories={"worktree_setup": ["echo 2 > yarn.lock; touch new; rm old"]})
    isolated.script(develop=[[]], repair=[[{"shell": "cp new work"}]])
    isolated.tallow("run")
    assert "changed no file" in isolated.events("attempt-failed")[0]["message"]
    assert committed(isolated) == ["tasks.md", "work"]
    assert "new, old, yarn.lock" in isolated.events("worktree-set-up")[0]["message"]


def test_a_file_that_set_up_made_and_the_agent_edited_is_work(isolated):
    isolated.configure(stories={"worktree_setup": ["touch new"]})
    isolated.script(develop=[[{"shell": "echo edit > new"}]])
    isolated.tallow("run")
    assert isolated.read("new") == "edit\n"


def test_a_changed_manifest_is_installed_before_the_checks_and_its_lock_file_lands(isolated):
    isolated.commit({"yarn.lock": "1\n"})
    setup = ["! grep broken package.json", "cp package.json built; cp built yarn.lock; touch new"]
    isolated.configure(stories={"worktree_setup": setup, "verify": ["grep 2 built"]})
    isolated.script(
        develop=[[{"shell": "echo broken > package.json"}]],
        repair=[[{"shell": "echo 2 > package.json"}]],
    )
    isolated.tallow("run")
    assert "worktree_setup" in isolated.launches()[1]["prompt"]
    assert committed(isolated) == ["package.json", "tasks.md", "yarn.lock"]
    assert "updated yarn.lock" in isolated.events("worktree-set-up")[-1]["message"]


def test_set_up_runs_again_when_newer_commits_change_a_manifest(isolated):
    setup = ["cp package.json built; touch new"]
    isolated.configure(stories={"worktree_setup": setup, "verify": ["cmp package.json built"]})
    isolated.script(develop=[[{"shell": "touch work"}, {"wait_for": "go"}]])
    isolated.tallow("run", "--detach")
    wait_for(isolated.launches)
    isolated.commit({"package.json": "2\n"})
    isolated.release("go")
    isolated.wait_for_state("finished")
    assert isolated.events("attempt-failed") == []
    assert committed(isolated) == ["tasks.md", "work"]


@pytest.mark.parametrize("python", ["python", "$VIRTUAL_ENV/bin/python"])
def test_set_up_does_not_install_in_the_users_environment(isolated, tmp_path, monkeypatch, python):
    isolated.commit({"src/thing/__init__.py": ""})
    install(prefix := make_environment(tmp_path / "env"), isolated.root)
    activate(prefix, monkeypatch)
    setup = [INSTALL.replace("python", python)]
    isolated.configure(stories={"worktree_setup": setup, "verify": ["check"]})
    isolated.tallow("run")
    installed = (site_of(prefix) / "__editable__.thing-1.pth").read_text()
    assert installed == f"{isolated.root}/src\n"


def test_a_set_up_that_names_the_users_environment_is_reported(isolated, tmp_path):
    prefix = make_environment(tmp_path / "env")
    isolated.configure(stories={"worktree_setup": [f"{prefix}/bin/{INSTALL}"]})
    isolated.tallow("run", expect=3)
    assert f"installed the worktree in {prefix}" in str(isolated.status())


def test_set_up_cannot_change_the_users_git_settings_or_hooks(isolated):
    write_hook(isolated, ".git/hooks/pre-commit", "true")
    before = isolated.read(".git/config"), isolated.read(".git/hooks/pre-commit")
    setup = [
        'echo false > "$(git rev-parse --git-common-dir)/hooks/pre-commit"',
        "git config core.hooksPath .husky/_",
        "git log --oneline main",
    ]
    isolated.configure(stories={"worktree_setup": setup})
    isolated.tallow("run")
    assert (isolated.read(".git/config"), isolated.read(".git/hooks/pre-commit")) == before


def write_hook(project, name, script):
    project.write(name, f"#!/bin/sh\n{script}\n")
    (project.root / name).chmod(0o755)


@pytest.mark.parametrize("kind", ["husky 9", "husky 8", "untracked", "absolute"])
def test_the_projects_hooks_run_on_the_worktrees_files(isolated, kind):
    seen = isolated.agent_folder / "seen"
    look = f'cat "$(dirname "$0")"/../work-* >> {shlex.quote(str(seen))}'
    write_hook(isolated, ".husky/pre-commit", look)
    isolated.write(".husky/_/.gitignore", "*")
    if kind == "husky 9":
        write_hook(isolated, ".husky/_/pre-commit", 'sh -e "$(dirname "$0")/../pre-commit"')
    elif kind == "husky 8":
        isolated.write(".husky/_/husky.sh", look)
        write_hook(isolated, ".husky/pre-commit", '. "$(dirname "$0")/_/husky.sh"')
    if kind != "untracked":
        isolated.git("add", ".husky")
        isolated.git("commit", "-qm", "Add hooks")
    folders = {"husky 9": ".husky/_", "absolute": str(isolated.root / ".husky")}
    isolated.git("config", "core.hooksPath", folders.get(kind, ".husky"))
    isolated.tallow("run")
    assert seen.read_text() == "work\n"
    assert committed(isolated) == ["tasks.md", "work-T001.txt"]


def test_hooks_that_would_skip_themselves_pause_before_any_spend(isolated):
    isolated.write(".git/hooks/husky.local.sh", "")
    isolated.write("node_modules/.bin/husky-run", "")
    assert "worktree_setup" in isolated.tallow("run", expect=3).stdout
    assert isolated.launches() == []


def test_a_check_that_prints_600_mb_is_cut_short_and_loses_its_secrets(
    project, monkeypatch, scratch_user
):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-proj-" + "a1B2" * 10)
    flood = 'echo "$OPENAI_API_KEY"; head -c 600000000 /dev/zero; echo "end $OPENAI_API_KEY"; false'
    project.configure(stories={"verify": [flood]}, limits={"max_dev_attempts": 1})
    project.tallow("run", expect=4)
    kept = [path for path in (scratch_user / "data").rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in kept) < 5_000_000
    assert not any(key.encode() in path.read_bytes() for path in kept)
    assert "end " in str(project.events("attempt-failed"))
