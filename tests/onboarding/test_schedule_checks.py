"""What doctor finds when it starts a job's script as cron would."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.crontab import stand_in_crontab


@pytest.fixture
def job(project, monkeypatch):
    """The script of a scheduled run, on a machine where a process is called cron."""
    monkeypatch.setenv("PATH", f"{project.agent_folder}:{os.environ['PATH']}")
    stand_in_crontab(project.agent_folder)
    with subprocess.Popen(
        [shutil.copy("/bin/sleep", project.agent_folder / "cron"), "600"]
    ) as cron:
        yield Path(project.json("schedule", "run")["script"])
        cron.kill()


def check(project, *options):
    checks = project.json("doctor", *options, expect=None)["checks"]
    found = next(each for each in checks if each["name"] == "scheduled run")
    return f"{found['level']}: {found['detail']}"


@pytest.mark.parametrize("name", ["SOME_API_KEY", "TALLOW_NOTIFY_URLS"])
def test_a_secret_is_named_until_the_job_has_it_and_never_written(project, job, monkeypatch, name):
    monkeypatch.setenv(name, secret := "json://127.0.0.1/very-secret")
    assert project.json("schedule", "run")["variables"] == [name]
    assert "very-secret" not in job.read_text()
    assert check(project).startswith(f"warning: It does not get {name}")
    (Path.home() / ".profile").write_text(f"export {name}={secret}\n")
    assert check(project) == "ok: Starts at 03:17, and has what it needs"
    (Path.home() / ".profile").unlink()
    table = project.agent_folder / "crontab.table"
    table.write_text(f"{name} = '{secret}'\n{table.read_text()}")
    assert check(project).startswith("ok")
    assert project.json("runs")["runs"] == []


def test_programs_that_came_onto_path_later_are_named(project, job, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    for name in ("my-agent", "my-check", "my-pager"):
        shutil.copy("/bin/true", tmp_path / "bin" / name)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    project.configure(agent={"command": ["my-agent"]}, stories={"verify": ["my-check --all"]})
    project.configure(notify={"command": ["my-pager"]})
    said = check(project)
    assert said.startswith("error: Its PATH does not have my-check")
    assert "my-agent" in said
    assert "In the job alone: Notices cannot go to notify.command" in said
    project.tallow("schedule", "run")
    assert check(project).startswith("ok")


def test_signing_is_tried_with_what_the_job_has(project, job, monkeypatch):
    signer = project.agent_folder / "signer"
    signer.write_text(
        '#!/bin/sh\ncat >/dev/null; [ "$SSH_AUTH_SOCK" = /unlocked ] || exit 2\n'
        "printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature\n"
    )
    signer.chmod(0o755)
    project.git("config", "commit.gpgsign", "yes")
    project.git("config", "gpg.program", str(signer))
    monkeypatch.setenv("SSH_AUTH_SOCK", "/unlocked")
    assert check(project).startswith("error: In the job alone: git cannot sign")
    project.tallow("schedule", "run")
    assert check(project).startswith("ok")
    (Path.home() / ".profile").write_text("export SSH_AUTH_SOCK=/newer\n")
    assert "cannot sign" in check(project)


def test_a_job_that_cannot_start_is_an_error(project, job, monkeypatch):
    (Path.home() / ".profile").write_text("echo broken; exit 3\n")
    said = check(project)
    assert said.startswith("error: It cannot start")
    assert "broken" in said
    job.write_text(job.read_text().replace(sys.executable, "/gone/python"))
    again = "Run `tallow schedule run --at 03:17` again."
    assert check(project, "--quick") == f"error: Its Python, /gone/python, is gone. {again}"
    others = [each for each in psutil.process_iter(["name"]) if each.pid in (1, os.getpid())]
    monkeypatch.setattr(psutil, "process_iter", lambda _: others)
    assert "No cron daemon is running" in check(project, "--quick")
