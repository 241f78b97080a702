import subprocess
import sys
import time
import uuid
from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC, datetime

import genai_prices
import pytest

from tallow.agents import cli_profiles
from tallow.budget.usage import ModelUsage, OwnCost, Request, Terms, Usage
from tallow.config import night
from tallow.config.load import check_settings
from tallow.config.models import Price, Settings
from tallow.meter.budget_status import Spender
from tallow.meter.caps import RUN_CAP
from tallow.meter.price_table import _schedule, tables
from tallow.meter.prices import dollars, downloaded_table
from tallow.meter.readings import dollars_spent
from tallow.models.endpoint import provider_of
from tallow.runs.pricing import refuse_unpriced_models
from tallow.store import ledger
from tallow.store.database import Store
from tallow.store.migrations import _TIER_ENDS_3
from tallow.store.runs import RunKind
from tallow.store.spend import BY_DAY, BY_STAGE, of_run, of_session, query
from tallow.system.errors import RefusedError
from tests.support.stored import add_run, add_session

MINE = {"model": "mine", "input": 1_000, "output": 2_000}
MILLION = 1_000_000
SHORT = Usage(10_000, 1_000)


def on(day):
    return datetime.fromisoformat(f"{day}+00:00").timestamp()


def spent(*requests, prices=()):
    """Return what the requests cost, once a cap, a run's views and a report agree on it."""
    settings = Settings(prices=prices)
    with Store() as store:
        session_id = add_session(store, run_id := add_run(store))
        for request in requests:
            ledger.record(store, session_id, request)
        by_the_cap = dollars_spent(store, RUN_CAP, Spender(run_id), settings)
        batch = ledger.Batch()
        own = [replace(request, source=run_id) for request in requests]
        batch.add("s", "/", own, time.time())
        ledger.write_batch(store, batch)
        for scope, grouping in (of_run(run_id), BY_STAGE), (of_session(f"{run_id}:s"), BY_DAY):
            shown = dollars([each.model_usage for each in query(store, scope, grouping)], prices)
            assert (shown.usd, shown.unpriced) == (
                pytest.approx(by_the_cap.usd),
                by_the_cap.unpriced,
            )
    return by_the_cap


def request(model, usage=SHORT, at="2026-12-01T12:00", **terms):
    return Request("t", uuid.uuid4().hex, usage, model, on(at), terms=Terms(**terms))


def by_the_library(request):
    usage = request.usage
    counts = genai_prices.Usage(
        input_tokens=usage.prompt,
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
    )
    model, moment = request.model.partition("/")[2], datetime.fromtimestamp(request.timestamp, UTC)
    return float(genai_prices.calc_price(counts, model, genai_request_timestamp=moment).total_price)


@pytest.mark.parametrize(
    "model", ["claude-haiku-5-5", "gpt-5.5", "gpt-5.6-luna", "gemini-3.1-pro-preview"]
)
def test_each_request_costs_what_the_library_says_for_its_day_and_its_prompt(model):
    requests = [
        request(f"vendor/{model}", Usage(prompt - 3_400, 20, 3_000, 400), at)
        for edge in (100_000, 200_000, 272_000)
        for prompt in (edge - 1, edge, edge + 1)
        for at in ("2026-07-29T23:59", "2026-07-30T00:01")
    ]
    assert spent(*requests).usd == pytest.approx(sum(map(by_the_library, requests)))


def test_the_store_splits_prompts_wherever_a_listed_price_changes():
    listed = (_schedule(model, fast=False) for model in tables(downloaded_table())[0].models)
    starts = {rates.above_tokens for days in listed for _, tiers in days for rates in tiers}
    assert {100_000, 272_000} <= starts <= {0, *_TIER_ENDS_3}


@pytest.mark.parametrize(
    ("priced", "usd"),
    [
        (request("claude-opus-5-6"), 0.06),
        (request("claude-opus-5-6[1m]"), 0.06),
        (request("claude-opus-5-6", fast=True), 0.12),
        (request("claude-opus-5-6", us_only=True, web_searches=3), 0.066 + 0.03),
        (request("claude-opus-5-6", Usage(cache_write=MILLION), cache_write_1h=400_000), 6.2),
        (request("claude-opus-4-6", fast=True), 0.45),
        (request("gpt-5.5", fast=True, provider="openai"), 0.2),
        (request("gpt-5.5", at="2026-06-01T12:00", fast=True), 0.2),
        (request("global.anthropic.claude-opus-5-6"), 0.06),
        (request("eu.anthropic.claude-opus-5-6"), 0.066),
        (request("amazon-bedrock/us.anthropic.claude-opus-5-6", fast=True), 0.132),
        (request("claude-haiku-4-5@20251001", provider="google-vertex-anthropic"), 0.015),
        (request("mistral-nemo", provider="ollama"), 0),
        (request("ollama/deepseek-r1:14b"), 0),
        (request("deepseek-r1:14b"), None),
        (request("new:cloud", provider="ollama"), None),
        (request("new", own_cost=OwnCost(0.5)), 0.5),
        (request("new", own_cost=OwnCost(0)), None),
        (request("claude-opus-5-6", own_cost=OwnCost(0.5)), 0.06),
    ],
)
def test_each_variant_has_its_price(priced, usd):
    assert spent(priced).usd == pytest.approx(usd)


def test_variants_of_one_model_are_kept_apart_and_a_later_report_can_add_one():
    first, with_cost = request("claude-opus-5-6"), request("new", own_cost=OwnCost(1))
    reports = replace(first, model=""), replace(first, terms=Terms(fast=True))
    cost = spent(*reports, request("claude-opus-5-6"), with_cost, request("new"))
    assert (cost.usd, cost.unpriced_tokens) == (pytest.approx(1.18), SHORT.raw)


def test_a_running_total_prices_a_new_model_without_what_a_fork_copied():
    def total(usd, requests):
        return request("new", Usage(), own_cost=OwnCost(usd, sum([SHORT] * requests, Usage())))

    assert spent(request("new"), total(1, 1), request("new"), total(3, 2)).usd == pytest.approx(3)
    assert spent(request("new"), total(8, 4)).usd == pytest.approx(2)


def test_the_users_own_price_wins():
    requests = request("gpt-5.5", own_cost=OwnCost(1)), request("gpt-5.5", provider="ollama")
    assert spent(*requests, prices=[Price(**MINE | {"model": "gpt-5.5"})]).usd == pytest.approx(24)


def test_a_later_report_does_not_load_the_price_table():
    code = """if True:
        import sys
        from tallow.meter.prices import has_price
        print(has_price("gpt-5.5", "", ()), has_price("new", "", ()), "genai_prices" in sys.modules)
    """
    said = [subprocess.check_output([sys.executable, "-c", code], text=True) for _ in range(2)]
    assert said == ["True False True\n", "True False False\n"]


@pytest.mark.parametrize("agent", cli_profiles(), ids=lambda agent: agent.name)
def test_no_default_model_or_alias_is_refused_by_a_dollar_cap(agent):
    with Store() as store:
        for model in (None, *filter(None, agent.model_aliases)):
            chosen = {"name": agent.name, "model": model}
            settings = Settings(agent=chosen, limits={"max_usd_per_run": 1})
            refuse_unpriced_models(store, RunKind.SWEEP, "", settings)
            is_told = agent.names_model_in_answers
            with nullcontext() if is_told else pytest.raises(RefusedError, match="Set `name`"):
                refuse_unpriced_models(store, RunKind.NIGHT, "", settings)


@pytest.mark.parametrize(
    ("name", "url", "key", "is_free"),
    [
        ("qwen3", "http://localhost:8080/v1", "", True),
        ("qwen3", "http://localhost:11434/v1", "key", True),
        ("qwen3", "http://localhost:4000/v1", "key", False),
        ("claude-next", "http://localhost:4000/v1", "", False),
        ("next:cloud", "http://localhost:11434/v1", "", False),
        ("qwen3", "https://example.com/v1", "", False),
    ],
)
def test_a_nearby_endpoint_is_free_unless_it_may_be_a_gateway(monkeypatch, name, url, key, is_free):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    provider = provider_of(night.Model(backend="openai", name=name, base_url=url))
    assert (spent(request(name, provider=provider)).usd == 0) == is_free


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


def test_a_process_that_keeps_the_table_out_still_prices_a_new_model():
    code = """
import sys
from tallow.meter import prices
prices.keep_price_table_out()
print(prices.has_price("claude-sonnet-4-6", "", ()), prices.has_price("no-such-model", "", ()))
print("genai_prices" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.split() == ["True", "False", "False"]
