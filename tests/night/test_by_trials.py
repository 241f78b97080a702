"""Nights whose gate is trials, with real workers, checkouts and test runs."""

import json
import re

import pytest

from tallow.models.contract import Completion
from tallow.models.mock import Mock
from tallow.night.edits.learned import Edit, apply_edits
from tests.support.comparisons import with_tasks
from tests.support.lsp_client import lsp_session
from tests.support.project import COUNTERS, SampleProject, read_jsonl, wait_for

USEFUL, USELESS, DEAR = "Mend it properly.", "Wear a hat.", "Be thorough."
PAIR = 2_000


@pytest.fixture
def optimizer(tmp_path, monkeypatch):
    """Script the mock's reflections. Workers are forked, so they have it too."""
    log, usual = tmp_path / "reflections.jsonl", Mock.complete
    log.touch()

    class Optimizer:
        rule = USEFUL

        def prompts(self):
            return read_jsonl(log)

    def complete(model, key, prompt):
        if prompt.purpose != "reflect":
            return usual(model, key, prompt)
        with log.open("a") as file:
            print(json.dumps(prompt.user), file=file)
        return Completion(json.dumps({"edits": [{"op": "add", "content": scripted.rule}]}), ())

    scripted = Optimizer()
    monkeypatch.setattr(Mock, "complete", complete)
    return scripted


def by_trials(project, tasks=7, cap=0, **night):
    """Six tasks judge an edit with two pairs each, so a seventh can teach it."""
    with_tasks(project, tasks, parallel=1)
    night = {"gate_mode": "trials", "model": {"backend": "mock"}, **night}
    project.configure(night=night, limits={"max_tokens_per_night": cap})
    return project


def learn(project, rule):
    project.write("AGENTS.md", apply_edits("Work well.\n", [Edit("add", rule)]).text)


def night(project, *flags):
    project.tallow("night", *flags)
    return report_of(project)


def report_of(project):
    return json.loads(project.tallow("report", "--json").stdout)


def scores(report):
    return [(arm["passed"], arm["trials"]) for arm in report["trials"]["arms"].values()]


def asked(project):
    return [re.search(r"part_\w+", launch["prompt"])[0] for launch in project.launches()]


def usage(project):
    return {name: project.json("usage")["usage"][name] for name in COUNTERS}


def test_three_nights_reach_the_verdict_of_one_and_only_then_adopt(project, optimizer, tmp_path):
    unbroken = by_trials(SampleProject(tmp_path / "unbroken"))
    whole = night(unbroken)
    assert (whole["trials"]["verdict"], scores(whole)) == ("better", [(0, 12), (12, 12)])
    assert (whole["confirmed"], whole["staged"]) == (True, ["AGENTS.md"])
    assert [(step["step"], step["raw"]) for step in whole["steps"]] == [
        ("trial", 13 * PAIR),
        ("reflection on trials", 0),
    ]
    teacher, _, *judges = asked(unbroken)
    assert (teacher in optimizer.prompts()[0], teacher in judges) == (True, False)
    assert "waits for `tallow adopt`" in night(unbroken)["no_edits_reason"]
    assert len(unbroken.launches()) == 26
    assert "passed 12 of 12 trials" in unbroken.tallow("adopt").stdout

    by_trials(project, cap=5 * PAIR + 500, auto_adopt=True)
    for judged in (2, 4):
        report = night(project)
        assert (report["gate_action"], report["trials"]["tasks_judged"]) == ("undecided", judged)
        assert (report["confirmed"], report["staged"], report["tokens_used"]) == (False, [], 10_000)
        assert report["trials"]["tokens_to_finish"] == report["trials"]["trials_left"] * 1_000
        assert "is on trial" in project.tallow("adopt", expect=2).stderr
        assert USEFUL not in project.read("AGENTS.md")
    last = night(project)
    assert (last["trials"]["verdict"], scores(last)) == ("better", scores(whole))
    assert last["trials"]["findings"] == whole["trials"]["findings"]
    assert project.read("AGENTS.md") == unbroken.read("AGENTS.md") != "Work well.\n"
    assert usage(project) == project.billed() == unbroken.billed()


def test_a_killed_night_pays_again_only_for_the_trial_in_flight(project, optimizer):
    by_trials(project)
    (hold := project.agent_folder / "hold-8").touch()
    project.tallow("night", "--detach")
    wait_for(lambda: project.billed()["input"] == 8_000)
    project.wait_for_spend(8_000)
    project.kill_worker()
    hold.unlink()
    project.tallow("resume")
    report = report_of(project)
    assert (report["trials"]["verdict"], scores(report)) == ("better", [(0, 12), (12, 12)])
    assert (len(project.launches()), len(optimizer.prompts())) == (26 + 1, 1)
    assert usage(project) == project.billed()


def test_an_edit_that_is_not_shown_is_dropped_and_never_tried_again(project, optimizer):
    optimizer.rule = USELESS
    by_trials(project, auto_adopt=True)
    assert "dropped for good" in project.tallow("night").stdout
    report = report_of(project)
    assert (report["gate_action"], report["trials"]["verdict"]) == ("reject", "not_shown")
    assert [edit["content"] for edit in report["rejected_edits"]] == [USELESS]

    optimizer.rule = "wear a HAT"
    project.write("AGENTS.md", "Work very well.\n")
    again = night(project)
    assert (again["trials"], again["staged"]) == (None, [])
    assert "on trial before" in again["notes"][0]
    assert USELESS in optimizer.prompts()[-1]
    assert not any("HAT" in launch["rules"] for launch in project.launches())


def test_a_change_to_what_was_frozen_starts_a_new_plan(project, optimizer):
    first = night(by_trials(project, cap=3 * PAIR))
    project.write("AGENTS.md", "Work very well.\n")
    assert "AGENTS.md changed" in project.json("night", "--estimate")["warnings"][0]
    second = night(project)
    assert "AGENTS.md changed, so the edit has a new plan. Its 4 trials" in second["notes"][0]
    assert scores(second) == [(0, 3), (3, 3)]
    assert second["trials"]["taught_by"] == first["trials"]["taught_by"] != []
    assert not {*second["trials"]["taught_by"]} & {*second["trials"]["tasks"]}

    project.configure(agent={"model": "other"}, limits={"max_tokens_per_night": PAIR})
    assert "(now command with other) changed" in night(project)["notes"][0]
    learn(project, USEFUL)
    project.configure(night={"evolve_memory": False, "evolve_skill": False})
    last = night(project)
    assert (last["trials"], "in the file already" in last["notes"][0]) == (None, True)


def test_a_learned_rule_is_removed_only_if_trials_show_that_to_be_better(project, optimizer):
    by_trials(project, tasks=12)
    project.configure(trials={"max_trials": 48})
    learn(project, DEAR)
    project.configure(agent={"model": "able"})
    report = night(project)
    assert (report["trials"]["source"], report["trials"]["verdict"]) == ("removal", "not_shown")
    assert DEAR in project.read("AGENTS.md")


def test_text_tasks_suggest_an_edit_and_confirm_nothing(project):
    by_trials(project, cap=PAIR, evolve_skill=False, auto_adopt=True)
    check = {"kind": "rule", "checks": [{"op": "contains", "arg": "Mend it"}]}
    intents = ["Put part_a right", *(f"Answer question {number}" for number in range(19))]
    tasks = [
        {"id": f"t{n}", "intent": intent, "reference_kind": "rule", "judge": check}
        for n, intent in enumerate(intents)
    ]
    project.write("tasks.json", json.dumps({"reviewed": True, "tasks": tasks}))
    report = night(project)
    assert (report["candidate_score"], report["trials"]["source"]) == (1, "text tasks")
    assert (report["accepted"], report["confirmed"], report["staged"]) == (False, False, [])
    first_fix = project.git("log", "--format=%H", "--grep=part_a")[:12]
    assert report["trials"]["taught_by"] == [first_fix]
    assert project.read("AGENTS.md") == "Work well.\n"

    assert "Discarded the edit" in project.tallow("adopt", "--discard").stdout
    assert "No proposal is pending" in project.tallow("adopt", expect=2).stderr


def test_every_cap_holds_and_one_that_buys_no_pair_is_named(project, optimizer):
    by_trials(project, cap=3 * PAIR)
    project.configure(limits={"night_budget_mode": "strict"})
    report = night(project)
    assert "max_tokens_per_night (6,000) cannot buy one pair" in report["notes"][0]
    assert "max_tokens_per_trial" in project.tallow("doctor", expect=None).stdout
    assert (report["gate_action"], project.launches()) == ("budget_exhausted", [])

    project.configure(trials={"max_tokens_per_trial": 1_500})
    assert night(project)["tokens_used"] == 2 * PAIR
    project.tallow("resume", "--budget", "7000")
    assert report_of(project)["tokens_used"] == 3 * PAIR

    project.configure(limits={"night_budget_mode": "step", "max_tokens_per_night": PAIR - 1})
    report = night(project)
    assert (report["tokens_used"], "cannot buy one pair" in " ".join(report["notes"])) == (0, True)

    project.configure(limits={"max_tokens_per_night": 0, "max_tokens_per_run": PAIR + 500})
    project.tallow("night", expect=3)
    status = project.status()
    assert ("max_tokens_per_run" in status["reason"], status["usage"]["raw"]) == (True, PAIR)


def test_a_project_that_cannot_hold_trials_is_told_why(project):
    by_trials(project, tasks=2)
    report = night(project)
    assert (report["gate_action"], project.launches()) == ("no_tasks", [])
    assert "on 2 tasks" in report["no_edits_reason"]
    project.configure(trials={"test": None})
    assert "needs trials.test" in project.tallow("night", expect=2).stderr


async def test_the_editor_shows_the_evidence_and_what_finishing_may_cost(project, optimizer):
    night(by_trials(project, cap=3 * PAIR))
    estimate = project.json("night", "--estimate")
    assert (estimate["steps"], estimate["trials"]["tokens_to_finish"]) == ([], 20_000)

    async def first_row(editor, section):
        overview = await editor.client.protocol.send_request_async("tallow/overview", {})
        return next(row for row in overview.rows if row.id == section).children[0]

    async with lsp_session(project.root) as editor:
        row = await first_row(editor, "nights")
        assert row.description == "1 of 6 tasks · up to 20,000 tokens to finish"
        for words in (f'add "{USEFUL}"', "passed 2 of 2 trials", "at most 20 more trials"):
            assert words in row.tooltip
