"""Nights whose gate is trials, with real workers, checkouts and test runs."""

import json
import re
from pathlib import Path

from tallow.night.edits.learned import Edit, apply_edits
from tests.support.comparisons import with_tasks
from tests.support.lsp_client import lsp_session
from tests.support.project import COUNTERS, SampleProject, read_jsonl

LEARNED, HARMFUL = "Still failing: test_it.", "Touch nothing."
PAIR = 2_000


def by_trials(project, tasks=8, cap=0, **night):
    """Seven tasks judge an edit with one pair each, so an eighth can teach it."""
    with_tasks(project, tasks, parallel=1, max_trials=14)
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


def reflections(report):
    events = read_jsonl(Path(report["run_dir"]) / "evidence.jsonl")
    return [event["prompt"] for event in events if event["stage"] == "reflect"]


def test_three_nights_and_a_kill_reach_the_verdict_of_one_night(project, tmp_path):
    by_trials(project, cap=3 * PAIR + 500, auto_adopt=True)
    first = night(project)
    assert (first["gate_action"], first["trials"]["tasks_judged"]) == ("undecided", 2)
    assert (first["confirmed"], first["staged"], first["tokens_used"]) == (False, [], 3 * PAIR)
    assert "is on trial" in project.tallow("adopt", expect=2).stderr

    (hold := project.agent_folder / "hold-8").touch()
    project.tallow("night", "--detach")
    project.wait_for_spend(PAIR)
    project.kill_worker()
    hold.unlink()
    project.tallow("resume")
    assert report_of(project)["trials"]["tasks_judged"] == 4
    assert project.read("AGENTS.md") == "Work well.\n"

    last = night(project)
    assert (last["trials"]["verdict"], scores(last)) == ("better", [(0, 7), (7, 7)])
    assert LEARNED in project.read("AGENTS.md")
    assert usage(project) == project.billed()

    unbroken = by_trials(SampleProject(tmp_path / "unbroken"))
    whole = night(unbroken)
    assert (whole["confirmed"], whole["staged"]) == (True, ["AGENTS.md"])
    assert whole["trials"]["findings"] == last["trials"]["findings"]
    # Only the trial that was in flight at the kill was run again.
    assert (len(unbroken.launches()), len(project.launches())) == (16, 17)
    teacher, _, *judges = asked(unbroken)
    assert (teacher in reflections(whole)[0], teacher in judges) == (True, False)


def test_an_edit_that_is_not_shown_is_dropped_and_never_tried_again(project):
    by_trials(project, auto_adopt=True).configure(agent={"model": "stubborn"})
    assert "dropped for good" in project.tallow("night").stdout
    report = report_of(project)
    assert (report["gate_action"], report["trials"]["verdict"]) == ("reject", "not_shown")
    assert [edit["content"] for edit in report["rejected_edits"]] == [LEARNED]

    project.write("AGENTS.md", "Work very well.\n")
    before, again = len(project.launches()), night(project)
    assert (again["trials"], again["staged"]) == (None, [])
    assert "on trial before" in again["notes"][0]
    assert f'nothing like them: add "{LEARNED}"' in reflections(again)[0]
    assert not any(LEARNED in launch["rules"] for launch in project.launches()[before:])


async def test_the_editor_shows_the_evidence_and_a_change_starts_a_new_plan(project):
    first = night(by_trials(project, cap=2 * PAIR))
    estimate = project.json("night", "--estimate")
    assert (estimate["steps"], estimate["trials"]["tokens_to_finish"]) == ([], 12_000)
    async with lsp_session(project.root) as editor:
        overview = await editor.client.protocol.send_request_async("tallow/overview", {})
    row = next(row for row in overview.rows if row.id == "nights").children[0]
    assert row.description == "1 of 7 tasks · up to 12k more tokens"
    for words in (f'add "{LEARNED}"', "passed 1 of 1 trials", "at most 12 more trials"):
        assert words in row.tooltip

    project.write("AGENTS.md", "Work very well.\n")
    project.configure(limits={"max_tokens_per_night": PAIR})
    assert "AGENTS.md changed" in project.json("night", "--estimate")["warnings"][0]
    second = night(project)
    assert "AGENTS.md changed, so the edit has a new plan. Its 2 trials" in second["notes"][0]
    assert scores(second) == [(0, 1), (1, 1)]
    assert second["trials"]["taught_by"] == first["trials"]["taught_by"] != []
    assert not {*second["trials"]["taught_by"]} & {*second["trials"]["tasks"]}

    project.configure(agent={"model": "other"}, limits={"max_tokens_per_night": 1})
    assert "(now command with other) changed" in night(project)["notes"][0]
    learn(project, LEARNED)
    project.configure(night={"evolve_memory": False, "evolve_skill": False})
    last = night(project)
    assert (last["trials"], "in the file already" in last["notes"][0]) == (None, True)


def test_a_harmful_rule_is_removed_once_trials_show_that_to_be_better(project):
    learn(by_trials(project, tasks=7), HARMFUL)
    project.configure(agent={"model": "able"})
    report = night(project, "--dry-run")
    assert (report["trials"]["source"], report["trials"]["verdict"]) == ("removal", "better")
    assert "is on trial" in project.tallow("adopt", expect=2).stderr
    report = night(project)
    assert (report["staged"], report["tokens_used"]) == (["AGENTS.md"], 0)
    assert "waits for `tallow adopt`" in night(project)["no_edits_reason"]
    assert "passed 7 of 7 trials" in project.tallow("adopt").stdout
    assert HARMFUL not in project.read("AGENTS.md")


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


def test_every_cap_holds_and_one_that_buys_no_pair_is_named(project):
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
