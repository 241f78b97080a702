"""Whatever happens to the store during a run, the caps hold and `stop` stops."""

import shutil
import signal
import sqlite3
import subprocess
import threading
from contextlib import closing, contextmanager

import psutil
import pytest

from tallow.system import locks
from tallow.system.places import data_dir
from tests.support.night_world import NightWorld
from tests.support.project import TALLOW, TWO_STORIES, wait_for
from tests.support.world_project import NIGHT, billed_usage, use_world

# The agent spends this once, and this again when told to. Only a cap or `stop` can end it.
SPEND = 1_000
HELD = [{"spend": SPEND}, {"wait_for": "go"}, {"spend": SPEND}, {"wait_for": "never"}]
PRICED = '[[prices]]\nmodel = "ours"\ninput = 1000\noutput = 1000\n'


@contextmanager
def store_held(*, write_lock=True):
    """As by a `tallow usage` that is suspended in mid-write, or without the lock by `sqlite3`."""
    lock = data_dir() / ("write.lock" if write_lock else "unrelated.lock")
    with locks.hold(lock), closing(sqlite3.connect(data_dir() / "tallow.db")) as db:
        db.execute("BEGIN IMMEDIATE")
        yield


def start(project, agents=1, **limits):
    project.configure(limits=limits, agent={"model": "ours"})
    project.write("tallow.toml", project.read("tallow.toml") + PRICED)
    project.script(develop=[HELD] * agents + [[{"shell": 'echo a > "$TALLOW_STORY"'}]])
    project.tallow("run", "--detach")
    return project.wait_for_spend(agents * SPEND)


def wait_for_agents_to_end(project):
    wait_for(lambda: not any(psutil.pid_exists(each["pid"]) for each in project.launches()), 25)


def tallow(project, *args):
    """In a process of its own, so that a command that hangs fails the test."""
    command = [TALLOW, *args]
    return subprocess.run(command, cwd=project.root, capture_output=True, text=True, timeout=18)


@pytest.mark.parametrize(
    "cap",
    [
        {"max_tokens_per_run": 4 * SPEND},
        {"max_tokens_per_day": 4 * SPEND},
        {"max_usd_per_run": 4},
        {"max_usd_per_day": 4},
    ],
    ids=lambda cap: next(iter(cap)),
)
def test_a_cap_that_parallel_stories_reach_together_holds_while_the_store_is_locked(project, cap):
    project.commit({"tasks.md": TWO_STORIES})
    project.configure(stories={"isolation": "worktree", "parallel": 2})
    start(project, agents=2, **cap)
    with store_held():
        project.release("go")
        wait_for_agents_to_end(project)
    status = project.wait_for_state("paused")
    assert next(iter(cap)) in status["reason"]
    assert status["usage"]["raw"] == 4 * SPEND
    assert len(project.launches()) == 2


def test_under_a_day_cap_an_agent_is_ended_while_the_store_stays_locked_and_then_goes_on(project):
    start(project, max_tokens_per_day=10**9)
    with store_held():
        project.release("go")
        wait_for_agents_to_end(project)
    [story] = project.wait_for_state("finished")["stories"]
    assert (story["phase"], story["failed_attempts"]) == ("done", 0)
    assert project.events("session-end")[0]["total"] == 2 * SPEND


@pytest.mark.parametrize("write_lock", [True, False], ids=["by tallow", "by another program"])
def test_status_and_stop_work_while_the_store_is_locked_and_no_usage_is_lost(project, write_lock):
    worker = psutil.Process(start(project)["pid"])
    with store_held(write_lock=write_lock):
        project.release("go")
        wait_for(lambda: project.billed()["input"] == 2 * SPEND)
        status = tallow(project, "status")
        assert (status.returncode, "running" in status.stdout) == (0, True)
        assert "write.lock" in status.stderr
        stopped = tallow(project, "stop")
        assert (stopped.returncode, "stopped" in stopped.stdout) == (0, True)
        assert not psutil.pid_exists(project.launches()[0]["pid"])
    wait_for(lambda: not worker.is_running())
    status = project.status()
    assert (status["state"], status["usage"]["raw"]) == ("stopped", 2 * SPEND)
    assert project.json("resume")["stories"][0]["failed_attempts"] == 0


def test_a_start_that_waits_for_the_store_says_so_and_can_be_cancelled(project):
    project.tallow("runs", expect=None)
    with store_held():
        options = {"cwd": project.root, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([TALLOW, "run"], **options) as starting:
            timer = threading.Timer(25, starting.kill)
            timer.start()
            assert "write.lock" in starting.stderr.readline()
            starting.send_signal(signal.SIGINT)
            assert starting.wait() == 1
            timer.cancel()
    assert project.launches() == []


def test_a_night_makes_no_new_call_while_the_store_is_locked_and_keeps_what_it_paid_for(project):
    answer = threading.Event()
    with NightWorld() as world:
        use_world(project, world)
        project.configure(night={"concurrency": 1})
        world.status = lambda number: 200 if answer.wait(300) else 500
        worker = psutil.Process(project.json(*NIGHT, "--detach")["pid"])
        wait_for(lambda: world.requests)
        with store_held():
            answer.set()
            wait_for(lambda: world.bill)
            assert "stopped" in tallow(project, "stop").stdout
        wait_for(lambda: not worker.is_running())
        status = project.status()
        assert (status["state"], world.requests) == ("stopped", 1)
        assert status["usage"] == billed_usage(world.bill)


def delete(database):
    database.unlink()


def replace(database):
    other = database.with_name("other.db")
    sqlite3.connect(other).close()
    other.replace(database)


def delete_the_folder(database):
    shutil.rmtree(database.parent)


@pytest.mark.parametrize("fault", [delete, replace, delete_the_folder])
def test_an_agent_is_ended_when_the_database_goes(project, fault):
    worker = psutil.Process(start(project)["pid"])
    fault(data_dir() / "tallow.db")
    wait_for_agents_to_end(project)
    wait_for(lambda: not worker.is_running())


def test_stop_says_what_became_of_a_run_whose_database_was_deleted(project):
    run = start(project)["run"]
    (data_dir() / "tallow.db").unlink()
    said = tallow(project, "stop").stderr
    assert f"Run {run} has ended" in said
    assert "tallow.db was deleted or replaced" in said
    assert not psutil.pid_exists(project.launches()[0]["pid"])


def test_whoever_follows_a_run_is_told_that_its_database_was_deleted(project):
    project.script(develop=[HELD])
    with subprocess.Popen([TALLOW, "run"], cwd=project.root, stdout=-1, text=True) as following:
        try:
            wait_for(project.launches)
            (data_dir() / "tallow.db").unlink()
            printed, _ = following.communicate(timeout=25)
        finally:
            following.kill()
    assert (following.returncode, "deleted or replaced" in printed) == (3, True)


def test_a_night_makes_no_new_call_once_its_database_is_deleted(project):
    answer = threading.Event()
    with NightWorld() as world:
        use_world(project, world)
        project.configure(night={"concurrency": 1})
        world.status = lambda number: 200 if answer.wait(300) else 500
        worker = psutil.Process(project.json(*NIGHT, "--detach")["pid"])
        wait_for(lambda: world.requests)
        (data_dir() / "tallow.db").unlink()
        answer.set()
        wait_for(lambda: not worker.is_running())
        assert world.requests == 1
