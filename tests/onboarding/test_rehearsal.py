import signal
import subprocess
from functools import partial
from pathlib import Path

import pytest

from tallow.onboarding import rehearsal
from tallow.system.places import data_dir
from tests.support.project import TALLOW, SampleProject, wait_for
from tests.support.sessions import processes_in

CONVENTIONAL_HOOK = "grep -Eq '^(feat|chore): [a-z]' \"$1\" || { echo Unconventional; exit 1; }"


@pytest.fixture
def project(tmp_path):
    project = SampleProject(tmp_path)
    project.commit({".gitignore": "node_modules/\n.hooks/\n"})
    project.configure(stories={"isolation": "worktree"})
    return project


def doctor(project, name, expect=0):
    """Return the levels and the text of the checks with this name."""
    checks = [c for c in project.json("doctor", expect=expect)["checks"] if c["name"] == name]
    assert_nothing_is_left(project)
    return [check["level"] for check in checks], "\n".join(check["detail"] for check in checks)


def assert_nothing_is_left(project):
    assert len(project.git("worktree", "list").splitlines()) == 1
    assert not list(data_dir().glob("doctor/*/"))


def script(project, name, body):
    project.write(name, f"#!/bin/sh\n{body}\n")
    (project.root / name).chmod(0o755)


def test_the_checks_run_after_the_set_up_and_a_red_one_is_a_warning(project):
    verify = ["test -e made", "echo One failed; false"]
    project.configure(stories={"worktree_setup": ["touch made"], "verify": verify})
    levels, text = doctor(project, "verify")
    assert levels == ["ok", "warning"]
    assert text.endswith("One failed")
    assert not (project.root / "made").exists()


@pytest.mark.parametrize(
    ("stories", "name", "advice"),
    [
        ({"verify": ["no-such-program"]}, "verify", "could not start"),
        ({"worktree_setup": ["echo No network; false"]}, "set-up", "No network"),
        ({"worktree_seed": ["../elsewhere"]}, "set-up", "worktree_seed"),
    ],
)
def test_what_would_stop_a_run_is_an_error(project, stories, name, advice):
    project.configure(stories=stories)
    levels, text = doctor(project, name, expect=1)
    assert levels == ["error"]
    assert advice in text
    assert project.json("doctor", "--quick")["ok"]


def test_without_worktrees_what_cannot_start_in_the_copy_is_only_a_warning(project):
    script(project, ".hooks/tool", "true")
    project.commit({"check.sh": ".hooks/tool\n"})
    project.configure(stories={"verify": ["sh check.sh"], "isolation": "none"})
    levels, text = doctor(project, "verify")
    assert levels == ["warning"]
    assert "could not start in a copy" in text


def test_checks_and_hooks_cannot_change_the_users_stash_refs_or_config(project):
    project.write("tasks.md", "Mine\n")
    project.git("stash")
    script(project, ".git/hooks/pre-commit", "git stash --keep-index && git stash pop")
    project.configure(stories={"verify": ["git tag tested && git config tested.by doctor"]})
    before = project.git("for-each-ref"), project.read(".git/config")
    assert doctor(project, "hooks")[0] == doctor(project, "verify")[0] == ["ok"]
    assert (project.git("for-each-ref"), project.read(".git/config")) == before


@pytest.mark.parametrize(
    ("setting", "name", "limit"),
    [("verify", "verify", "COMMAND_SECONDS"), ("worktree_setup", "set-up", "SETUP_SECONDS")],
)
def test_a_slow_command_is_ended_and_is_a_warning(project, monkeypatch, setting, name, limit):
    monkeypatch.setattr(rehearsal, limit, 0.2)
    project.configure(stories={setting: ["sleep 600"]})
    levels, text = doctor(project, name)
    assert levels == ["warning"]
    assert "started" in text


@pytest.mark.parametrize(("isolation", "level"), [("worktree", "error"), ("none", "ok")])
def test_a_check_that_names_the_checkout_is_not_run(project, isolation, level):
    verify = [f"cd '{project.root}' && touch harm"]
    project.configure(stories={"verify": verify, "isolation": isolation})
    assert doctor(project, "verify", expect=int(level == "error"))[0] == [level]
    assert not (project.root / "harm").exists()


def test_without_worktrees_the_checks_get_a_copy_of_the_users_dependencies(project):
    script(project, "node_modules/.bin/check", "touch node_modules/cache; echo x > tasks.md")
    project.configure(stories={"verify": ["node_modules/.bin/check"], "isolation": "none"})
    before = project.git("status", "--porcelain", "--ignored", "--untracked-files=all")
    assert doctor(project, "verify")[0] == ["ok"]
    assert project.git("status", "--porcelain", "--ignored", "--untracked-files=all") == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_doctor_leaves_nothing_for_long(project, tmp_path, number):
    project.configure(stories={"verify": [f"pwd > '{tmp_path}/started'; sleep 600"]})
    started = tmp_path / "started"
    # A suite that a shell started in the background would pass on its deafness to Ctrl-C.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([TALLOW, "doctor"], cwd=project.root, preexec_fn=listen) as process:
        worktree = Path(wait_for(lambda: started.exists() and started.read_text().strip()))
        assert processes_in(worktree)
        process.send_signal(number)
    assert process.returncode != 0
    if number == signal.SIGKILL:
        wait_for(lambda: not processes_in(worktree))
        project.configure(stories={"verify": ["true"]})
        assert doctor(project, "verify")[0] == ["ok"]
    assert not worktree.exists()
    assert_nothing_is_left(project)


def test_a_subject_that_an_ignored_hook_rejects_is_reported_until_it_is_set(project):
    script(project, ".hooks/commit-msg", CONVENTIONAL_HOOK)
    script(project, ".hooks/post-commit", f"touch '{project.root}/pushed'")
    project.git("config", "core.hooksPath", ".hooks")
    levels, text = doctor(project, "commit subject")
    assert levels == ["warning"]
    assert all(part in text for part in ("T001: Add the", "commit_subject", "Unconventional"))

    project.configure(stories={"commit_subject": "feat: {title}"})
    assert doctor(project, "commit subject") == (
        ["ok"],
        'commit-msg takes "feat: add the first thing" and "chore: defer T001".',
    )
    assert not (project.root / "pushed").exists()


def test_a_deferral_is_a_chore_even_where_mixed_case_is_rejected(project):
    script(project, ".git/hooks/commit-msg", "grep -Eq '^[a-z]+: ([A-Z].*|[^A-Z]*)$' \"$1\"")
    project.configure(stories={"commit_subject": "feat: {title}"})
    assert doctor(project, "commit subject")[1].endswith('and "chore: defer t001".')


def test_a_hook_that_needs_a_set_up_is_an_error(project):
    script(project, "node_modules/.bin/lint", "true")
    script(project, ".git/hooks/pre-commit", "node_modules/.bin/lint")
    levels, text = doctor(project, "hooks", expect=1)
    assert levels == ["error"]
    assert "worktree_setup" in text


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        (".pre-commit-config.yaml", "pre-commit install"),
        (".husky/commit-msg", "npx husky"),
        (".git/hooks/pre-commit", "not executable"),
    ],
)
def test_hooks_that_git_would_skip_are_a_warning(project, name, advice):
    project.write(name, "")
    levels, text = doctor(project, "hooks")
    assert levels == ["warning"]
    assert advice in text


def test_init_turns_on_every_protection_that_doctor_suggests(project):
    project.commit({"go.mod": ""})
    project.configure(stories={"isolation": None})
    levels, text = doctor(project, "protections")
    assert levels == ["warning"]
    assert 'worktree_setup = ["go mod download"]' in text

    (project.root / "tallow.toml").unlink()
    project.tallow("init")
    checks = project.json("doctor", "--quick", expect=None)["checks"]
    assert "protections" not in [check["name"] for check in checks]
