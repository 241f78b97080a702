import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tallow.budget.caps import BudgetStatus
from tallow.budget.usage import Request, Usage
from tallow.config.limits import Limits
from tallow.meter.caps import STORY_CAP
from tallow.meter.record import record_usage
from tallow.store import journal, runs, sessions
from tallow.store.database import Store, StoreError
from tests.support.stored import add_run, add_session, settings_json

STORY, SESSION = "token-budget-exceeded", "session-budget-exceeded"


def check(limits, steps, expect):
    """A step is tokens spent, "session", "run", "restart", a story's place, or new limits."""
    store = Store()
    run_id = add_run(store, **limits)
    session_id, seen, last_event = add_session(store, run_id), [], 0
    for step in steps:
        if step == "restart":
            store.close()
            store = Store()
        elif step in ("session", "run") or isinstance(step, tuple):
            run_id = add_run(store, **limits) if step == "run" else run_id
            session_id = add_session(store, run_id, *(step if isinstance(step, tuple) else ()))
        elif isinstance(step, dict):
            limits |= step
            runs.set_settings(store, run_id, settings_json(**limits))
        else:
            usage = step if isinstance(step, Usage) else Usage(input=step)
            record_usage(store, session_id, [Request("test", uuid.uuid4().hex, usage)])
            events = journal.of_run(store, run_id, after_id=last_event)
            last_event = events[-1].id if events else last_event
            seen.append(" ".join(event.kind for event in events))
    store.close()
    assert seen == expect


def test_a_story_over_its_cap_warns_once_at_the_request_that_passes_it():
    check({"max_tokens_per_story": 1_000}, [600, 400, 1, 600], ["", "", STORY, ""])


def test_a_storys_spend_adds_up_over_sessions_and_runs():
    check({"max_tokens_per_story": 1_000}, [400, "session", 400, "run", 400], ["", "", STORY])


def test_a_story_is_known_by_its_backlog_and_its_key():
    steps = [600, ("T002", "tasks.md"), 600, ("T001", "other.md"), 600, ("T001", "tasks.md"), 600]
    check({"max_tokens_per_story": 1_000}, steps, ["", "", "", STORY])


def test_a_raw_total_over_the_cap_is_no_warning_while_the_weighted_total_is_under():
    check({"max_tokens_per_story": 1_000}, [Usage(input=100, cache_read=9_000), 1], ["", STORY])


def test_the_latch_outlives_sessions_runs_and_processes():
    steps = [2_000, "session", 1, "restart", 1, "run", 1]
    check({"max_tokens_per_story": 1_000}, steps, [STORY, "", "", ""])


def test_raising_the_cap_above_the_spend_rearms_the_latch():
    steps = [2_000, {"max_tokens_per_story": 3_000}, 1_500]
    check({"max_tokens_per_story": 1_000}, steps, [STORY, STORY])


def test_raising_the_cap_short_of_the_spend_does_not_rearm_the_latch():
    steps = [2_000, {"max_tokens_per_story": 1_500}, 1]
    check({"max_tokens_per_story": 1_000}, steps, [STORY, ""])


def test_lowering_the_weight_does_not_rearm_the_latch():
    steps = [Usage(cache_read=20_000), {"cache_read_weight": 0}, 1, 2_000]
    check({"max_tokens_per_story": 1_000}, steps, [STORY, "", ""])


def test_caps_use_the_weight_in_force_now():
    steps = [Usage(cache_read=5_000), {"cache_read_weight": 1}, 1]
    check({"max_tokens_per_story": 1_000}, steps, ["", STORY])


def test_a_cap_of_zero_never_warns():
    check({"max_tokens_per_story": 0, "max_tokens_per_session": 0}, [10**12], [""])


def test_each_session_warns_once():
    steps = [600, 600, 600, "session", 600, 600]
    check({"max_tokens_per_session": 1_000}, steps, ["", SESSION, "", "", SESSION])


def test_neither_cap_hides_the_other():
    limits = {"max_tokens_per_story": 1_000, "max_tokens_per_session": 1_000}
    check(limits, [2_000], [f"{STORY} {SESSION}"])


def test_a_session_with_its_cap_off_is_still_metered():
    limits = {
        "max_tokens_per_story": 3_000,
        "max_tokens_per_session": 1,
        "session_budget_mode": "off",
    }
    check(limits, [2_000, 2_000], ["", STORY])


def test_the_warning_gives_its_figures_in_the_journal_and_the_attention_file():
    with Store() as store:
        run_id = add_run(store, max_tokens_per_story=1_000)
        spent = Request("test", "1", Usage(input=1_100, cache_read=5_000))
        record_usage(store, add_session(store, run_id), [spent])
        [event] = journal.of_run(store, run_id)
        [line] = (runs.folder(store, run_id) / "ATTENTION").read_text().splitlines()
    figures = {"story": "T001", "weighted": 1_600, "total": 6_100, "budget": 1_000}
    assert event.fields.items() >= figures.items()
    assert event.title == "story token budget exceeded: T001"
    assert "1,600 of 1,000 weighted tokens (6,100 raw); advisory: story continues" in event.message
    assert line.endswith(event.text)


def test_usage_is_not_stored_without_the_warning_that_it_earned():
    with Store() as store:
        session_id = add_session(store, add_run(store, max_tokens_per_story=1))
        store.change(
            "CREATE TRIGGER full BEFORE INSERT ON journal BEGIN SELECT RAISE(FAIL, 'x'); END"
        )
        with pytest.raises(StoreError):
            record_usage(store, session_id, [Request("test", "1", Usage(input=5))])
        assert sessions.get(store, session_id).usage == Usage()
        assert store.rows("SELECT * FROM latches") == []


counts = st.integers(0, 10**9)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.tuples(counts, counts, counts, counts))))
def test_seeing_a_request_again_keeps_each_counters_maximum(sightings):
    source, highest = uuid.uuid4().hex, {}
    with Store() as store:
        session_id = add_session(store, add_run(store), key=source)
        for request_id, seen in sightings * 2:
            record_usage(store, session_id, [Request(source, request_id, Usage(*seen))])
            highest[request_id] = list(map(max, highest.get(request_id, seen), seen))
        stored = sessions.get(store, session_id).usage
    assert stored == sum((Usage(*row) for row in highest.values()), Usage())


def test_the_story_caps_setting_and_warning_say_advisory_and_name_a_cap_that_stops():
    warning = STORY_CAP.warning(BudgetStatus(Usage(2), 0.1, 1, False), Limits())
    for text in (warning, Limits.model_fields["max_tokens_per_story"].description):
        assert "advisory" in text.lower()
        assert "max_tokens_per_run" in text
