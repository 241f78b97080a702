"""Changing and raising the caps of a run from an editor."""

import pytest

from tallow.meter.in_force import settings_in_force
from tallow.meter.record import record_usage
from tallow.store import runs
from tallow.store.database import Store
from tallow.store.runs import State
from tallow.store.stories import Phase
from tallow.views.buttons import Stop
from tests.support.cockpit import Cockpit, titles
from tests.support.lsp_client import lsp_session
from tests.support.past import Past


@pytest.fixture
def cockpit(project):
    return Cockpit(project)


@pytest.fixture
def live(project):
    project.script(develop=[[{"spend": 8000, "wait_for": "go", "shell": "touch work"}]])
    project.tallow("run", "--detach")
    project.wait_for_spend(8000)


async def test_a_cap_set_during_a_run_is_offered_and_a_click_applies_it(project, live, cockpit):
    settings = project.root / "tallow.toml"
    async with lsp_session(project.root) as editor:
        project.configure(limits={"max_tokens_per_run": 7000})
        [offer] = await editor.until(lambda: editor.messages)
        assert offer.text.endswith("yet: max_tokens_per_run from no limit to 7,000.")
        [mark] = await editor.until(lambda: editor.diagnostics(settings, "setting-not-applied"))
        assert "max_tokens_per_run" in settings.read_text().splitlines()[mark.range.start.line]
        assert project.status()["state"] == "running"

        offer.click("Apply to this run")
        await editor.until(lambda: editor.status.text == "Tallow paused: run 8k / 7k weighted")
        assert "`tallow" not in editor.status.tooltip
        editor.open(project.root / "tasks.md")
        lens = (await editor.lenses(project.root / "tasks.md"))[0]
        assert lens.command.title == "Resume with a cap of 16k"
        [refusal] = cockpit.execute("tallow.resume")
        assert "`tallow" not in refusal.text
        assert titles(refusal) == [lens.command.title]

        project.configure(limits={"max_tokens_per_run": 50_000})
        await editor.until(lambda: "has room again: 8,000 of 50,000" in editor.status.tooltip)
    [row] = cockpit.section("Waiting for you")["children"]
    assert "8,000 of 50,000" in row["description"]

    project.release("go")
    going, changed = cockpit.click(refusal.buttons[0])
    assert changed.text.endswith("max_tokens_per_run: 7,000 -> 50,000")
    assert going.text.startswith("max_tokens_per_run now has a cap of 50,000")
    project.wait_for_state("finished")


def test_a_click_applies_only_what_it_showed_and_says_what_has_to_wait(project, live, cockpit):
    project.configure(limits={"max_tokens_per_story": 3_000_000})
    [offer] = cockpit.notices()
    project.configure(limits={"max_tokens_per_story": 0})
    assert cockpit.notices() == []
    [again] = cockpit.click(*offer.buttons)
    assert again.text.startswith("Nothing was applied")
    assert "from 2,000,000 to no limit" in again.text
    assert "T001 8k / 2M" in cockpit.open()[0].status.text

    project.configure(stories={"verify": ["false"]}, limits={"session_timeout_min": 5})
    project.configure(night={"gate_mode": "trials"})
    [shown] = cockpit.click(cockpit.waiting()["Setting not applied"]["Review and apply"])
    assert "T001 8k / 2M" in cockpit.open()[0].status.text
    [applied] = cockpit.click(shown.buttons[0])
    assert "The session under way keeps its session_timeout_min." in applied.text
    assert applied.text.endswith('Stop and Resume: stories.verify from ["true"] to ["false"].')
    assert "T001 8k weighted" in cockpit.open()[0].status.text
    assert [*cockpit.waiting()["Setting not applied"]] == ["Stop run"]
    project.release("go")
    assert project.wait_for_state("finished")["reason"] == "1 done, 0 deferred"


@pytest.mark.parametrize("limit", ["max_tokens_per_story", "max_tokens_per_session"])
def test_a_button_that_spend_has_overtaken_still_makes_room(project, cockpit, limit):
    project.configure(limits={limit: 5000})
    with Store() as store:
        past = Past(store, project)
        past.run(**{limit: 5000})
        past.story("T001", phase=Phase.DEVELOPING)
        record_usage(store, past.session("develop", 6000), [])
        past.end(State.STOPPED)
        [warning] = cockpit.notices()
        assert titles(warning) == ["Raise cap to 12k"]
        record_usage(store, past.session("develop", 10_000 if "story" in limit else 16_000), [])
    assert "continues" not in cockpit.open()[0].findings[0].problem.message

    exact = warning.buttons[0].action.arguments() | {"past_spend": False}
    [short] = cockpit.execute("tallow.raiseBudget", **exact)
    assert "a cap of 12,000 weighted tokens, but 16,000 is spent already" in short.text
    [raised] = cockpit.click(*warning.buttons)
    assert "a cap of 32,000 weighted tokens. 12k was spent" in raised.text
    assert cockpit.open()[0].findings == []


def test_a_run_that_the_days_cap_refuses_offers_a_higher_one(project, cockpit):
    project.configure(limits={"max_tokens_per_day": 1000})
    with Store() as store:
        past = Past(store, project)
        past.run(hours_ago=0)
        past.now -= 20
        past.session("develop", 1500)
        past.end()
    [refusal] = cockpit.execute("tallow.run")
    assert titles(refusal) == ["Raise to 3k in tallow.toml"]
    cockpit.click(*refusal.buttons)
    assert "max_tokens_per_day = 3" in project.read("tallow.toml")


def test_a_button_gives_a_live_run_its_own_amount_whatever_an_agent_has_saved(project, cockpit):
    project.configure(limits={"max_tokens_per_session": 5000, "session_budget_mode": "warn"})
    with Store() as store:
        past = Past(store, project)
        run = past.run()
        past.story("T001", phase=Phase.DEVELOPING)
        with past.alive():
            record_usage(store, past.session("develop", 6000), [])
            button = cockpit.notices()[0].buttons[1]
            project.configure(limits={"max_tokens_per_session": 0})
            [raised] = cockpit.click(button)
            row = cockpit.section("Waiting for you")["children"][0]
        assert settings_in_force(store, run).limits.max_tokens_per_session == 12_000
    assert "a cap of 12,000" in raised.text
    assert "max_tokens_per_session = 0" in project.read("tallow.toml")
    assert row["description"].startswith("max_tokens_per_session from 12,000 to no limit")
    assert "your edit or an agent's" in row["tooltip"]


@pytest.mark.parametrize("state", [State.FINISHED, State.STOPPED, State.PAUSED])
def test_a_stop_button_that_outlived_its_run_stops_no_other_and_says_so(project, cockpit, state):
    project.configure(limits={"max_tokens_per_story": 5000})
    with Store() as store:
        past = Past(store, project)
        past.run(hours_ago=2)
        past.story("T001", phase=Phase.DEVELOPING)
        with past.alive():
            record_usage(store, past.session("develop", 6000), [])
            stop = cockpit.notices()[0].buttons[0]
        past.end(state)
        [told] = cockpit.click(stop)
        assert told.text.startswith("There is nothing to stop: the run of ")
        assert told.text.endswith(f"had ended already, and is {state}.")

        later = past.run()
        with past.alive():
            [told] = cockpit.click(stop)
            assert not runs.stop_requested(store, later)
    assert told.text.startswith("Nothing was stopped")
    assert [button.action for button in told.buttons] == [Stop(later)]
