"""Jobs on macOS. `launchctl` is a stand-in that acts as Apple's manual page says."""

import os
import plistlib
import subprocess

import pytest

from tallow.system import launchd
from tests.support.clock import in_hours
from tests.support.crontab import stand_in_crontab
from tests.support.project import phases

LAUNCHCTL = """#!/bin/sh
state=$(dirname "$0")
[ -e "$state/logged-out" ] && exit 112
case "$1 $2" in
"print gui/$(id -u)" | "enable gui/$(id -u)/"*) ;;
"print gui/$(id -u)/"*) [ -e "$state/${2##*/}.loaded" ] || exit 113 ;;
"bootout gui/$(id -u)/"*) rm "$state/${2##*/}.loaded" ;;
"bootstrap gui/$(id -u)")
    loaded="$state/$(basename "$3" .plist).loaded"
    [ -e "$loaded" -o -e "$state/refuse" ] && { echo "Bootstrap failed: 5" >&2; exit 5; }
    cp "$3" "$loaded" ;;
*) exit 64 ;;
esac
"""


@pytest.fixture
def mac(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{project.agent_folder}:{os.environ['PATH']}")
    monkeypatch.setattr(launchd, "is_the_scheduler", lambda: True)
    stand_in_crontab(project.agent_folder)
    (project.agent_folder / "launchctl").write_text(LAUNCHCTL)
    (project.agent_folder / "launchctl").chmod(0o755)
    return project


def loaded(mac):
    return [plistlib.loads(path.read_bytes()) for path in mac.agent_folder.glob("*.loaded")]


def start(job):
    home = {"HOME": os.environ["HOME"]}
    return subprocess.run(job["ProgramArguments"], env=home, capture_output=True, text=True)


def job_check(mac):
    checks = mac.json("doctor", "--quick", expect=None)["checks"]
    return next(check["detail"] for check in checks if check["name"] == "scheduled run")


def test_the_job_is_loaded_replaced_and_removed(mac, scratch_user):
    mac.tallow("schedule", "run")
    assert mac.json("schedule", "run", "--at", "23:05")["jobs"][0]["scheduler"] == "launchd"
    [job] = loaded(mac)
    assert job["StartCalendarInterval"] == {"Hour": 23, "Minute": 5}
    assert start(job).returncode == 0
    assert phases(mac.status()) == {"T001": "done"}
    assert "Starts at 23:05" in job_check(mac)
    next(mac.agent_folder.glob("*.loaded")).unlink()
    assert "launchd has not loaded" in job_check(mac)
    mac.tallow("schedule", "run")
    assert mac.json("schedule", "run", "--remove")["jobs"] == []
    assert loaded(mac) == [*(scratch_user / "Library/LaunchAgents").iterdir()] == []


def test_a_start_that_was_slept_through_does_not_work_past_its_time(mac):
    mac.tallow("schedule", "run", "--at", in_hours(-6), "--until", in_hours(-2))
    assert "was asleep" in start(*loaded(mac)).stderr
    assert mac.launches() == []
    mac.tallow("schedule", "run", "--at", in_hours(-6), "--until", in_hours(2))
    assert start(*loaded(mac)).returncode == 0


def test_a_job_in_the_crontab_is_found_and_moved_once_launchd_takes_it(mac, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(launchd, "is_the_scheduler", lambda: False)
        mac.tallow("schedule", "run")
    assert "cannot reach the Keychain" in job_check(mac)
    for trouble, said in (("logged-out", "logged in"), ("refuse", "Bootstrap failed")):
        (mac.agent_folder / trouble).touch()
        assert said in mac.tallow("schedule", "run", expect=1).stderr
        (mac.agent_folder / trouble).unlink()
    assert mac.json("schedule", "run", "--show")["jobs"][0]["scheduler"] == "cron"
    mac.tallow("schedule", "run")
    assert (mac.agent_folder / "crontab.table").read_text() == ""
