import pytest

from tallow.trials.gate import (
    Pair,
    Plan,
    Verdict,
    can_accept_a_saving,
    fewest_tasks_to_accept,
    judge,
    plan_for,
)

WIN, TIE, LOSS = Pair(False, True), Pair(True, True), Pair(True, False)


def test_three_bets_give_the_wealths_worked_out_by_hand():
    pairs = [Pair(False, True, 1.25, 1), Pair(True, True, 2, 1), Pair(True, False, 0.8, 1)]
    standing = judge(Plan(40, 1), [[pair] for pair in pairs])
    wealths = standing.success, standing.thrift, standing.guard
    assert wealths == pytest.approx((0.487, 1.523, 0.984), abs=5e-4)
    assert standing.verdict is Verdict.PENDING


@pytest.mark.parametrize(
    ("plan", "pair", "verdict", "tasks"),
    [
        (Plan(40, 1), WIN, "better", 7),
        (Plan(40, 1), Pair(True, True, 1, 0.7), "better", 20),
        (Plan(6, 2), WIN, "better", 6),
        (Plan(5, 6), WIN, "not_shown", 5),
        (Plan(40, 1), TIE, "not_shown", 26),
        (Plan(40, 1), LOSS, "not_shown", 2),
        (Plan(40, 1), Pair(True, False, 100, 1), "not_shown", 2),
        (Plan(40, 1), Pair(True, True, 0, 0), "not_shown", 26),
    ],
)
def test_the_same_result_on_every_task_decides_at(plan, pair, verdict, tasks):
    standing = judge(plan, [[pair] * plan.pairs] * plan.tasks)
    assert (standing.verdict, standing.tasks) == (verdict, tasks)


def test_a_task_waits_for_its_own_pairs_and_for_the_tasks_before_it():
    assert judge(Plan(10, 2), [[WIN, WIN], [WIN], *[[WIN, WIN]] * 8]).tasks == 1


def test_later_tasks_do_not_change_a_verdict():
    assert judge(Plan(40, 1), [[WIN]] * 7 + [[LOSS]] * 33).verdict is Verdict.BETTER


@pytest.mark.parametrize(
    ("tasks", "most_trials", "plan"),
    [(40, 160, (40, 2)), (40, 40, (20, 1)), (20, 160, (20, 4)), (8, 160, (8, 6)), (0, 160, (0, 0))],
)
def test_a_plan_keeps_under_its_cap(tasks, most_trials, plan):
    assert plan_for(tasks, most_trials) == plan


def test_a_plan_knows_what_it_cannot_show():
    assert [fewest_tasks_to_accept(Plan(6, pairs)) for pairs in (1, 2)] == [None, 6]
    assert [can_accept_a_saving(Plan(tasks, 6)) for tasks in (11, 12)] == [False, True]


def test_failing_for_less_is_not_better():
    def verdict(passed):
        return judge(Plan(40, 2), [[Pair(passed, passed, 10, 1)] * 2] * 40).verdict

    assert (verdict(True), verdict(False)) == (Verdict.BETTER, Verdict.NOT_SHOWN)
