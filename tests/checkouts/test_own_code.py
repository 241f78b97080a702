"""A story in a worktree is verified by its own code, or not at all."""

import os
import shlex
import sys
from pathlib import Path

import pytest

from tests.support.environments import activate, install, make_environment

BREAK = {"spend": 100, "shell": "echo 'raise SystemExit(7)' > src/thing/__init__.py"}
MEND = {"spend": 100, "shell": "echo 'mended = 1' > src/thing/__init__.py"}


@pytest.fixture
def isolated(project):
    project.commit({"src/thing/__init__.py": "", ".gitignore": ".venv\n__pycache__\nlinked\n"})
    project.configure(stories={"isolation": "worktree", "review": False, "verify": ["check"]})
    project.script(develop=[[BREAK]], repair=[[MEND]])
    return project


def assert_the_break_is_caught_and_the_repair_lands(project):
    project.tallow("run")
    assert [launch["stage"] for launch in project.launches()] == ["develop", "repair"]
    assert "exit 7" in project.events("attempt-failed")[0]["message"]
    assert project.git("show", "HEAD:src/thing/__init__.py") == "mended = 1"


def assert_refused(project, cause, exit_code=2):
    done = project.tallow("run", expect=exit_code)
    said = " ".join((done.stdout + done.stderr).split())
    assert "worktree_setup" in said
    assert cause in said
    assert project.launches() == []


@pytest.mark.parametrize(
    ("shape", "place"),
    [("pth", ".venv"), ("relative", ".venv"), ("egg-link", "../env"), ("finder", "../env")],
)
def test_an_activated_editable_install_is_redirected(isolated, monkeypatch, shape, place):
    install(prefix := make_environment((isolated.root / place).resolve()), isolated.root, shape)
    activate(prefix, monkeypatch)
    assert_the_break_is_caught_and_the_repair_lands(isolated)


@pytest.mark.parametrize(
    ("verify", "shape"),
    [(".venv/bin/check", "pth"), (". .venv/bin/activate && check", "finder"), ("check", "pth")],
)
def test_a_seeded_editable_install_is_redirected(isolated, monkeypatch, verify, shape):
    install(prefix := make_environment(isolated.root / ".venv"), isolated.root, shape)
    if verify == "check":
        activate(prefix, monkeypatch)
    isolated.configure(stories={"worktree_seed": [".venv"], "verify": [verify]})
    before = {path: path.read_bytes() for path in prefix.rglob("*") if path.is_file()}
    assert_the_break_is_caught_and_the_repair_lands(isolated)
    assert {path: path.read_bytes() for path in before} == before


def test_a_reinstall_in_a_seeded_environment_deletes_nothing_of_the_users(isolated):
    install(prefix := make_environment(isolated.root / ".venv"), isolated.root)
    installed = next(prefix.rglob("*.pth"))
    isolated.write(installed.parent / "thing-1.dist-info/RECORD", f"{installed},,\n")
    uninstall = 'rm "$(cut -d, -f1 .venv/lib/*/site-packages/thing-1.dist-info/RECORD)"'
    stories = {"worktree_seed": [".venv"], "worktree_setup": [uninstall], "verify": ["true"]}
    isolated.configure(stories=stories)
    isolated.tallow("run")
    assert installed.exists()


def test_pythonpath_is_redirected_for_the_checks_the_agent_and_the_hooks(
    isolated, tmp_path, monkeypatch
):
    activate(make_environment(isolated.root / ".venv"), monkeypatch)
    (tmp_path / "alias").symlink_to(isolated.root)
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}/alias/src")
    sees_the_repair = "python -c 'from thing import mended'"
    isolated.write(".git/hooks/pre-commit", f"#!/bin/sh\n{sees_the_repair}\n")
    (isolated.root / ".git/hooks/pre-commit").chmod(0o755)
    isolated.script(develop=[[BREAK]], repair=[[MEND, {"shell": sees_the_repair}]])
    assert_the_break_is_caught_and_the_repair_lands(isolated)


def test_a_folder_of_the_projects_on_path_is_redirected(isolated, monkeypatch):
    isolated.write("bin/check", '#!/bin/sh\n! grep raise "${0%/*}"/../src/thing/*.py || exit 7')
    (isolated.root / "bin/check").chmod(0o755)
    isolated.git("add", "bin")
    isolated.git("commit", "-qm", "Add a check")
    monkeypatch.setenv("PATH", str(isolated.root / "bin"), prepend=os.pathsep)
    assert_the_break_is_caught_and_the_repair_lands(isolated)


@pytest.mark.parametrize(
    ("link", "target"), [("linked/thing", "../src"), ("linked/thing", "{}/src"), ("linked", "src")]
)
def test_a_seeded_link_leads_to_the_worktrees_own_package(isolated, link, target):
    (isolated.root / link).parent.mkdir(exist_ok=True)
    (isolated.root / link).symlink_to(target.format(isolated.root))
    verify = f"! grep raise {link}/thing/__init__.py || exit 7"
    isolated.configure(stories={"worktree_seed": ["linked"], "verify": [verify]})
    assert_the_break_is_caught_and_the_repair_lands(isolated)


def test_a_set_up_that_borrows_the_users_linked_packages_pauses_before_any_session(isolated):
    (isolated.root / "linked").mkdir()
    (isolated.root / "linked/thing").symlink_to("../src/thing")
    borrow = shlex.join(["ln", "-s", str(isolated.root / "linked"), "linked"])
    isolated.configure(stories={"worktree_setup": [borrow], "verify": ["true"]})
    assert_refused(isolated, "is a link to", exit_code=3)


def test_a_link_that_a_session_makes_to_the_checkout_pauses_before_the_checks(isolated):
    link = shlex.join(["ln", "-s", str(isolated.root / "src"), "linked"])
    isolated.script(develop=[[BREAK, {"shell": link}]])
    isolated.configure(stories={"verify": ["true"]})
    assert "worktree_setup" in isolated.tallow("run", expect=3).stdout
    assert isolated.events("verify-passed") == []


@pytest.mark.parametrize(
    "verify",
    [
        "cd '{}' && true",
        'PYTHONPATH="$PROJECT/src" true',
        "sh -c \"true --rootdir='{}'\"",
        "true ~/project/src",
    ],
)
def test_a_check_that_names_the_checkout_is_refused(isolated, monkeypatch, scratch_user, verify):
    monkeypatch.setenv("PROJECT", str(isolated.root))
    (scratch_user / "project").symlink_to(isolated.root)
    isolated.configure(stories={"verify": [verify.format(isolated.root)]})
    assert_refused(isolated, "in your checkout")


@pytest.mark.parametrize("verify", ["{}/bin/check", ". {}/bin/activate; check", "conda run -n env"])
def test_a_check_that_names_an_editable_environment_is_refused(
    isolated, tmp_path, scratch_user, verify
):
    install(prefix := make_environment(tmp_path / "env"), isolated.root)
    (scratch_user / ".conda").mkdir()
    (scratch_user / ".conda/environments.txt").write_text(f"{prefix}\n")
    isolated.configure(stories={"verify": [verify.format(prefix)]})
    assert_refused(isolated, "imports")


def test_a_program_of_a_second_editable_environment_pauses(isolated, tmp_path, monkeypatch):
    install(prefix := make_environment(tmp_path / "env"), isolated.root)
    activate(prefix, monkeypatch)
    activate(first := make_environment(tmp_path / "first"), monkeypatch)
    (first / "bin/check").unlink()
    assert_refused(isolated, "imports", exit_code=3)


@pytest.mark.parametrize("python", ["python3", "{}/python3"])
def test_an_editable_install_for_the_user_is_redirected_or_refused(
    isolated, scratch_user, monkeypatch, python
):
    programs = Path(sys.executable).resolve().parent
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    (scratch_user / ".local/lib/python{}.{}/site-packages".format(*sys.version_info)).mkdir(
        parents=True
    )
    install(scratch_user / ".local", isolated.root)
    isolated.configure(stories={"verify": [f"{python.format(programs)} -c 'import thing'"]})
    if python == "python3":
        assert_the_break_is_caught_and_the_repair_lands(isolated)
    else:
        assert_refused(isolated, "imports")


def test_an_installed_copy_of_the_project_is_refused(isolated, tmp_path, monkeypatch):
    install(prefix := make_environment(tmp_path / "env"), isolated.root, "copy")
    activate(prefix, monkeypatch)
    assert_refused(isolated, "without -e")


@pytest.mark.parametrize("verify", ["PYTHONPATH=src check", "PYTHONPATH=src '{}/.venv/bin/check'"])
def test_an_environment_in_the_checkout_without_the_project_is_used_as_it_is(
    isolated, monkeypatch, verify
):
    activate(make_environment(isolated.root / ".venv"), monkeypatch)
    isolated.configure(stories={"verify": [verify.format(isolated.root)]})
    assert_the_break_is_caught_and_the_repair_lands(isolated)


@pytest.mark.parametrize("chosen_by", ["variable", "config"])
def test_worktrees_do_not_share_cargos_builds(isolated, tmp_path, monkeypatch, chosen_by):
    isolated.commit({".gitignore": "/target\n"})
    if chosen_by == "variable":
        monkeypatch.setenv("CARGO_TARGET_DIR", str(tmp_path))
    else:
        isolated.commit({".cargo/config.toml": f'[build]\ntarget-dir = "{tmp_path}"\n'})
    isolated.configure(stories={"verify": ['test "$CARGO_TARGET_DIR" = "$PWD/target"']})
    assert isolated.json("run")["stories"][0]["phase"] == "done"
