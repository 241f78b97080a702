"""Nights in real workers, on the openai backend. The world's bill is the oracle."""

import json
import threading
from pathlib import Path

import pytest

from tests.support.night_world import RULES, NightWorld
from tests.support.project import wait_for
from tests.support.world_project import NIGHT, SKILL, billed_usage, learned_both, use_world


@pytest.fixture
def world():
    with NightWorld() as world:
        yield world


@pytest.fixture
def hold(world):
    """hold(n) keeps every request after the nth waiting, until the event that it returns is set."""
    released = threading.Event()

    def after(count):
        world.status = lambda number: 200 if number <= count or released.wait(300) else 500
        return released

    yield after
    released.set()


def test_both_rules_are_learned_for_what_the_bill_says_then_adopted_and_undone(project, world):
    use_world(project, world, test=4)
    memory = project.read("CLAUDE.md")
    estimate = project.json(*NIGHT, "--estimate")["steps"]
    assert world.requests == 0

    report = project.json(*NIGHT)
    assert learned_both(report)
    assert (report["baseline_score"], report["candidate_score"]) == (0, 1)
    assert (report["held_out_test"]["hard"], report["confirmed"]) == (1, True)
    assert report["usage"] == billed_usage(world.bill)
    written = json.loads(Path(report["run_dir"], "report.json").read_text())
    assert written.items() <= report.items()
    assert project.json("report") == report | {"kind": "night", "stories": []}
    markdown = Path(report["run_dir"], "report.md").read_text()
    assert project.tallow("report", "--markdown").stdout.split() == markdown.split()
    assert (report["state"], project.read("CLAUDE.md")) == ("finished", memory)
    likely = {step["step"]: step["uncached"]["usage"]["raw"] for step in estimate}
    for step in report["steps"]:
        assert 0.8 <= likely[step["step"]] / step["raw"] <= 1.5

    project.env = None
    summary = project.tallow("status").stdout
    assert all(words in summary for words in (*RULES.values(), "report.md", "tallow adopt"))
    assert f"+- {RULES['b']}" in project.tallow("adopt", "--dry-run").stdout
    assert "It has: " in project.tallow("adopt", "--skill", "nope", expect=2).stderr
    assert project.read("CLAUDE.md") == memory
    project.tallow("adopt", "--skill", "CLAUDE.md")
    assert (RULES["b"] in project.read("CLAUDE.md"), (project.root / SKILL).exists()) == (
        True,
        False,
    )
    project.tallow("undo")
    assert project.read("CLAUDE.md") == memory
    assert len(project.json("adopt", report["run"])["files"]) == 2
    assert RULES["a"] in project.read(SKILL)
    assert "tallow adopt" not in project.tallow("status").stdout
    assert len(project.json("undo")["files"]) == 2
    assert project.json("adopt", "--discard")["action"] == "discarded"
    assert "No proposal" in project.tallow("adopt", expect=2).stderr
    assert project.read("CLAUDE.md") == memory


def test_a_night_killed_after_60_calls_repeats_only_those_in_flight(project, world, hold):
    use_world(project, world, test=4, concurrency=8)
    whole, calls = project.json(*NIGHT), len(world.bill)
    world.bill.clear()
    before = world.requests
    released = hold(before + 60)
    project.tallow(*NIGHT, "--detach")
    wait_for(lambda: len(world.bill) == 60 and world.requests > before + 60)
    project.kill_worker()
    released.set()

    resumed = project.json("resume")
    for member in ("edits", "gate_trials", "gate_action", "held_out_test", "confirmation"):
        assert resumed[member] == whole[member]
    assert calls < world.requests - before <= calls + 8


def test_a_401_fails_the_night_and_its_report_is_not_shown_for_a_later_ending(project, world, hold):
    use_world(project, world)
    world.status = lambda _: 401
    failed = project.json(*NIGHT, expect=1)
    assert (failed["state"], failed["gate_action"], world.requests) == ("failed", "failed", 1)
    assert "401: scripted 401" in failed["reason"]

    project.env = None
    hold(0)
    for document in (project.json("resume", "--detach"), project.json("stop")):
        assert (document["run"], document["run_dir"]) == (failed["run"], failed["run_dir"])
        assert (document["gate_action"], document["usage"]["raw"]) == (None, 0)
    assert document["state"] == "stopped"


def test_a_429_or_500_now_and_then_changes_no_score(project, world):
    use_world(project, world)
    world.status = lambda number: {3: 429, 10: 500}.get(number % 14, 200)
    report = project.json(*NIGHT)
    assert (report["baseline_score"], report["candidate_score"]) == (0, 1)
    assert [trial["candidate_score"] for trial in report["gate_trials"]] == [0.5, 1, 1]
    assert report["usage"] == billed_usage(world.bill)
    assert world.requests > len(world.bill)


def test_a_live_night_bars_another_but_not_a_story_run(project, world, hold):
    use_world(project, world, train=2, val=2)
    project.commit({name: project.read(name) for name in ("CLAUDE.md", "tasks.json")})
    released = hold(0)
    live = project.json(*NIGHT, "--detach")
    assert live["state"] == "running"
    assert live["run"] in project.tallow(*NIGHT, expect=2).stderr
    assert project.json("run")["stories"][0]["phase"] == "done"

    project.env = None
    caps = project.json("budget", "max_tokens_per_night", "900000")["caps"]
    assert (live["run"], 900_000) in [(cap["of"], cap["budget"]) for cap in caps]
    assert project.json("status")["budget"] == 900_000
    released.set()
    wait_for(lambda: project.json("status", live["run"])["state"] == "finished")


def test_a_bad_tasks_file_is_refused_before_any_call(project, world):
    use_world(project, world)
    project.write("tasks.json", project.read("tasks.json").replace('"t7"', '"t6"'))
    assert "t6" in project.json(*NIGHT, expect=2)["error"]
    assert (world.requests, project.json("runs")["runs"]) == (0, [])


def test_a_handoff_pauses_until_every_prompt_is_answered(project, world):
    use_world(project, world, train=2, val=8, evolve_memory=False)
    project.configure(night={"model": {"backend": "handoff"}, "optimizer": None})
    document, rounds = project.json(*NIGHT, expect=3), 0
    project.env = None
    while document["state"] == "paused":
        folder, rounds = Path(document["run_dir"]), rounds + 1
        assert document["prompts"] == str(folder / "PROMPTS.md")
        assert rounds <= 3
        for asked in json.loads((folder / "pending.json").read_text())["pending"]:
            role = "optimizer" if '"edits"' in asked["prompt"] else "target"
            (folder / "answers").mkdir(exist_ok=True)
            (folder / "answers" / f"{asked['id']}.md").write_text(
                world.reply(role, asked["prompt"])
            )
        document = project.json("resume", expect=None)
    assert [edit["content"] for edit in document["edits"]] == [RULES["a"]]
    assert (rounds, document["estimated"], document["prompts"]) == (3, True, None)


def test_auto_adopt_waits_for_a_confirmation_that_a_higher_cap_buys(project, world):
    use_world(project, world, train=2, val=4, auto_adopt=True, concurrency=1)
    project.configure(limits={"max_tokens_per_night": 1})
    project.env = None
    printed = project.tallow(*NIGHT).stdout
    assert printed.index("unlikely to buy one proposal") < printed.index("step: consolidation")
    assert "skipped: skill edits" in printed
    assert "tallow resume --budget" in printed

    cap = billed_usage(world.bill)["weighted"] + 1
    cut = project.json("resume", "--budget", str(cap))
    assert (cut["accepted"], cut["confirmed"]) == (True, False)
    assert (cut["budget_skipped"], (project.root / SKILL).exists()) == (["memory edits"], False)

    whole = project.json("resume", "--budget", "0")
    assert (whole["confirmed"], whole["usage"]) == (True, billed_usage(world.bill))
    assert RULES["a"] in project.read(SKILL)
    assert RULES["b"] in project.read("CLAUDE.md")


def test_a_night_without_scores_says_so_in_words(project, world):
    use_world(project, world)
    project.configure(limits={"max_tokens_per_night": 100, "night_budget_mode": "strict"})
    project.env = None
    printed = project.tallow(*NIGHT, "--dry-run").stdout + project.tallow("runs").stdout
    assert ("not scored" in printed, "0.000" in printed, world.requests) == (True, False, 0)
    assert "before anything was scored" in printed.splitlines()[-1]


def test_an_estimate_needs_no_key(project, world):
    use_world(project, world)
    project.configure(night={"model": {"backend": "anthropic", "name": "claude-sonnet-4-6"}})
    project.env = None
    assert "ANTHROPIC_API_KEY" in project.tallow(*NIGHT, expect=2).stderr
    assert "memory edits" in project.tallow(*NIGHT, "--estimate").stdout


def test_an_estimate_with_nothing_to_mine_says_so(project):
    printed = project.tallow("night", "--estimate").stdout
    assert "would spend nothing" in printed
    assert "Fits" not in printed
