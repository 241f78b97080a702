"""A scheduled run's pull request, through the real gh with only what cron gives a job."""

import os

import pytest

from tests.support.crontab import run_as_cron, stand_in_crontab
from tests.support.forge import local_forge
from tests.support.project import TWO_STORIES, phases


@pytest.fixture
def forge(project, scratch_user):
    project.commit({"tasks.md": TWO_STORIES})
    project.configure(stories={"branch": "night", "pull_request": "draft", "review": False})
    with local_forge(project, scratch_user) as forge:
        forge.table = stand_in_crontab(project.agent_folder)
        path = f"{project.agent_folder}:{forge.folder}:{os.environ['PATH']}"
        project.env = {**os.environ, **forge.variables, "PATH": path}
        exports = (f"export {name}={value}\n" for name, value in forge.variables.items())
        (scratch_user / ".profile").write_text("".join(exports))
        yield forge


def job_check(project):
    checks = project.json("doctor", expect=None)["checks"]
    return next(check["detail"] for check in checks if check["name"] == "scheduled run")


def test_doctor_names_a_login_that_only_the_users_shell_has(project, forge, scratch_user):
    (scratch_user / ".config/gh/hosts.yml").unlink()
    ssh = project.git("config", "core.sshCommand")
    project.git("config", "core.sshCommand", f'[ "$SSH_AUTH_SOCK" = /mine ] || exit 255; {ssh}')
    project.env["GH_TOKEN"] = "dummy"
    assert project.json("schedule", "run")["variables"] == ["GH_TOKEN"]
    project.env["SSH_AUTH_SOCK"] = "/mine"
    assert "In the job alone: `git push --dry-run` failed" in job_check(project)

    project.tallow("schedule", "run")
    said = job_check(project)
    assert "does not get GH_TOKEN" in said
    assert "In the job alone: `gh auth status` failed" in said

    with (scratch_user / ".profile").open("a") as profile:
        profile.write("export GH_TOKEN=dummy\n")
    assert "gh" not in job_check(project).lower()
    assert forge.branches() == ["main"]


def test_the_next_day_delivers_what_failed_and_then_takes_its_own_share(project, forge):
    project.tallow("schedule", "run", "--max-stories", "1")
    forge.is_down = True
    assert run_as_cron(forge.table) == 1
    forge.is_down = False
    assert run_as_cron(forge.table) == 0
    assert phases(project.status()) == {"T002": "done"}
    assert len(forge.pulls) == 1
    assert run_as_cron(forge.table) == 0
    assert project.stages() == ["T001:develop", "T002:develop"]
    assert len(project.json("runs")["runs"]) == 2
