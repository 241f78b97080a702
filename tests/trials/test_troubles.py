"""A comparison that meets a cap, a broken machine, or what an earlier run left."""

import shlex

import pytest

from tallow.store import runs
from tallow.store.database import Store
from tests.support.comparisons import with_rule, with_tasks
from tests.support.history import QUICK
from tests.support.project import wait_for
from tests.support.receiver import CommandReceiver


def scored(document):
    return sum(arm["trials"] for arm in document["arms"].values())


@pytest.mark.parametrize(
    ("cap", "amount", "launches", "scores"),
    [
        ("max_tokens_per_day", 2_500, 2, 2),
        ("max_usd_per_run", 2.5, 2, 2),
        ("max_usd_per_day", 0.5, 1, 0),
    ],
)
def test_a_cap_pauses_it_and_receivers_are_told(project, tmp_path, cap, amount, launches, scores):
    command, script = with_rule(with_tasks(project)), CommandReceiver(tmp_path / "heard.jsonl")
    project.settings["prices"] = [{"model": "dear", "input": 1_000, "output": 0}]
    project.configure(agent={"model": "dear"}, limits={cap: amount})
    project.configure(notify={"command": script.command})
    if not scores:
        (project.agent_folder / "hold-1").touch()
    result = project.json(*command)
    assert (result["state"], result["verdict"], scored(result)) == ("paused", "pending", scores)
    assert len(project.launches()) == launches
    assert cap in result["reason"]
    assert not scores or f"`tallow resume {result['run']}" in result["reason"]
    wait_for(lambda: "run-paused" in script.kinds())
    assert script.heard()[-1]["usage"]["raw"] == project.billed()["input"]


def test_tests_that_cannot_run_here_fail_nobody_and_the_work_waits(project):
    down = project.agent_folder / "down"
    test = f"test -e {shlex.quote(str(down))} && echo No database. && exit 1; {QUICK}"
    command = with_rule(with_tasks(project, test=test))
    project.configure(limits={"max_tokens_per_run": 2_500})
    project.tallow("trial", "--list")
    down.touch()
    result = project.json(*command, expect=3)
    assert (scored(result), len(project.launches())) == (0, 1)
    assert "No database." in result["reason"]

    with Store() as store:
        checkouts = runs.folder(store, result["run"]) / "checkouts"
    (checkouts / "half-made").mkdir()
    down.unlink()
    project.configure(limits={"max_tokens_per_run": 1_500})
    result = project.json(*command)
    assert (scored(result), len(project.launches())) == (2, 2)
    assert result["arms"]["new"]["passed"] == 1
    assert not [*checkouts.iterdir()]


def test_any_file_can_be_tried_without(project):
    with_tasks(project)
    seen = project.agent_folder / "seen"
    looks = f'ls tasks.md >> {shlex.quote(str(seen))}; exec "$@"'
    agent = ["sh", "-c", looks, "sh", *project.settings["agent"]["command"]]
    project.configure(agent={"command": agent}, limits={"max_tokens_per_run": 2_500})
    assert scored(project.json("trial", "--file", "tasks.md=")) == 2
    assert seen.read_text() == "tasks.md\n"
