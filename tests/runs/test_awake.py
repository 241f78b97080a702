"""Staying awake, with wakepy's own switches in place of a desktop."""

from pathlib import Path

import wakepy

from tallow.system.desktop import staying_awake
from tests.support.project import wait_for


def test_the_machine_is_kept_awake_until_the_work_ends(monkeypatch):
    monkeypatch.setenv("WAKEPY_FAKE_SUCCESS", "1")
    with staying_awake():
        wait_for(lambda: [mode for mode in wakepy.global_modes() if mode.active])
    wait_for(lambda: not wakepy.global_modes())


def test_a_run_asks_to_stay_awake_and_goes_on_where_it_cannot(project, monkeypatch):
    monkeypatch.setenv("WAKEPY_FORCE_FAILURE", "1")
    project.script(develop=[[{"wait_for": "go"}, {"spend": 1, "shell": "echo a > work"}]])
    log = Path(project.json("run", "--detach")["run_dir"], "worker.log")
    wait_for(lambda: log.exists() and "stay_awake has no effect" in log.read_text())
    project.release("go")
    project.wait_for_state("finished")
