"""What a scheduled run or sweep does with what the day before has left."""

import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tallow.runs.project import find_project
from tallow.runs.scheduled import run_job
from tallow.runs.scheduling.installed import job_of
from tallow.runs.scheduling.script import JobOrder
from tallow.store.database import Store
from tallow.store.runs import RunKind
from tallow.views.editor.run_notices import claim_notices
from tests.support.clock import in_hours, run_out_of_time
from tests.support.crontab import run_as_cron, stand_in_crontab
from tests.support.project import TWO_STORIES, phases, wait_for
from tests.support.receiver import CommandReceiver

WORK = {"spend": 100, "shell": 'echo work >> "work-$TALLOW_STORY.txt"'}
BOTH_DONE = {"T001": "done", "T002": "done"}


@pytest.fixture
def table(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{project.agent_folder}:{os.environ['PATH']}")
    project.commit({"tasks.md": TWO_STORIES})
    project.configure(stories={"review": False})
    table = stand_in_crontab(project.agent_folder)
    project.tallow("schedule", "run", "--until", in_hours(5))
    return table


def notices(project):
    with Store() as store:
        return " ".join(each.text for each in claim_notices(store, find_project(project.root)))


def leave_a_story_under_way(project):
    hang = {"shell": f"touch '{project.agent_folder}/worked'", "wait_for": "never"}
    project.script({"T001:develop": [[WORK, hang], [WORK]]})
    project.tallow("run", "--until", in_hours(1), "--detach")
    wait_for((project.agent_folder / "worked").exists)


def shut_down(project):
    os.kill(project.status()["pid"], signal.SIGTERM)
    project.wait_for_state("stopped")


def test_jobs_stand_side_by_side_and_each_is_removed_by_its_name(project, table):
    assert project.json("schedule", "--show")["time"] is None
    assert "one run or sweep" in project.tallow("schedule", "sweep", expect=2).stderr
    project.tallow("schedule", "--until", "07:00", expect=2)
    jobs = project.json("schedule", "sweep", "--at", "22:00", "--max-stories", "2")["jobs"]
    assert [(job["job"], job["time"], job["max_stories"]) for job in jobs] == [
        ("run", "03:17", None),
        ("sweep", "22:00", 2),
    ]
    assert "`tallow schedule run --remove`" in project.tallow("schedule", "--remove").stdout
    assert [job["job"] for job in project.json("schedule", "run", "--remove")["jobs"]] == ["sweep"]
    assert len(table.read_text().splitlines()) == 1


def test_each_day_takes_its_share_and_a_day_with_no_work_is_quiet(project, table):
    project.tallow("schedule", "run", "--max-stories", "1")
    for key in BOTH_DONE:
        assert run_as_cron(table) == 0
        assert phases(project.status()) == {key: "done"}
        assert "the scheduled run is finished: 1 done" in notices(project)
    assert run_as_cron(table) == 0
    assert (len(project.json("runs")["runs"]), notices(project)) == (2, "")


@pytest.mark.parametrize("end", [run_out_of_time, shut_down, lambda each: each.kill_worker()])
def test_a_run_that_was_cut_short_is_resumed_with_todays_time(project, table, end):
    leave_a_story_under_way(project)
    end(project)
    assert run_as_cron(table) == 0
    [run] = project.json("runs")["runs"]
    assert phases(run) == BOTH_DONE
    assert run["until"] > time.time() + 4 * 3_600


def test_a_resumed_run_takes_no_more_than_the_jobs_share(project, table):
    project.tallow("schedule", "run", "--max-stories", "1")
    leave_a_story_under_way(project)
    run_out_of_time(project)
    assert run_as_cron(table) == 0
    assert phases(project.status()) == {"T001": "done"}


def test_a_run_that_paused_at_the_days_cap_goes_on_when_there_is_room(project, table):
    project.configure(limits={"max_tokens_per_day": 50})
    project.tallow("run", expect=3)
    assert run_as_cron(table) == 1
    assert "did not start: max_tokens_per_day is reached" in notices(project)
    project.configure(limits={"max_tokens_per_day": 5_000})
    assert run_as_cron(table) == 0
    assert phases(project.status()) == BOTH_DONE


def test_a_run_that_paused_at_a_usage_limit_is_tried_again(project, table):
    project.script(develop=[[{"report": {"usage_limit": {}}, "exit": 1}], [WORK]])
    project.tallow("run", expect=3)
    assert run_as_cron(table) == 0
    assert phases(project.status()) == BOTH_DONE


def stop_by_hand(project):
    leave_a_story_under_way(project)
    project.tallow("stop")


def edit_beside_unfinished_work(project):
    leave_a_story_under_way(project)
    ended_at = run_out_of_time(project)["ended_at"]
    project.write("mine.txt", "mine")
    os.utime(project.root / "mine.txt", (ended_at + 1, ended_at + 1))


def pause_to_look(project):
    project.configure(stories={"pause_after": "story"})
    project.tallow("run", expect=3)


def ask(project, on_question="pause"):
    project.configure(stories={"on_question": on_question})
    project.script({"T001:develop": [[{"spend": 1, "say": "BLOCKED: Which colour?"}]]})
    project.tallow("run", expect=3)


@pytest.mark.parametrize(
    ("yesterday", "why"),
    [
        (stop_by_hand, "You stopped it"),
        (edit_beside_unfinished_work, "where mine.txt changed since"),
        (pause_to_look, "Look it over"),
        (ask, "Which colour?"),
        (lambda project: ask(project, "park"), "Which colour?"),
    ],
)
def test_a_run_that_waits_for_a_person_is_left_and_the_job_says_so(project, table, yesterday, why):
    yesterday(project)
    launches, _ = project.launches(), notices(project)
    assert run_as_cron(table) == 1
    said = notices(project)
    assert "waits for you" in said
    assert why in said
    assert project.launches() == launches


LIFT_THE_CAP = "sed -i /max_tokens_per_day/d tallow.toml"


@pytest.mark.parametrize(
    ("by_agent", "by_check"),
    [
        (LIFT_THE_CAP, "true"),
        ("true", LIFT_THE_CAP),
        ("rm tallow.toml", "true"),
        (f"{LIFT_THE_CAP}; touch -d 2001-01-01 tallow.toml", "true"),
    ],
)
def test_no_job_obeys_settings_that_a_run_wrote(project, table, by_agent, by_check):
    project.configure(limits={"max_tokens_per_day": 9_000}, stories={"verify": [by_check]})
    mine = project.read("tallow.toml")
    project.script({"T001:develop": [[WORK, {"shell": by_agent}]]})
    project.tallow("schedule", "run", "--max-stories", "1")
    assert (run_as_cron(table), run_as_cron(table), len(project.launches())) == (0, 1, 1)
    assert "max_tokens_per_day from 9,000 to no limit" in notices(project)

    project.write("tallow.toml", mine.replace("9000", "8000"))
    assert (run_as_cron(table), phases(project.status())) == (0, {"T002": "done"})


def test_a_job_does_not_resume_under_a_cap_that_the_agent_lifted(project, table):
    project.configure(limits={"max_tokens_per_day": 50})
    project.script({"T001:develop": [[{"shell": LIFT_THE_CAP}, WORK]]})
    project.tallow("run", expect=3)
    assert (run_as_cron(table), project.status()["state"]) == (1, "paused")
    project.write("tallow.toml", project.read("tallow.toml"))
    assert (run_as_cron(table), phases(project.status())) == (0, BOTH_DONE)


def test_the_days_run_does_not_obey_what_the_resumed_one_wrote(project, table):
    project.configure(limits={"max_tokens_per_day": 9_000})
    at_its_limit = {"report": {"usage_limit": {}}, "exit": 1}
    project.script({"T001:develop": [[at_its_limit], [WORK, {"shell": LIFT_THE_CAP}]]})
    project.tallow("run", "--story", "T001", expect=3)
    assert (run_as_cron(table), phases(project.status())) == (1, {"T001": "done"})
    assert "perhaps by its agent" in notices(project)


@pytest.mark.parametrize(
    ("stories", "second_day"), [({"isolation": "worktree"}, 1), ({"branch": "night"}, 0)]
)
def test_an_agents_commit_of_the_settings_holds_a_job_where_it_reaches_the_users_files(
    project, table, stories, second_day
):
    project.configure(limits={"max_tokens_per_day": 9_000}, stories=stories)
    project.commit({"tallow.toml": project.read("tallow.toml")})
    project.script({"T001:develop": [[WORK, {"shell": f"{LIFT_THE_CAP}; git commit -qam Lift"}]]})
    project.tallow("schedule", "run", "--max-stories", "1")
    assert (run_as_cron(table), run_as_cron(table)) == (0, second_day)
    assert ("perhaps by its agent" in notices(project)) == bool(second_day)


def test_a_parked_question_does_not_hold_up_new_stories(project, table):
    ask(project, "park")
    project.commit({"tasks.md": f"{project.read('tasks.md')}- [ ] T003 Add a third\n"})
    run_as_cron(table)
    assert phases(project.status()) == {"T001": "escalated", "T002": "done", "T003": "done"}


def test_a_story_is_left_out_after_two_deferrals_until_it_is_reworded(project, table):
    project.configure(limits={"max_dev_attempts": 1})
    project.script({"T001:develop": [[{"spend": 1}]]})
    project.tallow("schedule", "run", "--max-stories", "1")
    for _ in range(2):
        project.tallow("run", "--max-stories", "1", expect=4)
    assert (run_as_cron(table), run_as_cron(table)) == (0, 0)
    assert phases(project.status()) == {"T002": "done"}
    assert "left out: T001" in project.events("warning")[0]["message"]
    assert "T001 was deferred twice" in notices(project)
    project.commit({"tasks.md": project.read("tasks.md").replace("first", "very first")})
    run_as_cron(table)
    assert phases(project.status()) == {"T001": "deferred"}


def run_in_process(project, kind=RunKind.STORIES):
    assert run_job(JobOrder(project.root, kind, None, None)) == 0


def board(**statuses):
    rows = "".join(f"  1-{n}-{key}: {word}\n" for n, (key, word) in enumerate(statuses.items(), 1))
    return {"sprint-status.yaml": f"development_status:\n{rows}"}


GATE = "### DW-1: Entry\nreason: Later.\nstatus: {}\ngate: T001\n".format


@pytest.mark.parametrize(
    ("files", "stories", "said"),
    [
        (
            {"tasks.md": "- [x] T001 A\n-[ ] T002 B\n"},
            {},
            "tasks.md:2: This is not read as a story",
        ),
        ({"tasks.md": "- [?] T001 A\n"}, {"branch": "night"}, "so T001 is skipped"),
        ({"tasks.md": "- [ ] T001 A\n", "deferred-work.md": GATE("open")}, {}, "T001 (It waits"),
        (board(a="in-progress"), {"backlog": "sprint-status.yaml"}, "1-1-a is in progress"),
        (board(a="blocked"), {"backlog": "sprint-status.yaml"}, "1-1-a is waiting on a person"),
    ],
)
def test_work_that_cannot_start_is_told_of_once(project, files, stories, said):
    project.commit(files)
    project.configure(stories=stories)
    for _ in range(2):  # The second night must not withdraw what no editor has shown yet.
        run_in_process(project)
    assert notices(project).count(said) == 1
    project.commit({name: f"\n{text}" for name, text in files.items()})
    run_in_process(project)
    assert notices(project) == ""


def test_a_cause_is_forgotten_when_it_ends_and_the_job_shows_it_while_it_lasts(project, table):
    def last_refusal(box):
        project.write("tasks.md", f"- [{box}] T001 A\n")
        run_in_process(project)
        with Store() as store:
            return (
                job_of(store, find_project(project.root).id, RunKind.STORIES).last_start().refusal
            )

    assert "T001 is skipped" in last_refusal("?")
    assert "T001 is skipped" in last_refusal("?")
    assert (last_refusal("x"), notices(project)) == (None, "")
    assert last_refusal("?") in notices(project)


def test_a_sweep_tells_of_an_entry_that_it_cannot_read(project):
    project.commit({"deferred-work.md": GATE("opne")})
    run_in_process(project, RunKind.SWEEP)
    assert "so DW-1 is skipped" in notices(project)


def test_the_receivers_hear_each_day_that_a_run_waits(project, table, tmp_path):
    pause_to_look(project)
    receiver = CommandReceiver(tmp_path / "heard.jsonl")
    project.configure(notify={"command": receiver.command})
    for days in (1, 2):
        run_as_cron(table)
        wait_for(lambda days=days: len(receiver.heard()) == days)
    assert all("waits for you" in event["message"] for event in receiver.heard())


def test_a_worker_that_dies_is_told_of(project, table, tmp_path):
    receiver = CommandReceiver(tmp_path / "heard.jsonl")
    project.configure(notify={"command": receiver.command})
    project.script(develop=[[{"wait_for": "never"}]])
    with ThreadPoolExecutor() as pool:
        job = pool.submit(run_as_cron, table)
        wait_for(lambda: project.launches() and project.status()["pid"])
        project.kill_worker()
        assert job.result() == 1
    assert "the scheduled run is interrupted" in notices(project)
    assert wait_for(receiver.kinds) == ["run-interrupted"]


def test_a_sweep_does_not_pay_to_hear_the_same_rulings_again(project, table):
    entry = "### DW-{}: Entry\nreason: Later.\nstatus: open\n\n".format
    project.commit({"deferred-work.md": entry(1)})
    ruling = {"triage": [{"action": "blocked", "ids": ["DW-1"], "note": "Upstream"}]}
    project.script(triage=[[{"spend": 5, "say": json.dumps(ruling)}]])
    project.tallow("schedule", "sweep", "--at", "22:00")
    assert (run_as_cron(table), run_as_cron(table), len(project.launches())) == (0, 0, 1)
    project.commit({"deferred-work.md": entry(1) + entry(2)})
    assert (run_as_cron(table), len(project.launches())) == (0, 2)
