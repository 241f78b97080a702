"""Daily jobs, as an editor sets them up and shows them."""

import asyncio
import os
import time

import pytest

from tallow.runs.project import find_project
from tallow.runs.scheduled import run_job
from tallow.runs.scheduling.installed import find_schedules
from tallow.runs.scheduling.jobs import install_schedule
from tallow.runs.scheduling.script import JobOrder
from tallow.store.database import Store
from tallow.store.runs import RunKind
from tallow.system import crontab
from tallow.system.clock import TimeOfDay
from tallow.system.errors import InputError
from tallow.views.buttons import RunStories, ScheduleJob, Sweep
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


@pytest.mark.parametrize(("job", "title"), [("run", "stories"), ("sweep", "bundles")])
def test_a_jobs_limit_is_set_and_taken_away(project, job, title):
    person = Person(project)
    person.do(ScheduleJob(job, "22:00", "07:00"))
    person.do(ScheduleJob(job))
    assert person.click(f"Limit the {title}").value == "0"
    assert all(person.type(text).problem for text in ("-1", "2.5", "many", "9" * 5000))
    assert "at most 3" in person.type("3").text
    assert the_job(project).read().order.max_stories == 3
    assert person.rows("Schedule")[0]["description"].endswith("22:00, until 07:00, at most 3")
    person.do(ScheduleJob(job))
    assert person.click(f"Limit the {title}").value == "3"
    person.type("0")
    assert the_job(project).read().order.max_stories is None
    assert "is for a run" in person.do(ScheduleJob("night", "03:00", max_stories="3")).text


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
        how = 'run tallow.schedule with {"job": "night", "at": "03:17"}'
        [box] = await editor.until(lambda: editor.said(how))
        box.click("Use 03:17")
        await editor.until(lambda: editor.said("at 03:17"))
        await editor.execute("tallow.schedule", {"job": "night", "at": "4:05"})
        await editor.until(lambda: editor.said("at 04:05"))
    assert table.read_text().startswith("5 4 * * * ")


def test_a_missing_cron_daemon_is_told_of_and_stays_in_view(project, monkeypatch):
    monkeypatch.setattr(crontab, "has_no_daemon", lambda: True)
    person = Person(project)
    assert "No cron daemon" in person.do(ScheduleJob("night", "03:17")).text
    assert [row["label"] for row in person.rows("Schedule")] == ["Night", "cron is not running"]


def test_a_sweep_is_scheduled_at_a_time_that_no_run_has(project, table):
    project.commit({"deferred-work.md": "### DW-1: Later\nstatus: open\n"})
    person = Person(project)
    person.do(ScheduleJob("run", "05:00", ""))
    person.do(ScheduleJob())
    person.type(person.click("Sweep").value)
    assert "A run starts here at 05:00" in person.type("07:00").problem
    assert person.type("6:00").text.endswith("at 06:00, and stops by 07:00.")
    assert [row["label"] for row in person.rows("Schedule")] == ["Stories", "Sweep"]


def test_a_job_keeps_what_its_terminal_gave_it_until_it_is_set_again(project, monkeypatch):
    order = JobOrder(project.root, RunKind.STORIES, max_stories=2)
    with monkeypatch.context() as terminal, Store() as store:
        terminal.setenv("GH_HOST", "forge.example")
        install_schedule(store, find_project(project.root), order, TimeOfDay.parse("23:00"))
    before = the_job(project).read()
    person = Person(project)
    person.do(ScheduleJob("run", "22:00", ""))
    assert (the_job(project).time, the_job(project).read()) == ("22:00", before)
    person.do(ScheduleJob("run"))
    person.click("Set it again")
    job = the_job(project)
    assert (job.time, job.read().order, "GH_HOST" in job.read().preamble) == ("22:00", order, False)


def test_each_job_that_did_not_start_is_told_of_and_its_button_keeps_its_limit(project):
    project.write("tallow.toml", "[limits\n")
    for kind in (RunKind.STORIES, RunKind.SWEEP, RunKind.SWEEP):
        with pytest.raises(InputError):
            run_job(JobOrder(project.root, kind, max_stories=2))
    with Store() as store:
        told = claim_notices(store, find_project(project.root))
    starts = [button.action for notice in told for button in notice.buttons]
    assert starts == [RunStories(max_stories=2), Sweep(max_bundles=2)]
