"""A program outlives a killed Tallow, and would take input that was cut off for all of it."""

import os
import signal
import subprocess

import psutil

from tallow.system import crontab
from tallow.system.git import Git
from tests.support.crontab import stand_in_crontab
from tests.support.forked_workers import in_a_fork
from tests.support.project import wait_for


def die_on_starting(word, pid_file, function, *args):
    start = subprocess.Popen.__init__

    def start_and_die(process, command, **options):
        start(process, command, **options)
        if word in command:
            pid_file.write_text(str(process.pid))
            os.kill(os.getpid(), signal.SIGKILL)

    subprocess.Popen.__init__ = start_and_die
    function(*args)


def killed_on_starting(word, folder, function, *args):
    in_a_fork(die_on_starting, word, folder / "pid", function, *args).join()
    pid = int((folder / "pid").read_text())

    def has_ended():
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(has_ended)


def test_staging_some_paths_never_becomes_a_reset_of_the_branch(project, tmp_path):
    earlier = project.git("rev-parse", "HEAD")
    project.commit({"a": "mine\n", "b": "mine\n"})
    latest = project.git("rev-parse", "HEAD")
    killed_on_starting("reset", tmp_path, Git(project.root).stage, earlier, ["a"])
    assert project.git("rev-parse", "HEAD") == latest
    assert project.git("diff", "--cached", "--name-only") == "a"


def test_adding_a_job_never_empties_the_users_crontab(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    table = stand_in_crontab(tmp_path)
    table.write_text("@daily backup\n")
    killed_on_starting("-", tmp_path, crontab.set_line, "tag", "@daily job")
    assert table.read_text() == "@daily backup\n@daily job # tag\n"
