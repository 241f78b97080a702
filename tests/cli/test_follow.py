import json
import os
import pty
import signal
import subprocess
from contextlib import suppress
from functools import partial

import pytest

from tests.support.project import TALLOW, wait_for

HELD = [[{"spend": 600}, {"wait_for": "go"}, {"shell": "echo work > work.txt"}]]


def test_a_pipe_gets_each_event_once_as_a_plain_line(project):
    project.configure(limits={"max_tokens_per_story": 50})
    printed = project.tallow("run").stdout
    events = [event["message"] for event in project.events()]
    assert [line[10:] for line in printed.split("\n\n")[0].splitlines()] == events
    assert printed.count("story token budget exceeded: T001") == 1
    row = ["T001", "done", "110", "50", "-60", "110", "unpriced"]
    assert row in map(str.split, printed.splitlines())
    assert "\x1b" not in printed


def test_with_json_the_progress_goes_to_stderr(project):
    done = project.tallow("run", "--json")
    assert json.loads(done.stdout) == project.status()
    assert "story done" in done.stderr


@pytest.mark.parametrize(
    ("session", "code", "advice"),
    [({"say": "BLOCKED: which port?"}, 3, "tallow resume"), ({"exit": 1}, 4, "deferred")],
)
def test_the_exit_code_says_how_the_run_ended(project, session, code, advice):
    project.script(develop=[[session]])
    assert advice in project.tallow("run", expect=code).stdout


def test_a_detached_run_goes_on_until_stopped(project):
    project.script(develop=HELD)
    assert project.json("run", "--detach")["state"] == "running"
    project.wait_for_spend(600)
    assert project.json("stop")["state"] == "stopped"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_a_signal_stops_the_run_and_resume_shows_only_what_is_new(project, number):
    project.script(develop=HELD)
    with subprocess.Popen([TALLOW, "run", "--json"], cwd=project.root, stdout=-1) as following:
        wait_for(project.launches)
        following.send_signal(number)
        printed, _ = following.communicate(timeout=120)
    assert (following.returncode, json.loads(printed)["state"]) == (1, "stopped")

    project.release("go")
    resumed = project.tallow("resume").stdout
    assert "story done" in resumed
    assert "story started" not in resumed


def test_closing_the_terminal_leaves_the_run_going(project):
    project.script(develop=HELD)
    # The tests themselves may run under nohup, which a terminal's programs do not.
    hear_it = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    options = {"cwd": project.root, "stdout": -1, "preexec_fn": hear_it}
    with subprocess.Popen([TALLOW, "run"], **options) as following:
        wait_for(project.launches)
        following.send_signal(signal.SIGHUP)
    project.release("go")
    project.wait_for_state("finished")


def test_following_ends_when_the_worker_dies(project):
    project.script(develop=HELD)
    with subprocess.Popen([TALLOW, "run"], cwd=project.root, stdout=-1, text=True) as following:
        wait_for(project.launches)
        project.kill_worker()
        printed, _ = following.communicate(timeout=120)
    assert (following.returncode, "interrupted" in printed) == (1, True)


def test_a_terminal_shows_the_spend_while_the_agent_works(project, monkeypatch):
    monkeypatch.setenv("TERM", "xterm-256color")
    project.configure(limits={"max_tokens_per_story": 1_000})
    project.script(develop=HELD)
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    drawn = bytearray()

    def read_screen():
        with suppress(BlockingIOError):
            drawn.extend(os.read(screen, 100_000))
        return drawn.decode(errors="replace")

    following = subprocess.Popen([TALLOW, "run"], cwd=project.root, stdout=terminal)
    try:
        wait_for(lambda: "600 of 1,000 weighted tokens" in read_screen())
        assert "━" in read_screen()
        project.release("go")
        wait_for(lambda: read_screen() and following.poll() is not None)
    finally:
        following.kill()
        os.close(screen)
        os.close(terminal)
    assert following.wait() == 0
