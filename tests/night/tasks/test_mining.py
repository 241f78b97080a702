import json
import os
import re
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tallow.config.models import Settings
from tallow.meter.halt import Halt
from tallow.models.contract import ModelError
from tallow.night.tasks.harvest import harvest
from tallow.night.tasks.mining import mine_for_review
from tallow.runs.nights import plan_night
from tallow.runs.project import find_project
from tallow.store import nights, sessions
from tallow.store.database import Store
from tallow.system.errors import InputError
from tests.support.night_world import WORDS
from tests.support.nights import CALL, FlatRateModel, SampleNight
from tests.support.stored import PROJECT_ID

SECRET = "sk-ant-" + "a1" * 20


def type_to_claude(cwd, session, *texts, at=None, **marks):
    log = Path.home() / ".claude/projects" / re.sub(r"\W", "-", str(cwd)) / f"{session}.jsonl"
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a") as file:
        for text in texts:
            stamp = datetime.fromtimestamp(at or time.time(), UTC).isoformat()
            record = {"type": "user", "cwd": str(cwd), "timestamp": stamp, **marks}
            file.write(json.dumps(record | {"message": {"content": text}}) + "\n")


def miner(_, prompt):
    if prompt.purpose == "mine":
        ticket = re.search(r"ticket \w+", prompt.user)[0]
        check = {"op": "contains", "arg": WORDS["a"]}
        return json.dumps({"tasks": [{"intent": f"Do {ticket} [fam:a].", "checks": [check]}]})
    return None


def mining_night(project, reply=miner, **options):
    night = SampleNight(project.root, model=FlatRateModel(before_reply=reply), **options)
    (night.folder / "inputs/tasks.json").unlink()
    return night


def corrected_sessions(project, count):
    for n in range(count):
        type_to_claude(project.root, f"s{n}", f"Write up ticket t{n} today", 'No, end with "Bye".')


@pytest.fixture(params=["JST-9", "PST8"])
def zone(request):
    os.environ["TZ"] = request.param
    time.tzset()
    yield
    del os.environ["TZ"]
    time.tzset()


def test_a_later_night_mines_only_new_turns_east_and_west_of_utc(project, zone):
    corrected_sessions(project, 12)
    first = mining_night(project)
    report = first.go()
    assert (report["n_sessions"], report["n_tasks"], bool(first.staged())) == (12, 12, True)
    assert report["tokens_used"] == CALL * len(first.model.prompts)

    report = mining_night(project).go()
    assert (report["gate_action"], report["tokens_used"]) == ("no_tasks", 0)
    assert "nothing to mine" in report["notes"][0]

    type_to_claude(project.root, "s3", f"Wrong again, the key is {SECRET}")
    third = mining_night(project)
    third.go()
    [prompt] = third.model.purposes("mine")
    earlier, _, new = prompt.user.rpartition("</earlier>")
    assert ("ticket t3" in earlier, "Wrong again" in new) == (True, True)
    assert SECRET not in prompt.user + (third.folder / "inputs/harvest.json").read_text()


def test_only_what_a_person_typed_in_this_project_is_harvested(project):
    root, earlier = project.root, time.time() - 60
    project.git("worktree", "add", "-q", str(root.with_name("tree")))
    for session in ("parent", "fork"):
        type_to_claude(root / "sub", session, "in a subfolder", at=earlier)
    type_to_claude(root.with_name("tree"), "tree", "in a worktree")
    type_to_claude(root.with_name("a project 2"), "other", "next door")
    type_to_claude(root, "old", "long ago", at=earlier - 100 * 3600)
    for mark in ("isMeta", "isSidechain", "isCompactSummary"):
        type_to_claude(root, "marked", mark, **{mark: True})
    type_to_claude(root, "injected", "<local-command-stdout>x", [{"type": "tool_result"}])
    digests = harvest(Store(), None, root, Settings().night).digests
    typed = [each.request for digest in digests for each in digest.exchanges]
    assert sorted(typed) == ["in a subfolder", "in a worktree"]


def test_a_failed_or_dry_night_keeps_the_checkpoint(project):
    def refuse(*_):
        raise ModelError("bad key")

    corrected_sessions(project, 2)
    assert isinstance(mining_night(project, refuse).go(), Halt)
    assert mining_night(project, dry_run=True).go()["n_tasks"] == 2
    assert nights.harvested_until(Store(), PROJECT_ID) is None


@pytest.mark.parametrize(("mode", "skipped"), [("step", "consolidation"), ("strict", "mining")])
def test_a_budget_stop_advances_the_checkpoint_and_a_resume_mines_once(project, mode, skipped):
    corrected_sessions(project, 3)
    night = mining_night(project, limits={"night_budget_mode": mode})
    report = night.go(max_tokens_per_night=1)
    assert (report["gate_action"], report["budget_skipped"]) == ("budget_exhausted", [skipped])
    assert mining_night(project).go()["n_sessions"] == 0
    assert night.go(max_tokens_per_night=0)["n_tasks"] == 3
    assert len(night.model.purposes("mine")) == 3


def test_what_cannot_be_used_is_dropped_and_noted(project):
    def reply(_, prompt):
        checks = [{"op": "regex", "arg": "("}, {"op": "contains", "arg": "bye"}]
        tasks = {"tasks": [{"intent": "Say Bye.", "checks": checks}]}
        return "Sorry." if "t0" in prompt.user else json.dumps(tasks)

    corrected_sessions(project, 2)
    report = mining_night(project, reply).go()
    assert report["n_tasks"] == 0
    for words in ("unreadable replies (1)", "unusable checks (1)", "gave away (1)"):
        assert words in report["notes"][0]


def test_a_storys_failed_check_and_review_are_mined(project):
    say = [json.dumps({"verdict": v, "findings": ["Name it well"]}) for v in ("changes", "approve")]
    project.configure(stories={"verify": ["test -e fixed"]})
    project.script(repair=[[{"shell": "touch fixed"}]], review=[[{"say": text}] for text in say])
    project.tallow("run")
    store, project_id, settings = Store(), find_project(project.root).id, Settings()
    found = harvest(store, project_id, project.root, settings.night)
    [task] = mine_for_review(found, settings).tasks
    assert "Add the first thing" in task.intent
    assert "test -e fixed" in task.reference
    assert "Name it well" in task.reference
    nights.advance_harvest(store, project_id, found.until)
    assert not harvest(store, project_id, project.root, settings.night).digests


def test_harvest_writes_a_file_that_a_night_takes_only_once_reviewed(project):
    corrected_sessions(project, 1)
    project.configure(night={"model": {"backend": "handoff"}})
    [task] = project.json("harvest")["tasks"]
    assert task["judge"]["checks"] == [{"op": "contains", "arg": "Bye"}]
    written = project.read("tasks.json")
    assert "exists" in project.tallow("harvest", expect=2).stderr
    reviewed = written.replace('"reviewed": false', '"reviewed": true')
    with pytest.raises(InputError, match="not marked reviewed"):
        plan_night(find_project(project.root), None)
    project.write("tasks.json", reviewed)
    assert plan_night(find_project(project.root), None).tasks_file


def test_another_tools_tasks_file_is_passed_over(project):
    project.write("tasks.json", '{"tasks": [{"label": "build"}]}')
    assert plan_night(find_project(project.root), None).tasks_file is None


def test_a_session_that_tallow_ran_is_known_by_its_id_or_its_prompt(project):
    project.tallow("run")
    start, prompt = project.events("session-start")[0], project.launches()[0]["prompt"]
    at = sessions.get(Store(), start["session"]).started_at
    for session, text in {start["session"]: "Go on", "own-id": prompt, "person": "Hello"}.items():
        type_to_claude(project.root, session, text, at=at)
    found = harvest(Store(), find_project(project.root).id, project.root, Settings().night)
    assert [digest.id for digest in found.digests] == ["person"]


def test_an_estimate_includes_mining_and_sessions_past_the_limit_are_noted(project):
    corrected_sessions(project, 3)
    project.configure(night={"max_sessions_per_night": 2})
    estimate = project.json("night", "--estimate")
    assert (estimate["steps"][0]["step"], estimate["steps"][0]["calls"]) == ("mining", 2)
    assert "left out 1 of 3" in estimate["warnings"][0]
