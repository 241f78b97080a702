"""A night on night_world.py through the real executable, beside SkillOpt-Sleep's figures there."""

import os
import statistics
import time

from tests.support.night_world import NightWorld
from tests.support.world_project import NIGHT, billed_usage, learned_both, use_world

SKILLOPT_RAW_TOKENS = 436_122
LATENCY_SECONDS = 0.2
CAP_SHARES = (0.1, 0.3, 0.5, 0.7, 0.9, 1, 1.1, 1.25, 1.5)


def billed_night(project, *, latency_s=LATENCY_SECONDS, **limits):
    project.env = os.environ
    with NightWorld(latency_s=latency_s) as world:
        use_world(project, world, concurrency=8)
        project.configure(limits=limits)
        started = time.monotonic()
        report = project.json(*NIGHT)
        return report, world.bill, time.monotonic() - started


def test_both_rules_are_learned_for_fewer_tokens_most_of_them_cached(project):
    report, bill, _ = billed_night(project)
    usage = billed_usage(bill)
    ratio = usage["raw"] / SKILLOPT_RAW_TOKENS
    cached = usage["cache_read"] / (usage["cache_read"] + usage["input"])
    print(f"\n{len(bill)} calls, {usage['raw']:,} raw tokens ({ratio:.2f} of SkillOpt-Sleep's)")
    print(f"{usage['weighted']:,} weighted; {cached:.1%} of prompt tokens cached")
    assert learned_both(report)
    assert ratio <= 0.65
    assert cached >= 0.9


def test_a_night_takes_few_times_one_calls_latency(project):
    nights = [billed_night(project) for _ in range(3)]
    ratios = [seconds / LATENCY_SECONDS for *_, seconds in nights]
    print(f"\nLoad average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    print(f"times one call's latency: {', '.join(f'{ratio:.1f}' for ratio in ratios)}")
    assert all(learned_both(report) for report, *_ in nights)
    assert statistics.median(ratios) <= 20


def test_a_bad_key_ends_the_night_within_five_seconds(project):
    project.env = os.environ
    with NightWorld(status=lambda _: 401) as world:
        use_world(project, world)
        started = time.monotonic()
        report = project.json(*NIGHT, expect=1)
        seconds = time.monotonic() - started
    print(f"\nA 401 ended the night in {seconds:.1f} s")
    assert "401" in report["reason"]
    assert seconds <= 5


def test_strict_mode_never_passes_its_cap(project):
    _, bill, _ = billed_night(project, latency_s=0.02, max_tokens_per_night=0)
    uncapped = billed_usage(bill)["weighted"]
    print(f"\nWith no cap: {uncapped:,} weighted tokens")
    for share in CAP_SHARES:
        cap = round(share * uncapped)
        limits = {"max_tokens_per_night": cap, "night_budget_mode": "strict"}
        report, bill, _ = billed_night(project, latency_s=0.02, **limits)
        spent = billed_usage(bill)["weighted"]
        print(f"{share:4} x: cap {cap:7,}, billed {spent:7,}, {len(report['edits'])} rules")
        assert spent <= cap
    assert learned_both(report)
