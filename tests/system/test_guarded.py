import fcntl
import subprocess
import sys

import psutil
import pytest

from tallow.system.guarded import Guarded
from tests.support.project import wait_for
from tests.support.sessions import processes_in

# A child, one that ignores SIGTERM, and a daemon with neither our session nor its parent.
FAMILY = """
import os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if os.fork() == 0:
    time.sleep(600)
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        open("ready", "w").close()
        time.sleep(600)
    os._exit(0)
os.wait()
while not os.path.exists("leave"):
    time.sleep(0.01)
"""
OWNER = """
import fcntl, pathlib, sys, time
from tallow.system.guarded import Guarded
work = pathlib.Path(sys.argv[1])
lock = open(work / "lock", "w")
fcntl.flock(lock, fcntl.LOCK_EX)
argv = [sys.executable, "-c", sys.argv[2]]
with Guarded(argv, cwd=work, stdout=work / "out", held_locks=[lock.fileno()]):
    time.sleep(600)
"""


def shell(script, folder, **options):
    return Guarded(["sh", "-c", script], cwd=folder, stdout=folder / "out", **options)


def family(folder):
    process = Guarded([sys.executable, "-c", FAMILY], cwd=folder, stdout=folder / "out")
    wait_for((folder / "ready").exists)
    return process


@pytest.mark.parametrize(("script", "code"), [("true", 0), ("exit 3", 3), ("kill -9 $$", 137)])
def test_the_exit_code_is_the_programs(tmp_path, script, code):
    with shell(script, tmp_path) as process:
        assert process.wait(60) == code


@pytest.mark.parametrize(("program", "code"), [("./missing", 127), ("./plain", 126)])
def test_a_program_that_cannot_run_exits_as_in_a_shell(tmp_path, program, code):
    (tmp_path / "plain").touch()
    with Guarded([program], cwd=tmp_path, stdout=tmp_path / "out") as process:
        assert process.wait(60) == code
    assert f"Cannot run {program}" in (tmp_path / "out").read_text()


def test_both_streams_share_a_fresh_file_unless_parted(tmp_path):
    with shell("echo a; echo b >&2; echo c", tmp_path) as process:
        process.wait(60)
    assert (tmp_path / "out").read_text() == "a\nb\nc\n"
    with shell("echo a; echo b >&2", tmp_path, stderr=tmp_path / "err") as process:
        process.wait(60)
    assert [(tmp_path / name).read_text() for name in ("out", "err")] == ["a\n", "b\n"]


def test_leaving_the_context_ends_the_whole_tree(tmp_path):
    with family(tmp_path) as process:
        assert process.wait(0.05) is None
        assert len(processes_in(tmp_path)) >= 4
    assert processes_in(tmp_path) == []


def test_a_program_that_exits_leaves_nothing_behind(tmp_path):
    with family(tmp_path) as process:
        (tmp_path / "leave").touch()
        assert process.wait(60) == 0
        assert processes_in(tmp_path) == []


def test_the_program_may_clean_up_before_it_is_killed(tmp_path):
    with shell("trap ': > cleaned; exit' TERM; sleep 600 & : > ready; wait", tmp_path):
        wait_for((tmp_path / "ready").exists)
    assert (tmp_path / "cleaned").exists()


def test_a_daemon_that_has_exited_does_not_linger_as_a_zombie(tmp_path):
    script = "pid=$(sleep 0.1 >&2 & echo $!); while kill -0 $pid; do sleep 0.05; done"
    with shell(script, tmp_path) as process:
        assert process.wait(60) == 0


def test_a_killed_owners_lock_is_free_only_when_the_tree_is_gone(tmp_path):
    with subprocess.Popen([sys.executable, "-c", OWNER, tmp_path, FAMILY]) as owner:
        try:
            wait_for((tmp_path / "ready").exists)
            [guard] = psutil.Process(owner.pid).children()
            tree = guard.children(recursive=True)
            open_files = {file.path for process in tree for file in process.open_files()}
        finally:
            owner.kill()
    assert str(tmp_path / "lock") not in open_files
    with (tmp_path / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert set(processes_in(tmp_path)) <= {guard}


def test_the_tree_goes_even_if_the_guard_is_killed(tmp_path):
    with shell("sleep 600 & echo $PPID > draft; mv draft guard; wait", tmp_path) as process:
        wait_for((tmp_path / "guard").exists)
        psutil.Process(int((tmp_path / "guard").read_text())).kill()
        assert process.wait(60) == 137
        assert processes_in(tmp_path) == []
