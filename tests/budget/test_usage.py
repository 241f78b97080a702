import pytest

from tallow.budget.caps import BudgetStatus, is_higher
from tallow.budget.usage import Usage, estimate_usage


def status(spent, cap):
    return BudgetStatus(Usage(spent), 0.1, cap, False)


@pytest.mark.parametrize(("weight", "weighted"), [(0.1, 221), (0, 120), (1, 1_126)])
def test_only_cache_reads_are_discounted(weight, weighted):
    usage = Usage(input=100, output=15, cache_read=1_006, cache_write=5)
    assert (usage.weighted(weight), usage.raw) == (weighted, 1_126)


def test_spend_equal_to_the_cap_is_not_over():
    assert [status(spent, 100).is_over for spent in (99, 100, 101)] == [False, False, True]


def test_a_cap_of_zero_is_no_limit():
    assert not status(10**12, 0).is_over
    assert status(5, 0).headroom is None
    assert is_higher(0, 10**12)
    assert not is_higher(10**12, 0)


@pytest.mark.parametrize(
    ("spent", "cap", "raised"),
    [(2_050_000, 2_000_000, 4_100_000), (8_351_234, 2_000_000, 17_000_000)],
)
def test_a_suggested_cap_gives_real_headroom(spent, cap, raised):
    assert status(spent, cap).roomier.value == raised


def test_an_estimate_counts_bytes_so_other_scripts_are_not_undercounted():
    assert estimate_usage("a" * 9, "語" * 4) == Usage(input=3, output=3)
