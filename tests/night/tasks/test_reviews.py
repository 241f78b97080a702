"""What a person has not reviewed, or took out in review, never reaches a provider."""

import json

import pytest

from tallow.runs.nights import plan_night
from tallow.runs.project import find_project
from tallow.store import runs
from tallow.store.database import Store
from tallow.system.places import data_dir
from tests.night.tasks.test_mining import type_to_claude
from tests.support.night_world import NightWorld

PRIVATE = "Draft my letter of resignation"


@pytest.fixture
def world(project):
    type_to_claude(project.root, "private", PRIVATE, 'No, end with "Farewell".')
    type_to_claude(project.root, "work", "Write up ticket t1 today", 'No, end with "Bye".')
    with NightWorld() as world:
        use(project, world)
        yield world


def use(project, world):
    model = {"backend": "openai", "name": "target", "base_url": world.url}
    project.configure(night={"model": model, "recall_k": 5})


def harvest_and_delete(project, name, *, reviewed):
    project.tallow("harvest", "--output", name)
    document = json.loads(project.read(name))
    document["tasks"] = [task for task in document["tasks"] if task["intent"] != PRIVATE]
    project.write(name, json.dumps(document | {"reviewed": reviewed}))


@pytest.mark.parametrize("name", ["tasks.json", "notes/mine.json"])
def test_no_night_starts_while_a_harvest_waits_for_review(project, world, name):
    harvest_and_delete(project, name, reviewed=False)
    refusal = project.tallow("night", expect=2).stderr
    assert "not marked reviewed" in " ".join(refusal.split())
    assert world.requests == 0


def test_a_request_that_was_taken_out_is_never_mined_even_once_the_file_has_gone(project, world):
    harvest_and_delete(project, "tasks.json", reviewed=True)
    plan_night(find_project(project.root), None)
    (project.root / "tasks.json").unlink()
    report = project.json("night")
    assert "ticket t1" in "".join(world.prompts)
    assert "resignation" not in "".join(world.prompts)
    assert "in review" in report["notes"][0]


def test_unreviewed_tasks_that_the_mock_replayed_are_not_resumed_or_recalled_elsewhere(
    project, world
):
    project.tallow("harvest")
    project.configure(night={"model": {"backend": "mock"}})
    run = project.json("night")["run"]
    with Store() as store, store.write():
        runs.end(store, run, runs.State.STOPPED, "Stopped.")
    use(project, world)
    assert "reviewed" in project.tallow("resume", run, expect=2).stderr

    tasks = [{"id": f"t{n}", "intent": f"Draft my letter about ticket {n}"} for n in range(2)]
    project.write("tasks.json", json.dumps({"reviewed": True, "tasks": tasks}))
    project.tallow("night")
    assert world.prompts
    assert "resignation" not in "".join(world.prompts)


def test_a_harvest_that_replaces_a_file_leaves_out_what_was_taken_out_and_keeps_a_copy(
    project, world
):
    harvest_and_delete(project, "tasks.json", reviewed=True)
    reviewed = project.read("tasks.json")
    type_to_claude(project.root, "later", "Write up ticket t2 as well", 'No, end with "Bye".')
    notes = project.json("harvest", "--replace")["notes"]
    text = project.read("tasks.json")
    assert "ticket t2" in text
    assert PRIVATE not in text
    assert json.loads(text)["reviewed"] is False
    [copy] = data_dir().glob("replaced/*/tasks.json")
    assert copy.read_text() == reviewed
    assert any(str(copy) in note for note in notes)


@pytest.mark.parametrize("name", ["tasks.json", "notes/[my] *.json"])
def test_a_harvested_file_neither_stops_a_story_nor_is_committed_with_it(project, world, name):
    assert "git now ignores" in project.tallow("harvest", "--private", "--output", name).stdout
    project.script(develop=[[{"shell": "mkdir -p notes; date > 'notes/m other.json'; git add -A"}]])
    project.tallow("run")
    committed = project.git("log", "--all", "--name-only", "--format=").splitlines()
    assert (name in committed, "notes/m other.json" in committed) == (False, True)
    assert PRIVATE in project.read(name)


def test_a_plain_harvest_can_be_committed(project, world):
    project.tallow("harvest")
    project.git("add", "tasks.json")
    assert project.git("diff", "--cached", "--name-only") == "tasks.json"
