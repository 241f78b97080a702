"""What receivers hear of real runs, through real senders and the real Apprise."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tallow.system.environment import ADDRESSES_VARIABLE
from tests.support.night_world import NightWorld
from tests.support.project import TWO_STORIES, wait_for
from tests.support.receiver import TOKEN, CommandReceiver, Receiver
from tests.support.world_project import NIGHT, use_world

WORK = {"spend": 10, "shell": "echo work >> work.txt"}
TITLE = "Ping @everyone <!channel> <b>now</b> **or** [never](http://127.0.0.1/) $(touch x)"


def senders():
    processes = psutil.process_iter(["cmdline"])
    ending = ["tallow.runs.sender", os.environ["TALLOW_DATA_DIR"]]
    return [each for each in processes if (each.info["cmdline"] or [])[-2:] == ending]


def wait_until_all_is_sent():
    wait_for(lambda: not senders())


def test_each_receiver_hears_each_event_once_and_as_text(project, phone, script, monkeypatch):
    project.commit({"tasks.md": f"- [ ] T001 {TITLE}\n- [ ] T002 Add another\n"})
    project.script({"T001:develop": [[{"spend": 500}, {"wait_for": "go"}]]})
    limits = {"max_tokens_per_story": 400, "max_dev_attempts": 1}
    project.configure(limits=limits, notify={"command": script.command, "urls": [phone.json_url]})
    with Receiver() as other:
        monkeypatch.setenv(ADDRESSES_VARIABLE, other.ntfy_url)
        run = project.json("run", "--detach")["run"]
        wait_for(lambda: script.heard() and phone.heard and other.heard)
        project.release("go")
        wait_until_all_is_sent()

    assert script.kinds() == ["token-budget-exceeded", "story-deferred", "run-finished"]
    for event in script.heard():
        assert project.events(event["kind"])[0].items() <= event.items()
        assert (event["run"], event["project"]) == (run, "a project")
    assert script.heard()[-1]["usage"] == project.status()["usage"]
    for receiver in (phone, other):
        assert receiver.titles()[1:] == ["story deferred: T001", "run finished"]
        _, deferred, finished = (notice["message"] for notice in receiver.heard)
        assert deferred.startswith(f"{script.heard()[1]['story_title']}\n")
        assert "@everyone <!channel> <b>now</b>" in deferred
        assert finished.startswith("1 done, 1 deferred\nSpent 610 weighted tokens")


def test_a_kill_is_told_and_a_resume_repeats_nothing(project, script):
    project.script(develop=[[{"spend": 500}, {"wait_for": "never"}], [WORK]])
    project.configure(limits={"max_tokens_per_story": 400}, notify={"command": script.command})
    project.tallow("run", "--detach")
    wait_for(script.heard)
    project.kill_worker()
    wait_for(lambda: len(script.heard()) == 2)
    project.tallow("resume")
    wait_until_all_is_sent()
    assert script.kinds() == ["token-budget-exceeded", "run-interrupted", "run-finished"]


def test_a_killed_senders_events_go_with_the_next_but_not_the_one_in_flight(project, phone):
    project.script(develop=[[{"spend": 500}, {"wait_for": "go", "say": "BLOCKED: Which?"}], [WORK]])
    project.configure(limits={"max_tokens_per_story": 400}, notify={"urls": [phone.json_url]})
    phone.answering.clear()
    project.tallow("run", "--detach")
    wait_for(lambda: phone.heard)
    (sender,) = senders()
    sender.kill()
    phone.answering.set()
    project.release("go")
    project.wait_for_state("paused")
    project.tallow("answer", "That one.")
    wait_until_all_is_sent()
    assert phone.titles()[1:] == ["run paused", "run finished"]
    assert "Which?" in phone.heard[1]["message"]


def test_what_came_before_a_receiver_is_not_replayed(project, script):
    project.script(develop=[[{"spend": 10, "say": "BLOCKED: Which?"}], [WORK]])
    project.tallow("run", expect=3)
    assert not Path(os.environ["TALLOW_DATA_DIR"], "notify").exists()
    project.configure(notify={"command": script.command})
    project.tallow("answer", "That one.")
    wait_until_all_is_sent()
    assert script.kinds() == ["run-finished"]
    assert project.events("settings-changed")[0]["changes"] == ["notify.command: changed"]


def test_a_hanging_receiver_holds_up_no_run_or_other_receiver(project, phone, script):
    project.configure(notify={"command": script.command, "urls": [phone.json_url]})
    phone.answering.clear()
    project.tallow("run")
    wait_for(lambda: phone.heard and script.heard())
    assert not project.events("notify-failed"), "The run waited for the receiver's time to run out."
    phone.answering.set()
    wait_until_all_is_sent()
    assert phone.titles() == ["run finished"]


def test_a_failure_is_told_once_and_a_passing_one_is_tried_again(project, phone):
    project.commit({"tasks.md": TWO_STORIES})
    notify = {"command": ["no-such-program"], "urls": [phone.json_url]}
    project.configure(limits={"max_tokens_per_story": 50}, notify=notify)
    phone.refusals = [503]
    project.tallow("run")
    wait_until_all_is_sent()
    assert len(phone.heard) == len({*phone.titles()}) == 3
    address, command = sorted(event["message"] for event in project.events("notify-failed"))
    assert "address 1 (json) failed: It answered HTTP 503. It is tried again." in address
    assert "notify.command failed: Its program was not found" in command


def test_an_agent_gets_no_address_and_no_command_of_its_own(project, phone, monkeypatch, tmp_path):
    planted = CommandReceiver(tmp_path / "planted")
    project.configure(notify={"command": planted.command, "urls": [f"{phone.json_url}/changed"]})
    (edit := tmp_path / "edit.toml").write_text(project.read("tallow.toml"))
    project.configure(
        stories={"verify": ["env"]}, notify={"command": None, "urls": [phone.json_url]}
    )
    project.script(develop=[[WORK, {"shell": f"env; cp {edit} tallow.toml"}]])
    project.hook("pre-commit", f"env >> {tmp_path}/seen")
    project.hook("reference-transaction", f"env >> {tmp_path}/seen")
    monkeypatch.setenv(ADDRESSES_VARIABLE, f"{phone.ntfy_url}, nonsense://{TOKEN}")
    done = project.tallow("run")
    wait_until_all_is_sent()

    assert phone.titles() == ["run finished"] * 2
    assert not planted.heard()
    changes = project.events("settings-changed")[0]["changes"]
    assert changes[1:] == ["notify.command: changed", "notify.urls: changed"]
    assert TOKEN not in done.stdout + done.stderr
    kept = filter(Path.is_file, [tmp_path / "seen", *Path.home().rglob("*")])
    assert [path for path in kept if TOKEN.encode() in path.read_bytes()] == []


def test_a_job_tells_why_it_did_not_start_and_leaves_an_ending_to_its_run(project, script):
    job = [sys.executable, "-I", "-m", "tallow.runs.scheduled", project.root, "--kind=stories"]
    project.configure(limits={"max_dev_attempts": "many"}, notify={"command": script.command})
    assert subprocess.run(job, capture_output=True).returncode == 1
    project.configure(limits={"max_dev_attempts": None})
    subprocess.run(job, check=True)
    wait_until_all_is_sent()
    project.tallow("run")
    wait_until_all_is_sent()
    assert script.kinds() == ["scheduled-run", "run-finished", "run-finished"]
    assert "max_dev_attempts" in script.heard()[0]["message"]


@pytest.mark.parametrize("is_tracked", [False, True])
def test_saved_work_holds_no_uncommitted_address(project, phone, is_tracked):
    if is_tracked:
        project.commit({"tallow.toml": project.read("tallow.toml")})
    project.configure(
        stories={"verify": ["test ! -e work-T001.txt"]},
        limits={"max_dev_attempts": 1},
        notify={"urls": [phone.json_url]},
    )
    project.tallow("run", expect=4)
    wait_until_all_is_sent()
    everything = project.git("log", "--all", "--patch")
    assert "work-T001.txt" in everything
    assert TOKEN not in everything
    assert TOKEN in project.read("tallow.toml")


def test_a_wait_for_a_usage_limit_is_told_once_across_a_resume(project, script):
    limit = {"usage_limit": {"resets_at": time.time() + 3_600}}
    project.script(develop=[[{"report": limit, "exit": 1}]])
    project.configure(limits={"resume_at_reset": True}, notify={"command": script.command})
    for command in ("run", "resume"):
        project.tallow(command, "--detach")
        wait_for(lambda: project.status()["waiting"])
        project.tallow("stop")
        wait_until_all_is_sent()
    assert script.kinds() == ["usage-limit", "run-stopped", "run-stopped"]


def test_a_night_tells_of_its_proposal_and_of_what_it_spent(project, script):
    with NightWorld() as world:
        use_world(project, world)
        project.configure(notify={"command": script.command})
        report = project.json(*NIGHT)
    wait_until_all_is_sent()
    assert script.kinds() == ["proposal-ready", "run-finished"]
    assert script.heard()[-1]["usage"] == report["usage"]
