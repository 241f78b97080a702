"""Daily jobs, as an editor sets them up and shows them."""

import asyncio
import os
import time

import pytest

from tallow.runs.project import find_project
from tallow.runs.scheduled import run_job
from tallow.runs.scheduling.installed import find_schedules
from tallow.store.database import Store
from tallow.system import crontab
from tallow.system.errors import InputError
from tallow.views.buttons import RunStories, ScheduleJob
from tallow.views.editor.run_notices import claim_notices
from tests.support.crontab import stand_in_crontab
from tests.support.dialogs import Person
from tests.support.lsp_client import lsp_session


@pytest.fixture(autouse=True)
def table(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{project.agent_folder}:{os.environ['PATH']}")
    monkeypatch.setattr(crontab, "has_no_daemon", lambda: False)
    project.configure(night={"model": {"backend": "mock"}})
    return stand_in_crontab(project.agent_folder)


def the_job(project):
    with Store() as store:
        [job] = find_schedules(store, find_project(project.root))
    return job


def test_a_run_is_scheduled_changed_and_removed(project, table):
    person = Person(project)
    assert person.rows("Schedule") == []
    person.do(ScheduleJob())
    person.click("Stories")
    assert "24-hour" in person.type("25:00").problem
    person.type("23:00")
    assert "24-hour" in person.type("soon").problem
    assert "--" not in person.type("23:00").problem
    assert not table.exists()
    person.type("22:00")
    assert table.read_text().startswith("0 22 * * * ")
    [row] = person.rows("Schedule")
    assert (row["label"], row["description"].partition(" ")[2]) == (
        "Stories",
        "at 22:00, until 23:00",
    )

    person.do(ScheduleJob("run"))
    assert person.click("Change the time").value == "22:00"
    assert person.type("1:30").value == "23:00"
    person.type("")
    assert person.rows("Schedule")[0]["description"].endswith("at 01:30")

    person.do(ScheduleJob("run"))
    person.click("Remove")
    assert (table.read_text(), person.rows("Schedule")) == ("", [])


def test_the_view_asks_the_scheduler_only_when_a_job_has_changed(project, table):
    person = Person(project)
    person.do(ScheduleJob("night", "03:17"))
    script, rows = the_job(project).script, person.rows("Schedule")
    table.with_suffix(".broken").touch()
    assert person.rows("Schedule") == rows
    os.utime(script, (1, 1))
    assert "permission denied" in person.rows("Schedule")[0]["tooltip"]


def test_the_row_says_how_the_job_last_went(project):
    person = Person(project)
    person.do(ScheduleJob("run", "03:17", ""))
    job = the_job(project)

    def last():
        [row] = person.rows("Schedule")
        return [(each["description"].partition(",")[0], each["mark"]) for each in row["children"]]

    assert last() == []
    os.utime(job.script, (time.time() - 200_000,) * 2)
    assert last() == [("missed", "over")]
    project.commit({"tasks.md": "- [x] T001 Done\n"})
    run_job(job.read().order)
    assert last() == [("nothing to do", "last")]
    project.write("tallow.toml", "[limits\n")
    with pytest.raises(InputError):
        run_job(job.read().order)
    assert last() == [("did not start", "over")]
    with Store() as store:
        [told] = claim_notices(store, find_project(project.root))
    assert [button.action for button in told.buttons] == [RunStories()]


@pytest.mark.parametrize("is_open", [True, False])
async def test_a_scheduled_night_is_told_of_once(project, is_open):
    person = Person(project)
    person.do(ScheduleJob("night", "03:17"))
    order = the_job(project).read().order
    if not is_open:
        run_job(order)
    async with lsp_session(project.root) as editor:
        if is_open:
            await asyncio.to_thread(run_job, order)
        await editor.until(lambda: editor.messages and "finished" in editor.status.text)
    async with lsp_session(project.root) as later:
        pass
    assert [each.buttons for each in editor.messages + later.messages] == [["Show report"]]
    assert "finished" in person.rows("Schedule")[0]["children"][0]["description"]


async def test_an_editor_with_no_dialogs_gets_buttons_and_can_give_the_time(project, table):
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.schedule")
        [question] = await editor.until(lambda: editor.messages)
        question.click("Night")
        await editor.until(lambda: editor.said("Give it to tallow.schedule as `at`"))
        await editor.execute("tallow.schedule", {"job": "night", "at": "4:05"})
        await editor.until(lambda: editor.said("The night starts"))
    assert table.read_text().startswith("5 4 * * * ")


def test_a_missing_cron_daemon_is_told_of_and_stays_in_view(project, monkeypatch):
    monkeypatch.setattr(crontab, "has_no_daemon", lambda: True)
    person = Person(project)
    assert "No cron daemon" in person.do(ScheduleJob("night", "03:17")).text
    assert [row["label"] for row in person.rows("Schedule")] == ["Night", "cron is not running"]
