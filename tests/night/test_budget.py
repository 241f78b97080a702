"""With 4 training and 16 validation tasks the steps take 20, 17 and 21 calls."""

import json
import threading
import time

import pytest

from tallow.models.contract import ModelError
from tallow.models.handoff import Handoff
from tallow.store import nights, runs, sessions
from tallow.store.database import Store
from tallow.store.runs import State
from tests.support.night_world import RULES
from tests.support.nights import CALL, FlatRateModel, SampleNight, world_tasks
from tests.support.stored import PROJECT_ID

FIRST_REPLAY, SKILL_EDIT, MEMORY_EDIT = 20 * CALL, 17 * CALL, 21 * CALL
WHOLE = FIRST_REPLAY + SKILL_EDIT + MEMORY_EDIT
BOTH_RULES = {"tallow-learned": [RULES["a"]], "CLAUDE.md": [RULES["b"]]}


@pytest.fixture
def night(tmp_path):
    return lambda tasks=None, **options: SampleNight(
        tmp_path, tasks or world_tasks(4, 16), **options
    )


def test_earlier_nights_never_count(night):
    night().go()
    assert night().go(max_tokens_per_night=WHOLE)["budget_skipped"] == []


def test_a_billed_try_that_failed_is_counted_once(night):
    model = FlatRateModel()

    def bill_and_fail(number, prompt):
        if number == 3 and not failed:
            failed.append(FlatRateModel().complete("", prompt).requests)
            raise ModelError("broke", retryable=True, retry_after_seconds=0, requests=failed[0])

    failed, model.before_reply = [], bill_and_fail
    report = night(model=model).go()
    assert (report["tokens_used"], report["candidate_score"]) == (WHOLE + CALL, 1)


def test_spend_equal_to_the_cap_is_reached(night):
    sample = night()
    report = sample.go(max_tokens_per_night=FIRST_REPLAY)
    assert sample.model.purposes("reflect") == []
    assert sample.staged() == {}
    assert report["budget_skipped"] == ["skill edits", "memory edits"]


def test_a_step_that_has_started_finishes_and_its_edit_is_staged(night):
    sample = night()
    report = sample.go(max_tokens_per_night=FIRST_REPLAY + 1)
    assert report["tokens_used"] == FIRST_REPLAY + SKILL_EDIT
    assert report["budget_skipped"] == ["memory edits"]
    assert len(report["gate_trials"][0]["task_deltas"]) == 16
    assert sample.staged() == {"tallow-learned": [RULES["a"]]}
    assert [past.gate_action for past in nights.history(sample.store, PROJECT_ID)] == [
        "accept_new_best"
    ]


def test_without_the_final_validation_the_trial_decides_and_the_report_says_so(night):
    sample = night(world_tasks(4, 4))
    report = sample.go(max_tokens_per_night=8 * CALL + 1)
    assert (report["accepted"], report["confirmed"], report["candidate_score"]) == (
        True,
        False,
        0.5,
    )
    assert report["budget_skipped"] == ["memory edits"]
    assert "not confirmed again" in sample.page()
    assert sample.staged() == {"tallow-learned": [RULES["a"]]}


def test_the_reports_and_the_evidence_say_what_was_skipped(night):
    sample = night(world_tasks(4, 16, 2))
    report = sample.go(max_tokens_per_night=2_001)
    note = "max_tokens_per_night reached (3700 of 2001 weighted tokens); skipped: "
    note += "memory edits, held-out test"
    assert report["notes"] == [note]
    assert sample.page().count(note) == 1
    assert [e["step"] for e in sample.evidence("budget", "skip")] == report["budget_skipped"]
    assert sample.evidence("cycle", "start")[0]["config"]["max_tokens_per_night"] == 2_001
    [end] = sample.evidence("cycle", "end")
    assert (end["max_tokens_per_night"], end["budget_skipped"]) == (2_001, report["budget_skipped"])


def test_a_step_with_no_work_is_not_listed_as_skipped(night):
    report = night(model=FlatRateModel(chance=(1, 1))).go(max_tokens_per_night=1)
    assert (report["budget_skipped"], report["notes"]) == ([], [])


def test_fan_out_groups_are_cut_short_or_never_started(night, tmp_path):
    tasks = []
    for name in ("alpha", "beta"):
        (tmp_path / f".claude/skills/{name}").mkdir(parents=True)
        (tmp_path / f".claude/skills/{name}/SKILL.md").write_text(f"# {name}\n")
        tasks += world_tasks(2, 2, prefix=name, skill_hint=name)
    sample = night(
        tasks, multi_skill_fanout=True, evolve_skill=True, evolve_memory=False, gate_mode="off"
    )
    report = sample.go(max_tokens_per_night=(8 + 5) * CALL + 1)
    alpha, beta = report["skill_groups"]
    assert (alpha["status"], alpha["baseline_score"]) == ("consolidated", 0)
    assert alpha["reason"].endswith("skipped: skill edits")
    assert (beta["status"], beta["reason"]) == ("skipped", "token budget for the night was reached")
    assert report["budget_skipped"] == ["skill group alpha", "skill group beta"]
    assert not any("# beta" in prompt.text for prompt in sample.model.prompts)


def test_a_night_spent_before_its_first_replay_has_no_scores(night):
    sample = night(limits={"night_budget_mode": "strict"})
    report = sample.go(max_tokens_per_night=1)
    assert (report["gate_action"], report["baseline_score"]) == ("budget_exhausted", None)
    assert (sample.staged(), sample.model.prompts) == ({}, [])
    assert nights.history(sample.store, PROJECT_ID)[0].candidate_score is None
    assert "0.000" not in sample.page()


def test_a_stopped_night_keeps_its_tasks_and_resumes_without_paying_again(night):
    sample = night()
    sample.go(max_tokens_per_night=FIRST_REPLAY + 1)
    assert len(nights.archived(sample.store, PROJECT_ID)) == 20
    report = sample.go(max_tokens_per_night=10 * WHOLE)
    assert (report["tokens_used"], report["budget_skipped"]) == (WHOLE, [])
    assert sample.staged() == BOTH_RULES
    assert len(nights.history(sample.store, PROJECT_ID)) == 1


def test_a_dry_run_stops_the_same_way_and_leaves_only_its_spend(night):
    sample = night(dry_run=True)
    report = sample.go(max_tokens_per_night=FIRST_REPLAY + 1)
    assert (report["budget_skipped"], report["accepted"]) == (["memory edits"], True)
    assert sample.staged() == {}
    assert (
        nights.history(sample.store, PROJECT_ID) == nights.archived(sample.store, PROJECT_ID) == []
    )
    spent = sessions.total_usage(sessions.of_run(sample.store, sample.run.id))
    assert spent.raw == FIRST_REPLAY + SKILL_EDIT


def test_a_handoff_round_pauses_whatever_the_budget_until_it_is_answered(night):
    sample = night(world_tasks(1, 1))
    sample.model = Handoff(sample.folder)
    for unanswered in (2, 1):
        assert sample.go(max_tokens_per_night=1).state is State.PAUSED
        assert nights.history(sample.store, PROJECT_ID) == []
        pending = json.loads((sample.folder / "pending.json").read_text())["pending"]
        assert len(pending) == unanswered
        (sample.folder / f"answers/{pending[0]['id']}.md").write_text("Done.")
    report = sample.go()
    assert report["estimated"]
    assert report["budget_skipped"] == ["skill edits", "memory edits"]
    assert not (sample.folder / "PROMPTS.md").exists()


def test_a_cap_that_is_never_reached_changes_nothing(night):
    free, capped = (night(model=FlatRateModel(chance=(0.5, 0.95))) for _ in range(2))
    report = free.go()
    again = capped.go(max_tokens_per_night=report["tokens_used"] + 1)
    assert sorted(free.model.keys) == sorted(capped.model.keys)
    assert (report["gate_action"], report["edits"]) == (again["gate_action"], again["edits"])


def test_the_editor_hears_once_at_the_call_that_reaches_the_cap(night):
    sample = night()
    sample.go(max_tokens_per_night=5 * CALL)
    sample.go(max_tokens_per_night=FIRST_REPLAY + 1)
    assert [event.fields["weighted"] for event in sample.events("night-budget-reached")] == [
        5 * CALL
    ]
    assert (sample.folder / "ATTENTION").read_text().count("night token budget reached") == 1


@pytest.mark.parametrize("cap", [1, 2_100, 3_500, 4_400, 5_000, 5_900])
def test_strict_mode_never_goes_over_and_a_cut_comparison_decides_nothing(night, cap):
    report = night(limits={"night_budget_mode": "strict"}).go(max_tokens_per_night=cap)
    assert report["tokens_used"] <= cap
    assert all(len(trial["task_deltas"]) == 16 for trial in report["gate_trials"])


@pytest.mark.parametrize("room", [1_000, 3_000, 4_500, 7_000])
def test_strict_mode_starts_no_step_without_room_for_its_last_reservation(night, room):
    sample = night(limits={"night_budget_mode": "strict"})
    sample.model.max_output_tokens = 50_000 - room
    assert sample.go(max_tokens_per_night=50_000)["tokens_used"] <= room
    assert {step.outcome for step in sessions.of_run(sample.store, sample.run.id)} <= {"completed"}


def test_strict_mode_cuts_a_step_that_costs_more_than_its_estimate(night, monkeypatch):
    monkeypatch.setattr("tests.support.nights.CALL", 450)
    sample = night(limits={"night_budget_mode": "strict"})
    sample.model.max_output_tokens = 2_000
    report = sample.go(max_tokens_per_night=10_000)
    assert 0 < report["tokens_used"] <= 10_000
    assert (report["gate_action"], report["baseline_score"]) == ("budget_exhausted", None)


def test_strict_mode_gives_a_step_up_once_its_first_replies_show_that_it_cannot_finish(
    night, monkeypatch
):
    monkeypatch.setattr("tests.support.nights.CALL", 2_000)
    sample = night(limits={"night_budget_mode": "strict"})
    sample.model.max_output_tokens, sample.model.counter = 2_000, "output"
    report = sample.go(max_tokens_per_night=30_000)
    assert (report["gate_action"], len(sample.model.prompts)) == ("budget_exhausted", 4)


def test_strict_mode_keeps_the_hold_of_a_call_that_may_have_been_billed(night):
    def time_out(number, prompt):
        raise ModelError("timed out", maybe_billed=True)

    sample = night(
        model=FlatRateModel(before_reply=time_out),
        concurrency=1,
        limits={"night_budget_mode": "strict"},
    )
    sample.model.max_output_tokens = 50_000
    sample.go(max_tokens_per_night=80_000)
    sample.model.before_reply = lambda number, prompt: None
    assert sample.go()["gate_action"] == "budget_exhausted"
    assert sample.model.prompts == []


@pytest.mark.parametrize("limit", ["max_tokens_per_run", "max_tokens_per_day"])
def test_a_hard_cap_pauses_a_night_in_mid_step(night, limit):
    sample = night(concurrency=1)
    halt = sample.go(**{limit: 3 * CALL})
    assert (halt.state, len(sample.model.prompts)) == (State.PAUSED, 3)
    assert limit in halt.reason
    assert sample.go(**{limit: 0})["tokens_used"] == WHOLE


def test_a_stopped_night_resumes_to_the_same_result_and_repeats_no_call(night):
    def stop_at_thirty(number, prompt):
        if number == 30:
            with Store() as store:
                runs.request_stop(store, sample.run.id)

    sample = night(model=FlatRateModel(before_reply=stop_at_thirty))
    assert sample.go().state is State.STOPPED
    assert sample.go()["tokens_used"] == WHOLE
    assert len(sample.model.keys) == len(set(sample.model.keys))
    assert sample.staged() == BOTH_RULES


def test_a_resume_with_another_model_is_still_at_most_one_step_over(night):
    sample = night()
    spent = sample.go(max_tokens_per_night=FIRST_REPLAY + 1)["tokens_used"]
    sample.model.label = "another"
    report = sample.go(max_tokens_per_night=spent + 1)
    assert report["tokens_used"] == spent + FIRST_REPLAY
    assert report["budget_skipped"] == ["skill edits", "memory edits"]


def test_calls_in_flight_when_one_fails_are_kept_and_counted(night, monkeypatch):
    class OneFails(FlatRateModel):
        def complete(self, call_key, prompt):
            if all_in_flight.wait(60) == 0:
                raise ModelError("400: too long")
            time.sleep(0.5)
            return super().complete(call_key, prompt)

    all_in_flight = threading.Barrier(8)
    monkeypatch.setattr("tallow.night.steps._STOP_WAIT_SECONDS", 0)
    sample = night(model=OneFails())
    assert sample.go().reason == "400: too long"
    assert sessions.total_usage(sessions.of_run(sample.store, sample.run.id)).raw == 7 * CALL


def test_a_night_cut_before_its_edits_does_not_say_that_nothing_failed(night):
    report = night().go(max_tokens_per_night=FIRST_REPLAY)
    assert report["no_edits_reason"] == "No step that proposes edits was run."


def test_strict_tries_that_time_out_fail_the_night_with_their_cause(night):
    def time_out(number, prompt):
        raise ModelError("timed out.", retryable=True, maybe_billed=True)

    model = FlatRateModel(before_reply=time_out)
    model.max_output_tokens = 50_000
    halt = night(model=model).go(night_budget_mode="strict", max_tokens_per_night=80_000)
    assert (halt.state, halt.reason[:10]) == (State.FAILED, "timed out.")


def failing_from(call):
    def fail(number, prompt):
        if number >= call:
            raise ModelError("refused")

    return FlatRateModel(before_reply=fail)


def test_a_resume_with_another_model_goes_over_by_one_step_at_most(night):
    sample = night(model=failing_from(40), concurrency=1)
    assert sample.go(max_tokens_per_night=45 * CALL).state is State.FAILED
    sample.model = FlatRateModel()
    sample.model.label = "another"
    assert sample.go()["tokens_used"] == 40 * CALL + FIRST_REPLAY


def test_a_resume_that_fails_keeps_the_report_of_a_staged_proposal(night):
    sample = night(model=failing_from(37))
    report = sample.go(max_tokens_per_night=FIRST_REPLAY + 1)
    assert sample.go(max_tokens_per_night=0).state is State.FAILED
    assert json.loads((sample.folder / "report.json").read_text()) == report
