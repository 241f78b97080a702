from pathlib import Path

from tests.support.night_world import NightWorld
from tests.support.world_project import NIGHT, use_world


def test_old_folders_and_refs_go_but_the_ledger_and_whatever_is_needed_stay(project):
    project.configure(
        stories={"verify": ["false"], "review": False}, limits={"max_dev_attempts": 1}
    )
    deferred = project.json("run", expect=4)
    ref = deferred["stories"][0]["saved_ref"]
    project.script(develop=[[{"say": "BLOCKED: help"}]], repair=[[{"shell": "touch work"}]])
    paused = project.json("run", expect=3)
    assert project.json("prune")["runs"] == []
    assert project.json("prune", "--older-than", "0", "--dry-run")["runs"] == [deferred["run"]]
    assert Path(deferred["run_dir"]).exists()

    assert project.json("prune", "--older-than", "0")["refs"] == []
    assert [Path(run["run_dir"]).exists() for run in (deferred, paused)] == [False, True]
    assert project.json("status", deferred["run"])["usage"] == deferred["usage"]

    project.configure(stories={"verify": ["true"]})
    project.tallow("resume")
    assert project.json("prune", "--older-than", "0")["refs"] == [ref]
    assert project.git("for-each-ref", "refs/tallow") == ""
    status = project.tallow("status", deferred["run"]).stdout
    assert ("saved in" in status, "Logs" in status) == (False, False)


def test_the_latest_night_stays_while_a_higher_budget_could_carry_it_on(project):
    with NightWorld() as world:
        use_world(project, world, train=2, val=2)
        project.configure(limits={"max_tokens_per_night": 1})
        project.tallow(*NIGHT)
    assert project.json("prune", "--older-than", "0")["runs"] == []
