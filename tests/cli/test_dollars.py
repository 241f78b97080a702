"""Dollar caps from a terminal: seen, raised and resumed past."""

import pytest

from tallow.budget.units import DOLLARS, TOKENS, roomier
from tallow.runs.amounts import read_budget
from tallow.system.errors import RefusedError
from tests.support.dollars import at_a_dollar_a_request


@pytest.fixture
def project(project):
    project.env = None
    return project


@pytest.fixture
def paused(project):
    """The run has spent $3 against a cap of $2.50, and needs $1 more."""
    at_a_dollar_a_request(project, max_usd_per_run=2.5)
    project.tallow("run", expect=3)
    return project


@pytest.mark.parametrize(
    ("typed", "value", "unit"),
    [
        *((typed, 20, DOLLARS) for typed in ("$20", "20usd", " 20 USD", "20$", "US$ 20")),
        ("$20.50", 20.5, DOLLARS),
        ("$1,000", 1_000, DOLLARS),
        ("$1,000.25", 1_000.25, DOLLARS),
        ("$0", 0, DOLLARS),
        ("20", 20, TOKENS),
        ("1,000", 1_000, TOKENS),
    ],
)
def test_a_budget_is_read_as_people_type_it(typed, value, unit):
    assert read_budget(typed) == (value, unit)
    assert read_budget(read_budget(typed).typed) == (value, unit)


@pytest.mark.parametrize(
    "typed", ["$", "$-1", "$nan", "infusd", "$20,50", "$1.000", "$1e99", "€20", "$$20", "9" * 9_999]
)
def test_a_doubtful_amount_is_refused(typed):
    with pytest.raises(RefusedError, match="such as 500000 or 20usd"):
        read_budget(typed)


@pytest.mark.parametrize(("usd", "cap"), [(3, 6), (2.51, 5.1), (0.001, 0.02), (1_234.5, 2_500)])
def test_a_suggested_cap_is_round_and_twice_the_spend(usd, cap):
    assert roomier(usd, DOLLARS) == cap


def test_the_status_shows_dollars_and_one_way_on_which_works(paused):
    shown = paused.tallow("status").stdout
    assert "3,000 weighted tokens (3,000 raw), $3.00 of $2.50 at list prices" in shown
    assert shown.count("tallow resume") == 1
    assert "`tallow resume --budget 6usd`" in shown
    assert "$3.00" in paused.tallow("runs").stdout

    before = paused.read("tallow.toml")
    status = paused.json("resume", "--budget", "6usd")
    assert (status["dollars"]["usd"], status["budget_usd"]) == (4, 6)
    assert status["stories"][0]["dollars"]["usd"] == 4
    assert paused.read("tallow.toml") == before
    assert [event["usd"] for event in paused.events("budget-raised")] == [6]


def test_what_a_shell_leaves_of_dollars_lifts_nothing(paused):
    for left in (["0"], ["00"], ["5"], ["0.50"], [",000"], [""], [], ["--detach"]):
        assert "write 20usd or '$20'" in paused.tallow("resume", "--budget", *left, expect=2).stderr
    assert "write 0usd" in paused.tallow("budget", "max_usd_per_run", "0", expect=2).stderr
    assert "$3.00 of $3.00" in paused.tallow("resume", "--budget", "$3", expect=2).stderr
    caps = {cap["limit"]: cap["budget"] for cap in paused.json("budget")["caps"]}
    assert (caps["max_usd_per_run"], caps["max_tokens_per_run"]) == (2.5, 0)
    assert paused.json("resume", "--budget", "$0")["state"] == "finished"


def test_caps_of_two_units_each_need_their_own_budget(project):
    at_a_dollar_a_request(project, max_usd_per_day=2.5, max_tokens_per_run=2_500)
    project.tallow("run", expect=3)
    refusal = project.tallow("resume", "--budget", "$20", expect=2).stderr
    assert "It counts weighted tokens, which a budget of $20.00 does not raise" in refusal
    assert project.json(*refusal.split("`")[1].split()[1:])["state"] == "finished"


def test_budget_lists_and_sets_a_dollar_cap(paused):
    rows = map(str.split, paused.tallow("budget").stdout.splitlines())
    assert ["max_usd_per_run", paused.status()["run"], "$3.00", "$2.50", "-$0.50", "3,000"] in rows
    caps = paused.json("budget", "max_usd_per_run", "$20.50")["caps"]
    [cap] = [cap for cap in caps if cap["limit"] == "max_usd_per_run"]
    assert (cap["unit"], cap["budget"], cap["spent"], cap["headroom"]) == ("usd", 20.5, 3, 17.5)
    assert "max_usd_per_run = 20.5\n" in paused.read("tallow.toml")
    paused.tallow("budget", "max_tokens_per_run", "$20", expect=2)
    paused.tallow("resume")


def test_a_cap_raised_in_a_live_run_holds_at_once(project):
    at_a_dollar_a_request(project, max_usd_per_run=2.5)
    project.script(
        develop=[[{"spend": 1_000, "wait_for": "on"}, {"spend": 5_000, "shell": ": >w"}]]
    )
    project.tallow("run", "--detach")
    project.wait_for_spend(1_000)
    assert "$10.00" in project.tallow("budget", "max_usd_per_run", "10").stdout
    project.release("on")
    assert project.wait_for_state("finished")["dollars"]["usd"] == 6


def test_unpriced_is_never_nothing_and_no_dollar_budget_can_count_it(project):
    project.configure(limits={"max_tokens_per_run": 50})
    project.script(develop=[[{"spend": 100, "wait_for": "never"}]])
    assert project.json("run", expect=3)["dollars"]["usd"] is None
    for command in ("status", "runs", "budget"):
        shown = project.tallow(command).stdout
        assert "unpriced" in shown
        assert "$0" not in shown
    refused = project.tallow("resume", "--budget", "0", "--budget", "$5", expect=2)
    assert "needs to know the model's price" in refused.stderr
