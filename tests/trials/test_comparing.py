"""`tallow trial`, with real workers, checkouts and test runs."""

import json
import shlex
import time

import pytest

from tallow.runs.project import find_project
from tallow.store import runs
from tallow.store.database import Store
from tallow.trials.comparison import load_comparison
from tallow.trials.engine import work_on
from tallow.views.editor.overview import overview_rows
from tallow.views.report import write_page
from tests.support.comparisons import RULE, with_rule, with_tasks
from tests.support.history import QUICK
from tests.support.project import COUNTERS, wait_for


def scores(document):
    return [(arm["passed"], arm["trials"]) for arm in document["arms"].values()]


def assert_the_ledger_is_the_bill(project, document):
    assert {name: document["usage"][name] for name in COUNTERS} == project.billed()
    assert sum(arm["usage"]["raw"] for arm in document["arms"].values()) == document["usage"]["raw"]


def test_a_useful_rule_is_better_and_every_view_shows_it(project):
    command = with_rule(with_tasks(project))
    before = project.git("status", "--porcelain"), project.git("for-each-ref")
    estimate = project.json(*command, "--estimate")["estimate"]
    assert (estimate["most_trials"], estimate["has_history"]) == (24, False)
    assert "no history" in project.tallow(*command, "--estimate").stdout
    assert not project.launches()

    result = project.json(*command)
    assert (result["verdict"], scores(result)) == ("better", [(0, 12), (12, 12)])
    assert_the_ledger_is_the_bill(project, result)
    assert (project.git("status", "--porcelain"), project.git("for-each-ref")) == before
    launches = project.launches()
    assert len({launch["cwd"] for launch in launches}) == 24
    assert not any({"old", "new"} & {*launch["cwd"].split("/")} for launch in launches)

    report = project.tallow("report").stdout
    assert "a loss of 20 points is ruled out" in report
    assert "Put part_a right" in report
    assert project.json("report")["verdict"] == project.json("status")["verdict"] == "better"
    assert [run["kind"] for run in project.json("runs")["runs"]] == ["trial"]
    assert "Better: " in project.tallow("runs").stdout
    assert project.json("usage")["usage"]["raw"] == 24_000
    for other in ("status", "journal", "budget", "prune", "stop"):
        project.tallow(other)
    assert "tallow trial" in project.tallow("resume", expect=2).stderr
    with Store() as store:
        found = find_project(project.root)
        (section,) = overview_rows(store, found)
        assert (section.label, section.children[0].description) == ("Trials", "better · 24k")
        assert (
            "| All | 0/12 | 12/12 |"
            in write_page(store, found, runs.get(store, result["run"])).read_text()
        )

    project.commit({"notes.txt": "A later commit gives it no second chance."})
    assert project.json(*command)["arms"] == result["arms"]
    assert len(project.launches()) == 24
    estimate = project.json(*with_rule(project, "Another.\n"), "--estimate")["estimate"]
    assert (estimate["weighted"], estimate["has_history"]) == (24_000, True)


def test_a_useless_rule_is_not_shown_and_is_given_up_early(project):
    printed = project.tallow(*with_rule(with_tasks(project), "Be kind.\n")).stdout
    assert "Not shown: the new set-up passed 0 of 8 trials" in printed
    assert "does not show the change to be useless" in printed
    assert "Still failing" in printed


def test_a_killed_trial_repeats_no_finished_session_and_reaches_the_same_verdict(project):
    hold, scoring = project.agent_folder / "hold-scoring", project.agent_folder / "scoring"
    wait = "while test -e {}; do touch {}; sleep .1; done".format(
        *(shlex.quote(str(path)) for path in (hold, scoring))
    )
    command = with_rule(with_tasks(project, parallel=1, test=f"{wait}; {QUICK}"))
    project.tallow("trial", "--list")
    hold.touch()
    project.tallow(*command, "--detach")
    wait_for(scoring.exists)
    project.kill_worker()
    hold.unlink()

    (in_session := project.agent_folder / "hold-4").touch()
    project.tallow("resume", "--detach")
    project.wait_for_spend(4_000)
    project.kill_worker()
    in_session.unlink()

    result = project.json(*command)
    assert (result["verdict"], scores(result)) == ("better", [(0, 12), (12, 12)])
    assert len(project.launches()) == 25
    assert_the_ledger_is_the_bill(project, result)


def test_a_pair_starts_only_if_it_fits_and_the_evidence_is_pooled(project):
    command = with_rule(with_tasks(project))
    project.configure(limits={"max_tokens_per_run": 5_500})
    result = project.json(*command)
    assert (result["verdict"], scores(result)) == ("pending", [(0, 2), (2, 2)])
    assert "max_tokens_per_run" in result["reason"]
    assert result["estimate"]["weighted"] == 20_000
    assert scores(project.json("resume", "--budget", "6500")) == [(0, 3), (3, 3)]
    result = project.json(*command)
    assert (scores(result), result["run_usage"]["raw"]) == ([(0, 5), (5, 5)], 4_000)

    with Store() as store:
        run = runs.get(store, result["run"])
        comparison = load_comparison(store, run.options.comparison)
        evidence, no_room = work_on(store, run, comparison, (), budget_tokens=1_400)
    assert (len(evidence.trials), "1,400 are left" in no_room) == (10, True)
    assert evidence.trials[0].closing_words == "I did what I could."


def test_an_outage_voids_its_pair_and_fails_nobody(project):
    command = with_rule(with_tasks(project, parallel=1))
    (project.agent_folder / "outage-2").write_text("The provider is down.")
    result = project.json(*command, expect=3)
    assert (result["verdict"], scores(result)) == ("pending", [(0, 0), (0, 0)])
    assert [arm["void"] for arm in result["arms"].values()] == [1, 1]

    limit = {"resets_at": time.time() + 4}
    (project.agent_folder / "outage-3").write_text(json.dumps({"usage_limit": limit}))
    project.configure(limits={"resume_at_reset": True, "max_tokens_per_run": 3_500})
    result = project.json("resume")
    assert project.events("usage-limit")
    assert scores(result) == [(0, 1), (1, 1)]
    assert_the_ledger_is_the_bill(project, result)


def test_a_trial_past_its_own_cap_is_ended_and_fails(project):
    with_tasks(project, parallel=1, max_tokens_per_trial=5_000)
    result = project.json(*with_rule(project, f"{RULE}Be thorough.\n"))
    assert result["verdict"] == "not_shown"
    assert result["arms"]["new"]["passed"] == 0
    assert "max_tokens_per_trial" in project.tallow("report").stdout


def test_models_are_compared_in_dollars_and_a_stop_keeps_what_was_scored(project):
    with_tasks(project, parallel=1)
    project.configure(agent={"model": "dear"})
    prices = [
        {"model": name, "input": usd, "output": 0} for name, usd in (("dear", 9), ("able", 1))
    ]
    project.settings["prices"] = prices
    project.configure(limits={"max_usd_per_run": 5})
    (project.agent_folder / "hold-5").touch()
    project.tallow("trial", "--model", "able", "--detach")
    project.wait_for_spend(5_000)
    result = project.json("stop")
    assert (result["state"], result["measure"]) == ("stopped", "dollars")
    assert scores(result) == [(0, 2), (2, 2)]
    assert result["evidence"]["cost"] == pytest.approx(2, abs=0.01)


def test_what_could_give_no_verdict_is_refused_before_any_spend(project):
    with_tasks(project, count=5)
    refusals = {
        with_rule(project): "at least 6 tasks",
        ("trial",): "Give --list",
        ("trial", "--file", "AGENTS.md"): "NAME=PATH",
        ("trial", "--file", "AGENTS.md=AGENTS.md"): "nothing to compare",
        ("trial", "--file", "AGENTS.md=missing.md"): "missing.md",
        ("trial", "--file", "../AGENTS.md=AGENTS.md"): "not a file of this project",
        ("trial", "--file", ".git/config=AGENTS.md"): "not a file of this project",
        ("trial", "--proposal"): "No proposal is pending",
    }
    for command, words in refusals.items():
        assert words in project.tallow(*command, expect=2).stderr
    assert not project.launches()


def test_a_file_that_the_agent_would_not_read_is_warned_of(project):
    with_tasks(project)
    project.configure(agent={"name": "claude", "command": None})

    def is_unread(name):
        warnings = project.json(*with_rule(project, name=name), "--estimate")["warnings"]
        return any(f"is not sent {name}" in warning for warning in warnings)

    assert not any(map(is_unread, ("AGENTS.md", "CLAUDE.md", ".claude/skills/a/SKILL.md")))
    assert all(map(is_unread, ("GEMINI.md", ".agents/skills/a/SKILL.md")))
    project.write("CLAUDE.md", "Work well.\n")
    assert is_unread("AGENTS.md")
    project.write("CLAUDE.md", "@AGENTS.md\n")
    assert not is_unread("AGENTS.md")
