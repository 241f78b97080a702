"""Six independent stories, three at a time, against one at a time in the user's own tree."""

import os
import time

from tests.support.project import SampleProject

TARGET_RATIO = 0.5
SESSION_SECONDS = 5
BACKLOG = "".join(f"- [ ] T00{number} Add a file\n" for number in range(1, 7))


def seconds_to_land_all(folder, **stories):
    project = SampleProject(folder, BACKLOG)
    project.env = dict(os.environ)
    project.configure(stories=stories)
    work = {"spend": 100, "shell": f'sleep {SESSION_SECONDS}; touch "work-$TALLOW_STORY"'}
    project.script(develop=[[work]])
    started = time.monotonic()
    project.tallow("run")
    seconds = time.monotonic() - started
    assert len(project.git("ls-files", "work-*").split()) == 6
    assert project.read("tasks.md").count("[x]") == 6
    return seconds


def test_three_at_a_time_take_at_most_half_as_long(tmp_path):
    serial = seconds_to_land_all(tmp_path / "serial")
    parallel = seconds_to_land_all(tmp_path / "parallel", isolation="worktree", parallel=3)
    print(f"\nSerial {serial:.1f} s, three at a time {parallel:.1f} s: {parallel / serial:.2f}")
    assert parallel / serial <= TARGET_RATIO
