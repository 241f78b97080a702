import json
import os

import pytest

from tallow.runs.project import find_project
from tallow.store.database import Store
from tallow.views.editor.run_notices import claim_notices
from tests.support.crontab import run_as_cron, stand_in_crontab

OTHERS = "MAILTO=me\n\n# mine\n0 1 * * * backup é  \n"


@pytest.fixture
def table(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{project.agent_folder}:{os.environ['PATH']}")
    tasks = [
        {"id": name, "intent": name, "reference_kind": "exact", "reference": "x"} for name in "ab"
    ]
    project.write("tasks.json", json.dumps({"reviewed": True, "tasks": tasks}))
    project.configure(
        night={"model": {"backend": "mock"}, "evolve_skill": False, "evolve_memory": False}
    )
    return stand_in_crontab(project.agent_folder)


def greetings(project):
    with Store() as store:
        return [notice.text for notice in claim_notices(store, find_project(project.root))]


def test_the_job_is_installed_replaced_and_removed_beside_other_entries(project, table):
    table.write_text(OTHERS)
    project.tallow("schedule")
    project.tallow("schedule", "--at", "4:05")
    assert table.read_text().removeprefix(OTHERS).startswith("5 4 * * * ")
    assert table.read_text().count("tallow-night") == 1
    assert project.json("schedule", "--show")["time"] == "04:05"
    project.tallow("schedule", "--remove")
    assert table.read_text() == OTHERS


def test_a_table_that_cannot_be_read_is_not_replaced(project, table):
    table.write_text(OTHERS)
    table.with_suffix(".broken").touch()
    assert "permission denied" in project.tallow("schedule", expect=1).stderr
    assert "24-hour" in project.tallow("schedule", "--at", "25:00", expect=2).stderr
    assert table.read_text() == OTHERS


def test_the_job_uses_the_settings_of_the_day_and_its_result_greets_the_editor(project, table):
    project.tallow("schedule")
    project.configure(limits={"max_tokens_per_night": 123})
    assert run_as_cron(table) == 0
    assert project.json("status")["budget"] == 123
    assert greetings(project) == ["the scheduled night is finished: No edit was tried"]

    project.configure(limits={"max_tokens_per_night": -1})
    assert run_as_cron(table) == 1
    [greeting] = greetings(project)
    assert "did not start" in greeting
    assert "max_tokens_per_night" in greeting


def test_an_address_from_the_environment_is_asked_for_in_the_profile(project, table, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    project.configure(night={"model": {"backend": "openai", "name": "local"}})
    assert "export OPENAI_BASE_URL" in project.tallow("schedule").stdout
