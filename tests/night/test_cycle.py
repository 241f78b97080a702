import json
from dataclasses import replace

import pytest

from tallow.models.contract import ModelError
from tallow.night.consolidation import FULL_SEARCH
from tallow.night.edits.gate import Comparison, Pair
from tallow.night.tasks.task import Check
from tallow.store import nights
from tallow.store.runs import State
from tests.support.night_world import RULES
from tests.support.nights import CALL, FlatRateModel, SampleNight, rubric_tasks, world_tasks
from tests.support.stored import PROJECT_ID


def answering(purpose, reply):
    return FlatRateModel(before_reply=lambda _, prompt: prompt.purpose == purpose and reply(prompt))


def edits(*contents):
    return json.dumps({"edits": [{"op": "add", "content": content} for content in contents]})


def test_both_rules_are_learned_and_nothing_live_changes(tmp_path):
    (tmp_path / "CLAUDE.md").write_text("# Notes\n")
    night = SampleNight(tmp_path, world_tasks(4, 16, 2))
    report = night.go()
    assert (report["baseline_score"], report["candidate_score"]) == (0, 1)
    assert report["held_out_test"] == {"n_test": 2, "hard": 1, "soft": 1}
    assert night.staged() == {"tallow-learned": [RULES["a"]], "CLAUDE.md": [RULES["b"]]}
    assert report["tokens_used"] == len(night.model.prompts) * CALL
    assert report["tokens_used"] == sum(step["weighted"] for step in report["steps"])
    assert [path.name for path in tmp_path.iterdir()] == ["CLAUDE.md"]
    assert (tmp_path / "CLAUDE.md").read_text() == "# Notes\n"


def test_a_trial_that_decides_needs_no_further_call(tmp_path):
    report = SampleNight(tmp_path, world_tasks(4, 16)).go()
    assert (report["confirmed"], report["confirmation"]["rounds"]) == (True, 0)


def test_a_small_trial_is_confirmed_on_fresh_samples_until_the_evidence_decides(tmp_path):
    night = SampleNight(tmp_path, world_tasks(4, 4))
    report = night.go()
    assert (report["confirmed"], report["confirmation"]["rounds"]) == (True, 2)
    assert report["steps"][-1]["raw"] == 2 * 4 * CALL


def test_an_edit_that_was_only_lucky_in_its_trial_is_not_staged(tmp_path):
    def lucky(number, prompt):
        return prompt.purpose == "attempt" and ("SHIPPED RESOLVED" if 9 <= number < 13 else "No.")

    night = SampleNight(tmp_path, model=FlatRateModel(before_reply=lucky))
    report = night.go()
    assert (report["gate_action"], report["confirmation"]["rounds"]) == ("undecided", 8)
    assert (report["accepted"], night.staged()) == (False, {})


@pytest.mark.parametrize(
    ("wins", "losses", "p_value", "verdict"),
    [
        (8, 0, 1 / 256, "accept"),
        (7, 0, 1 / 128, "undecided"),
        (0, 5, 1, "reject"),
        (0, 0, 1, "undecided"),
    ],
)
def test_the_gate_weighs_unequal_pairs(wins, losses, p_value, verdict):
    [task] = world_tasks(1, 0)
    comparison = Comparison(
        (Pair(task, 0, 1),) * wins + (Pair(task, 1, 0),) * losses + (Pair(task, 1, 1),)
    )
    assert (comparison.p_value, comparison.verdict) == (p_value, verdict)


@pytest.mark.parametrize(("gate_mode", "action"), [("on", "reject"), ("off", "greedy_applied")])
def test_a_useless_edit_stands_only_with_the_gate_off(tmp_path, gate_mode, action):
    model = answering("reflect", lambda _: edits("Be nice."))
    report = SampleNight(tmp_path, model=model, gate_mode=gate_mode).go()
    assert (report["gate_action"], report["confirmed"]) == (action, False)


@pytest.mark.parametrize(("no_regression", "accepted"), [(False, True), (True, False)])
def test_no_regression_blocks_an_edit_that_helps_most_tasks_and_hurts_one(
    tmp_path, no_regression, accepted
):
    tasks = world_tasks(4, 16)
    tasks[4] = replace(tasks[4], checks=(Check("not_contains", "SHIPPED"),))
    [trial, *_] = SampleNight(tmp_path, tasks, gate_no_regression=no_regression).go()["gate_trials"]
    assert (trial["accepted"], trial["blocked_by_regression"]) == (accepted, not accepted)


@pytest.mark.parametrize(("metric", "score"), [("hard", 0), ("soft", 0.5), ("mixed", 0.25)])
def test_the_metric_chooses_how_part_marks_count(tmp_path, metric, score):
    tasks = [replace(t, checks=(*t.checks, Check("min_chars", 1))) for t in world_tasks()]
    assert SampleNight(tmp_path, tasks, gate_metric=metric).go()["baseline_score"] == score


@pytest.mark.parametrize(
    "tasks",
    [
        world_tasks(1, 0),
        [*world_tasks(1, 0), replace(world_tasks(1, 0)[0], id="twin", split="val")],
    ],
)
def test_a_gain_on_a_task_that_also_taught_is_unverified(tmp_path, tasks):
    night = SampleNight(tmp_path, tasks)
    assert night.go()["gate_action"] == "reject_unverified"
    assert night.staged() == {}


def test_a_failed_call_is_never_scored_or_kept(tmp_path):
    def refuse_once(number, prompt):
        if number == 2 and not refused:
            refused.append(prompt)
            raise ModelError("401: bad key")

    refused = []
    night = SampleNight(tmp_path, model=FlatRateModel(before_reply=refuse_once))
    halt = night.go()
    assert (halt.state, halt.reason) == (State.FAILED, "401: bad key")
    assert "401: bad key" in night.page()
    assert nights.history(night.store, PROJECT_ID) == []
    assert night.go()["candidate_score"] == 1


def test_a_rubric_is_judged_by_the_optimizer_and_an_unreadable_verdict_is_no_zero(tmp_path):
    def judge(prompt):
        return '{"score": 0.9}' if "SHIPPED" in prompt.user else "Hmm."

    model = answering("judge", judge)
    model.chance = (1, 1)
    report = SampleNight(tmp_path, rubric_tasks(), model=model).go()
    assert report["baseline_score"] == pytest.approx(0.95)
    assert "unreadable for 4 answers" in report["notes"][0]


def test_training_stops_once_reflection_has_enough_failures(tmp_path):
    report = SampleNight(tmp_path, world_tasks(40, 4)).go(max_tokens_per_night=1)
    assert report["tokens_used"] == (4 + 8) * CALL


def test_one_call_warms_the_cache_before_the_others_start(tmp_path):
    (tmp_path / "CLAUDE.md").write_text("A note.\n" * 1_000)
    night = SampleNight(tmp_path)
    night.go()
    assert len({prompt.system[0] for prompt in night.model.prompts}) == 1
    assert night.model.prompts[0].system[0].count("A note.") == 1_000
    assert night.evidence("replay", "model_call")[0]["task_id"] == "t4"


def test_edits_are_bounded_in_number_and_size(tmp_path):
    model = answering("reflect", lambda _: edits(RULES["a"], "x" * 500, "A third."))
    report = SampleNight(tmp_path, model=model, edit_budget=2, max_learned_chars=200).go()
    assert [edit["content"] for edit in report["edits"]] == [RULES["a"]]
    assert "max_learned_chars" in report["rejected_edits"][-1]["reason"]


def test_rollouts_are_independent_samples_that_reflection_contrasts(tmp_path):
    night = SampleNight(
        tmp_path, model=FlatRateModel((0.5, 1)), dream_rollouts=4, preferences="Be brief."
    )
    night.go()
    rollouts = [e for e in night.evidence("replay", "result") if e["phase"] == "rollout"]
    assert len(rollouts) == 4 * 3
    assert "<better-answer>" in night.model.purposes("reflect")[0].user
    assert "Be brief." in night.model.purposes("reflect")[0].user


def test_recall_trains_on_the_nearest_earlier_tasks_but_never_on_tonights_validation(tmp_path):
    tonight = world_tasks(2, 2)
    near, far = world_tasks(2, 0, prefix="old")
    twin = replace(tonight[2], id="a-twin", split="train")
    SampleNight(
        tmp_path, [near, replace(far, intent="Zzz [fam:b]"), twin, *world_tasks(0, 1, prefix="v")]
    ).go()
    night = SampleNight(tmp_path, tonight, recall_k=1)
    night.go()
    trained = {e["task_id"] for e in night.evidence("replay", "result") if e["phase"] == "train"}
    assert trained == {"t0", "t1", "recall:old0"}


def test_a_later_rejected_night_does_not_hide_a_proposal(tmp_path):
    SampleNight(tmp_path).go()
    later = SampleNight(tmp_path, model=answering("reflect", lambda _: edits("Be nice.")))
    assert (later.go()["night"], len(later.staged())) == (2, 2)


def test_secrets_and_markup_stay_out_of_the_reports(tmp_path):
    secret = "sk-ant-api03-" + "Ab1" * 20
    model = answering("reflect", lambda _: edits(f"{RULES['a']} Use {secret} | <img src=x> [a](b)"))
    night = SampleNight(tmp_path, model=model)
    night.go()
    for name in ("report.md", "report.json", "diagnostics.json", "evidence.jsonl"):
        assert secret not in (night.folder / name).read_text()
    assert r"\| \<img src=x\> \[a\](b)" in night.page()


def with_check(pattern):
    first, *others = world_tasks()
    return [replace(first, checks=(Check("regex", pattern),)), *others]


def test_a_regex_that_looks_like_a_secret_does_not_break_later_nights(tmp_path):
    SampleNight(tmp_path, with_check("postgres://([^:]+):([^@]+)@")).go()
    assert SampleNight(tmp_path, world_tasks(prefix="later"), recall_k=2).go()["n_tasks"]


def test_a_slow_regex_is_left_out_and_named(tmp_path, monkeypatch):
    monkeypatch.setattr("tallow.night.tasks.judges.REGEX_TIMEOUT_SECONDS", 0.01)
    model = FlatRateModel(
        before_reply=lambda _, prompt: (
            "ticket t0 " in prompt.user and prompt.purpose == "attempt" and "a" * 60
        )
    )
    report = SampleNight(tmp_path, with_check("(a|aa)+b|(a|aa)+c"), model=model).go()
    assert "A regex took too long, so t0 was left out. Simplify it." in report["notes"]


def test_no_half_of_a_secret_is_quoted_to_the_optimizer(tmp_path):
    tasks = [
        replace(task, intent=f"{task.intent}{' pad' * 99} DB_PASSWORD=Tr0ub4dor3horse {'x' * gap}")
        for gap, task in zip(range(60, 180, 10), world_tasks(8, 4), strict=True)
    ]
    sample = SampleNight(tmp_path, tasks)
    sample.go()
    assert "3horse" not in (sample.folder / "evidence.jsonl").read_text()


def second_search(night):
    return [e for e in night.evidence("replay", "result") if e["phase"] == "train_post_skill"]


@pytest.mark.parametrize(("late_failures", "attempts"), [(False, 6), (True, 24)])
def test_the_search_after_a_skill_edit_is_short_unless_failures_are_rare(
    tmp_path, late_failures, attempts
):
    tasks = world_tasks(24, 16)
    if late_failures:
        tasks[:22] = [replace(tasks[0], id=f"a{n}", context=str(n)) for n in range(22)]
    night = SampleNight(tmp_path, tasks)
    night.go()
    assert len(second_search(night)) == attempts
    assert night.staged()["CLAUDE.md"] == [RULES["b"]]


def test_a_night_from_before_the_short_search_resumes_without_paying_again(tmp_path, monkeypatch):
    night = SampleNight(tmp_path, world_tasks(24, 16))
    with monkeypatch.context() as patch:
        patch.setattr("tallow.night.cycle.SHORT_SEARCH", FULL_SEARCH)
        assert night.go()["tokens_used"] == 74 * CALL
    (night.folder / "inputs/search.json").unlink()
    assert night.go()["tokens_used"] == 74 * CALL
