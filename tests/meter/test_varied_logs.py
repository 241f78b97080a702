"""Logs as people's agents write them, each with the tokens and dollars that it must come to."""

import hashlib
import json
import sys
from pathlib import Path

import pytest

from tallow.agents.conversations import Scope, find_conversations
from tallow.budget.usage import Usage
from tallow.views.usage import usage_report
from tests.support.logs import append, lines
from tests.support.own_logs import claude_log
from tests.support.varied_logs import (
    AT,
    CHILD,
    LATER_TURN,
    OPUS,
    PARENT,
    SONNET,
    TURN,
    count,
    header,
    line,
    record,
    rollout,
    step,
    turn,
)

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def check(usage, usd=None):
    """Check two reports, since the second comes from what the first one stored."""
    for _ in range(2):
        report = usage_report(Path.home(), "project", everywhere=True)
        assert report.total.budget.usage == usage
        assert not report.skipped_lines | report.unreadable_logs
        if usd is not None:
            assert report.total.dollars.usd == pytest.approx(usd, abs=1e-6)
            assert not report.total.dollars.unpriced
    return report


def counters(input, output, read=0, write=0):
    cache = {"cache_read_input_tokens": read, "cache_creation_input_tokens": write}
    return {"input_tokens": input, "output_tokens": output, **cache}


def reply(usage, model=SONNET, **ids):
    message = {"id": "msg", "model": model, "usage": usage}
    return {"type": "assistant", "cwd": "/p", "timestamp": AT, "message": message, **ids}


def cost_state(model, usd, *, is_guess):
    total = {"inputTokens": 1000, "outputTokens": 100, "costUSD": usd}
    return {"type": "cost-state", "modelUsage": {model: total}, "hasUnknownModelCost": is_guess}


def test_advisors_and_compactions_count_once_at_their_own_prices():
    steps = [
        {"type": "message", **counters(400, 40)},
        {"type": "advisor_message", "model": OPUS, **counters(50_000, 2000)},
        {"type": "advisor_message", "model": OPUS, **counters(50_000, 2000)},
        {"type": "compaction", **counters(9000, 900)},
        {"type": "message", **counters(600, 60)},
    ]
    last = reply(counters(1000, 100) | {"iterations": steps}, requestId="r")
    append(claude_log("/p"), reply(counters(1000, 1), requestId="r"), last, last)
    check(Usage(110_000, 5000), 0.6 + 0.045)


@pytest.mark.parametrize("told_by", ["requestRef", "requestId", "counters"])
def test_replies_that_share_an_id_count_once_each_though_a_fork_copies_them(told_by):
    inputs = (100, 200) if told_by == "counters" else (150, 150)
    records = [
        reply(counters(tokens, output), **{told_by: f"reply {n}"})
        for n, tokens in enumerate(inputs)
        for output in (1, 10)
    ]
    append(claude_log("/p"), *records)
    append(claude_log("/p", "fork"), *records, reply(counters(7, 3), **{told_by: "the fork's"}))
    check(Usage(307, 23))


@pytest.mark.parametrize(
    ("model", "more", "usd"),
    [
        (OPUS, {"speed": "standard", "inference_geo": "global"}, 0.02),
        (OPUS, {"speed": "fast"}, 0.04),
        (OPUS, {"inference_geo": "us"}, 0.022),
        (OPUS, {"cache_creation": {"ephemeral_1h_input_tokens": 2000}}, 0.0275),
        (OPUS, {"server_tool_use": {"web_search_requests": 2}}, 0.04),
        ("claude-opus-5-6", {}, 0.016),
        ("claude-haiku-4-5@20251001", {}, 0.004),
        ("global.anthropic.claude-sonnet-4-5-20250929-v1:0", {}, 0.012),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", {}, 0.0132),
    ],
)
def test_a_reply_of_claudes_is_priced_by_all_that_it_says(model, more, usd):
    append(claude_log("/p"), reply(counters(1000, 100, write=2000) | more, model))
    check(Usage(1000, 100, 0, 2000), usd)


@pytest.mark.parametrize(("is_guess", "usd"), [(False, pytest.approx(0.25)), (True, None)])
def test_claudes_own_cost_prices_a_new_model_unless_it_is_a_guess(is_guess, usd):
    said = cost_state("brand-new", 0.25, is_guess=is_guess)
    append(claude_log("/p"), reply(counters(1000, 100), "brand-new"), said)
    total = check(Usage(1000, 100)).total
    assert (total.dollars.usd, total.requests) == (usd, 1)


def tier(name):
    return line("event_msg", type="thread_settings_applied", thread_settings={"service_tier": name})


def check_codex(requests, usd=None):
    each = 600 * requests, 100 * requests, 400 * requests
    return check(Usage(*each), 0.0062 * requests if usd is None else usd)


NO_INFO = line("event_msg", type="token_count", info=None)
SPAWNED = {"source": {"subagent": {"thread_spawn": {"parent_thread_id": PARENT}}}}


@pytest.mark.parametrize("a_line_at_a_time", [False, True])
@pytest.mark.parametrize(
    ("records", "requests", "usd"),
    [
        ([NO_INFO, count(1), count(1), count(2), turn(LATER_TURN), count(2)], 2, None),
        ([count(1), turn(LATER_TURN), record(2), count(2), record(3)], 3, None),
        ([record(1), turn(LATER_TURN), count(1), count(2)], 2, None),
        (
            [tier("priority"), record(1), turn(LATER_TURN), record(2), tier(None), record(3)],
            3,
            0.0372,
        ),
    ],
    ids=["older", "upgraded", "downgraded", "priority"],
)
def test_each_request_of_a_thread_counts_once(records, requests, usd, a_line_at_a_time):
    for each in (header(), turn(), *records):
        append(rollout(), each)
        if a_line_at_a_time:
            usage_report(Path.home(), "day", everywhere=True)
    check_codex(requests, usd)


@pytest.mark.parametrize(
    ("turns", "copied_header"),
    [((TURN, LATER_TURN), True), ((TURN, LATER_TURN), False), ((None, None), True)],
)
def test_a_subagents_copy_of_its_parents_history_is_not_new_spend(turns, copied_header):
    history = [turn(turns[0]), count(1), count(2)]
    headers = [header(CHILD, **SPAWNED), *[header()] * copied_header]
    append(rollout(), header(), *history)
    append(rollout(CHILD), *headers, *history, turn(turns[1]), count(3))
    check_codex(3)


def test_a_fork_does_not_count_the_events_of_its_parents_records():
    append(rollout(), header(version="0.177.3"), turn(), record(1), count(1))
    fork = header(CHILD, "0.177.3", forked_from_id=PARENT)
    append(rollout(CHILD), fork, turn(LATER_TURN), count(1), record(2), count(2))
    check_codex(2)


def test_equal_counters_in_unrelated_threads_are_both_real():
    for thread in (PARENT, CHILD):
        append(rollout(thread), header(thread), turn(None), count(1))
    check_codex(2)


def test_a_compressed_rollout_counts_once_beside_its_resumed_twin_and_is_harvested():
    asked = line("event_msg", type="user_message", message="Tidy it.")
    history = header(), turn(), asked, count(1)
    rollout().parent.mkdir(parents=True)
    rollout(ending=".zst").write_bytes(zstd.compress(lines(*history)))
    check_codex(1)
    assert harvested() == ["Tidy it."]
    append(rollout(), *history, count(2))
    check_codex(2)
    assert harvested() == ["Tidy it."]


def test_a_broken_compressed_rollout_is_named():
    append(rollout(ending=".zst"), header())
    report = usage_report(Path.home(), "day", everywhere=True)
    assert list(report.unreadable_logs) == [str(rollout(ending=".zst"))]


def test_a_long_prompt_costs_more_by_itself_and_a_local_model_nothing():
    long = line("token_usage_record", response_id="long", usage={"input_tokens": 300_000})
    append(rollout(), header(), turn(), record(1), long)
    append(rollout(CHILD), header(CHILD, provider="ollama"), turn(LATER_TURN), count(1))
    check(Usage(301_200, 200, 800), 3.0062)


def harvested():
    found, _ = find_conversations({}, Scope(0, (Path("/p"),), Path("/runs")))
    return [turn.request for conversation in found for turn in conversation.turns]


def test_geminis_whole_chats_count_once_beside_their_resumed_twins():
    def said(name):
        tokens = {"input": 100, "output": 10, "cached": 40, "thoughts": 5}
        return {"id": name, "type": "gemini", "timestamp": AT, "tokens": tokens}

    def write(path, *messages):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"sessionId": path.stem, "messages": messages}, indent=2))

    named, hashed = (
        Path.home() / ".gemini/tmp" / name for name in ("p", hashlib.sha256(b"/p").hexdigest())
    )
    asked = {"id": "asked", "type": "user", "timestamp": AT, "content": "Rename it."}
    write(hashed / "chats/session-old.json", asked, said("a"), said("b") | {"tokens": None})
    write(named / "chats/session-resumed.json", said("c"))
    write(named / "checkpoint.json", said("no chat"))
    append(named / "chats/session-resumed.jsonl", {"sessionId": "resumed"}, said("c"), said("d"))
    (named / ".project_root").write_text("/p")
    assert [row.labels for row in check(Usage(180, 45, 120)).rows] == [("/p",)]
    assert harvested() == ["Rename it."]


def test_opencodes_channels_and_versions_count_each_step_once():
    step("in both channels")
    step("in both channels", file="opencode-stable.db")
    step("migrated", file="opencode-stable.db")
    step("migrated", 2, file="opencode-stable.db")
    step("only new tables", 2, file="opencode-next.db")
    step("under way", 2, tokens=None)
    check(Usage(3000, 300), 0.0135)
    step("under way", 2)
    check(Usage(4000, 400), 0.018)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("facts", "usd"),
    [
        ({"model": "openai/gpt-5.6-luna", "at": "2026-07-20T09:00:00Z"}, 0.0016),
        ({"model": "openai/gpt-5.6-luna", "at": "2026-08-10T09:00:00Z"}, 0.00032),
        ({"model": "ollama/deepseek-r1:14b", "cost": 0}, 0),
        ({"model": "acme/brand-new", "cost": 0.5}, 0.5),
    ],
)
def test_a_step_of_opencodes_is_priced_by_its_day_provider_or_own_cost(version, facts, usd):
    step("a", version, **facts)
    check(Usage(1000, 100), usd)


def test_pi_says_its_provider_its_hour_long_writes_and_its_own_cost():
    def said(at, provider, model, **usage):
        message = {"timestamp": at, "provider": provider, "model": model, "usage": usage}
        return {"type": "message", "message": message}

    append(
        Path.home() / ".pi/agent/sessions/s.jsonl",
        said(1.79e12, "anthropic", SONNET, cacheWrite=1000, cacheWrite1h=1000),
        said(1.79e12 + 1, "ollama", "mistral-nemo", input=100, cost={"total": 0}),
        said(1.79e12 + 2, "acme", "brand-new", input=10, cost={"total": 0.5}),
    )
    check(Usage(110, 0, 0, 1000), 0.506)


def test_copilot_says_its_provider():
    usage = {"model": "mistral-nemo", "modelProvider": "ollama", "inputTokens": 100}
    record = {"type": "session.usage_record", "id": "a", "data": {"usage": usage}}
    append(Path.home() / ".copilot/session-state/s/events.jsonl", record)
    check(Usage(100), 0)
