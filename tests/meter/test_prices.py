import genai_prices
import pytest

from tallow.budget.usage import ModelUsage, Request, Usage
from tallow.config.load import check_settings
from tallow.config.models import Price, Settings
from tallow.meter.budget_status import Spender
from tallow.meter.caps import RUN_CAP
from tallow.meter.halt import dollars_spent
from tallow.meter.prices import dollars
from tallow.store import ledger
from tallow.store.database import Store
from tests.support.stored import add_run, add_session

MINE = {"model": "mine", "input": 1_000, "output": 2_000}


def by_the_library(model, usage):
    counts = genai_prices.Usage(
        input_tokens=usage.raw - usage.output,
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
    )
    return float(genai_prices.calc_price(counts, model).total_price)


@pytest.mark.parametrize("model", ["claude-sonnet-4-6", "gpt-5.5", "gemini-3.1-pro-preview"])
def test_a_run_is_priced_as_the_library_prices_each_request_long_prompts_included(model):
    requests = [Usage(100, 20, 3_000, 400), Usage(200_000, 9), Usage(1_000, 50, 400_000)]
    with Store() as store:
        session_id = add_session(store, run_id := add_run(store))
        for number, usage in enumerate(requests):
            ledger.record(store, session_id, Request("t", str(number), usage, f"vendor/{model}"))
        spent = dollars_spent(store, RUN_CAP, Spender(run_id), Settings())
    assert spent.usd == pytest.approx(sum(by_the_library(model, usage) for usage in requests))


def test_an_unknown_model_is_unpriced_and_never_free():
    unknown, known = ModelUsage("mine", Usage(1_000)), ModelUsage("gpt-5.5", Usage(100_000))
    assert (str(dollars([unknown], ())), dollars([unknown], ()).as_json()["usd"]) == (
        "unpriced",
        None,
    )
    assert str(dollars([unknown, known], ())).endswith(" + unpriced")
    assert str(dollars([unknown], [Price(**MINE)])) == "$1.00"


def test_a_mistaken_price_is_reported_on_its_line(tmp_path):
    text = '[[prices]]\nmodel = "a"\ninput = 1\noutput = 1\n[[prices]]\nmodel = "b"\ninput = -1\n'
    found = [(problem.line, problem.message) for problem in check_settings(tmp_path, text)]
    assert found == [
        (5, "prices.output is missing."),
        (7, "prices.input must be a number, 0 or more, not -1."),
    ]


@pytest.mark.parametrize("limit", ["max_usd_per_run", "max_usd_per_day"])
def test_a_dollar_cap_needs_a_price_then_pauses_the_run_until_it_is_raised(project, limit):
    project.configure(limits={limit: 0.5}, stories={"review": False})
    assert "Set `model`" in project.tallow("run", expect=2).stderr
    project.configure(agent={"model": "mine"})
    assert "mine, which is unpriced" in project.tallow("run", expect=2).stderr

    project.settings = {"prices": [MINE], **project.settings}
    project.configure()
    project.script(
        develop=[
            [{"shell": "touch work", "spend": 600}, {"wait_for": "never"}],
            [{"shell": "touch work"}],
        ]
    )
    assert "$0.60 of $0.50" in project.json("run", expect=3)["reason"]
    assert limit in project.tallow("resume", expect=2).stderr
    project.configure(limits={limit: 50})
    assert project.json("resume")["stories"][0]["failed_attempts"] == 0
