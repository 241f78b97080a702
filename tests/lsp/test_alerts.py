"""Whatever a run defers, undoes or ignores reaches the editor, with a way on."""

from cProfile import Profile
from pstats import Stats

import pytest

from tallow.meter.record import record_usage
from tallow.store import journal, questions, runs
from tallow.store.database import Store
from tallow.store.journal import EventKind, Urgency
from tallow.store.runs import State
from tallow.store.stories import Phase
from tallow.stories.timing import note_left
from tallow.views.editor.alerts import FOR_THE_RECORD, SHOWN_AS_STATE
from tallow.views.editor.details import all_that_waits
from tallow.views.editor.overview import MOST_ALERTS
from tallow.views.editor.run_notices import claim_notices
from tests.support.cockpit import Cockpit, titles
from tests.support.lsp_client import lsp_session
from tests.support.past import Past
from tests.support.project import TWO_STORIES

CHECK = "grep -q good work.txt || { printf '\\033[31mwanted %s' good; exit 1; }"
BAD, GOOD = (
    [{"spend": n, "shell": f"echo {w} > work.txt"}] for n, w in [(600, "bad"), (90, "good")]
)
ALERTS = sorted({*EventKind} - SHOWN_AS_STATE - {EventKind.STORY_DEFERRED})


@pytest.fixture
def cockpit(project):
    return Cockpit(project)


@pytest.fixture
def past(project):
    with Store() as store:
        yield Past(store, project)


@pytest.fixture
def failing(project):
    project.configure(stories={"verify": [CHECK], "review": False}, limits={"max_dev_attempts": 1})
    project.script(develop=[BAD, GOOD])


def defer(past, key):
    past.story(key, phase=Phase.DEFERRED, reason="It failed.")
    words = EventKind.STORY_DEFERRED, f"story deferred: {key}", "It failed."
    journal.append(past.store, past.run_id, *words, Urgency.ATTENTION, story=key)


async def test_a_plain_editor_goes_from_a_deferral_to_its_failure_and_a_second_try(
    project, failing, cockpit
):
    backlog, first = project.root / "tasks.md", project.json("run", expect=4)["run"]
    async with lsp_session(project.root) as editor:
        [told] = await editor.until(lambda: editor.messages)
        assert told.text.startswith("T001 is deferred. `grep -q good")
        assert told.text.endswith("rolled back, with any edit of yours: work.txt.")
        assert told.buttons == ["Show failure", "Restore", "Try again"]
        [mark] = editor.diagnostics(backlog, "story-deferred")
        assert (mark.range.start.line, mark.message) == (2, told.text)
        assert editor.status.text.startswith("Tallow finished: 1 deferred · ")
        assert editor.status.severity == "warning"
        editor.open(backlog)
        assert (await editor.hints(backlog))[0].label.startswith("deferred · 600")
        lenses = {each.command.title: each.command for each in await editor.lenses(backlog)}
        assert [*lenses] == [*told.buttons, "Show session"]

        told.click("Show failure")
        [failure] = await editor.until(lambda: editor.opened)
        assert failure.read_text().endswith("\nwanted good\n")
        await editor.execute("tallow.showWaiting")
        await editor.until(lambda: editor.opened[1:])
        assert editor.opened[1].read_text().startswith("T001 is deferred: ")

        await editor.execute(lenses["Try again"].command, *lenses["Try again"].arguments)
        await editor.until(lambda: "finished: 90" in editor.status.text)
        await editor.until(lambda: not editor.diagnostics(backlog))
    assert cockpit.waiting() == {}
    [earlier], [later] = cockpit.stories(first), cockpit.stories(project.status()["run"])
    assert (earlier["description"], later["description"]) == ("600 · deferred", "90")
    assert "In all its runs: 690" in later["tooltip"]


def test_restoring_deals_with_a_deferral_even_where_it_conflicts(project, failing, cockpit):
    project.tallow("run", expect=4)
    project.commit({"work.txt": "mine\n"})
    [conflict] = cockpit.click(cockpit.waiting()["T001 is deferred"]["Restore"])
    assert "conflicts with your commits in work.txt" in conflict.text
    assert [*cockpit.waiting()] == ["T001 is deferred"]
    [back] = cockpit.click(conflict.buttons[0])
    assert "Resolve the conflicts in work.txt" in back.text
    assert "`tallow" not in conflict.text + back.text
    assert "<<<<<<<" in project.read("work.txt")
    assert cockpit.waiting() == {}


def test_a_story_that_its_cap_deferred_offers_room_and_then_another_try(project, failing, cockpit):
    project.configure(limits={"max_tokens_per_story": 500, "story_budget_mode": "enforce"})
    project.tallow("run", expect=4)
    [finding] = cockpit.open()[0].findings
    assert "(600 raw). T001 is deferred. It passed" in finding.problem.message
    [actions] = cockpit.waiting().values()
    assert "Try again" not in [*actions, *(fix.button.title for fix in finding.fixes)]
    [raised] = cockpit.click(actions["Raise cap to 1.2k"])
    cockpit.click(*raised.buttons)
    assert project.wait_for_state("finished")["reason"] == "1 done, 0 deferred"


def test_twelve_deferrals_are_one_summary_and_each_waits_until_dealt_with(project, past, cockpit):
    keys = [f"T{number:03}" for number in range(1, 13)]
    project.write("tasks.md", "".join(f"- [ ] {key} Do it\n" for key in keys))
    run = past.run()
    for key in keys:
        defer(past, key)
    journal.append(past.store, run, EventKind.RUN_FINISHED, "run finished", "0 done, 12 deferred")
    past.end()
    [summary] = cockpit.notices()
    assert summary.text.startswith("run finished: 0 done, 12 deferred. Deferred: T001, T002")
    assert titles(summary) == ["Show what waits", "Show report"]
    assert cockpit.notices() == []

    project.write("tasks.md", project.read("tasks.md").replace("[ ] T001", "[x] T001"))
    cockpit.click(cockpit.waiting()["T002 is deferred"]["Dismiss"])
    assert [*cockpit.waiting()] == [f"{key} is deferred" for key in keys[2:]]
    assert len(cockpit.open()[0].findings) == 10
    cockpit.click(*cockpit.section("Waiting for you")["actions"])
    assert (cockpit.waiting(), cockpit.open()[0].findings) == ({}, [])


def test_a_window_left_open_hears_of_a_runs_first_deferral_only(project, past, cockpit):
    project.write("tasks.md", TWO_STORIES)
    past.run()
    past.end(State.STOPPED)
    defer(past, "T001")
    assert [notice.text for notice in cockpit.notices()] == ["T001 is deferred. It failed."]
    defer(past, "T002")
    assert cockpit.notices() == []
    assert len(cockpit.waiting()) == 2


def test_every_kind_of_alert_has_a_row_that_opens_it_in_full(past, cockpit):
    for kind in [*ALERTS, "from-a-later-release"]:
        run = past.run()
        past.end()
        words = kind, "it happened", f"All about {kind}."
        journal.append(past.store, run, *words, Urgency.ATTENTION, story="T001", summary=None)
        [note] = cockpit.stories(run)
        assert f"All about {kind}." in cockpit.click(note["click"])[0]
        waiting = cockpit.waiting()
        assert [*waiting] == ["It happened"] * (kind not in FOR_THE_RECORD), kind
        for actions in waiting.values():
            cockpit.click(actions["Dismiss"])


def test_what_an_agent_did_to_the_backlog_and_the_settings_waits_in_the_morning(project, cockpit):
    project.commit({"tasks.md": TWO_STORIES})
    edits = "echo gone > tasks.md; printf '[limits]\\nmax_dev_attempts = 9' >> tallow.toml"
    project.script(develop=[[{"spend": 1, "shell": f"echo work > work.txt; {edits}"}]])
    project.tallow("run", "--story", "T001")
    [summary] = cockpit.notices()
    assert "To look at: backlog restored: T001, tallow.toml changed during: T001." in summary.text
    restored, changed = cockpit.waiting().values()
    assert "+gone" in cockpit.click(restored["Show saved files"])[0]
    assert cockpit.click(restored["Open backlog"]) == [project.root / "tasks.md"]
    assert "max_dev_attempts: 2 -> 9" in cockpit.click(changed["Show details"])[0]


def test_a_parked_question_is_answered_from_its_notification_while_the_run_goes_on(
    project, cockpit
):
    project.commit({"tasks.md": TWO_STORIES})
    project.configure(stories={"on_question": "park", "review": False})
    asks, waits = (
        [{"spend": 1, "say": "BLOCKED: Tabs?"}],
        [{"spend": 7, "wait_for": "go", "shell": "touch b"}],
    )
    project.script({"T001:develop": [asks], "T001:repair": [GOOD], "T002:develop": [waits]})
    project.tallow("run", "--detach")
    project.wait_for_spend(8)
    [parked] = cockpit.notices()
    assert (parked.text, titles(parked)[0]) == ("story parked: T001: Tabs?", "Answer")
    assert cockpit.click(parked.buttons[0])[0].params["question"] == "Tabs?"
    cockpit.execute("tallow.answer", story="T001", text="Spaces")
    project.release("go")
    assert project.wait_for_state("finished")["reason"] == "2 done, 0 deferred"


def test_a_pause_at_red_checks_opens_their_output(project, failing, cockpit):
    project.configure(limits={"max_deferrals_in_a_row": 3})
    project.tallow("run", expect=3)
    [pause] = cockpit.notices()
    assert titles(pause) == ["Resume", "Show details"]
    assert cockpit.click(pause.buttons[1])[0].endswith("\nwanted good\n")


def test_a_run_with_nothing_to_do_is_a_plain_message_and_no_run(project, cockpit):
    project.commit({"tasks.md": "- [x] T001 Done\n"})
    [stories], [sweep] = cockpit.execute("tallow.run"), cockpit.execute("tallow.sweep")
    assert (stories.text, stories.severity) == ("tasks.md has no story to run.", "info")
    assert cockpit.click(*stories.buttons) == [project.root / "tasks.md"]
    assert sweep.text == "deferred-work.md has no open work to sweep."
    assert cockpit.section("Runs")["children"] == []


def test_running_again_over_an_open_question_offers_to_answer_it(past, cockpit):
    run = past.run()
    past.story("T001", phase=Phase.ESCALATED)
    questions.ask(past.store, run, "T001", "Tabs?")
    past.end(State.PAUSED)
    [offer] = cockpit.execute("tallow.run")
    assert offer.text.endswith("has asked about T001: Tabs?")
    assert titles(offer) == ["Answer", "Resume"]


def test_a_second_try_is_not_spent_on_another_backlogs_story_of_the_same_key(
    project, past, cockpit
):
    past.run()
    defer(past, "T001")
    past.end()
    try_again = cockpit.waiting()["T001 is deferred"]["Try again"]
    project.commit({"other.md": "- [ ] T001 Something else\n"})
    project.configure(stories={"backlog": "other.md"})
    [refusal] = cockpit.click(try_again)
    assert refusal.text == "That T001 is in tasks.md, and the backlog in use is other.md."
    cockpit.click(*refusal.buttons)
    assert 'backlog = "tasks.md"' in project.read("tallow.toml")
    assert len(cockpit.section("Runs")["children"]) == 1


def test_a_warning_of_the_story_under_way_is_never_folded_into_a_summary(project, past, cockpit):
    project.write("tasks.md", f"{TWO_STORIES}- [ ] T003 Add a third\n")
    project.configure(limits={"max_tokens_per_story": 500})
    past.run()
    defer(past, "T001")
    defer(past, "T002")
    past.story("T003", phase=Phase.DEVELOPING)
    with past.alive():
        record_usage(past.store, past.session("develop", 600), [])
        summary, warning = cockpit.notices()
    assert summary.text == "Deferred: T001, T002."
    assert titles(warning) == ["Stop run", "Raise cap to 1.2k"]


def four_over_their_caps(past):
    past.run(max_tokens_per_story=500)
    for key in "ABCD":
        past.story(key)
        record_usage(past.store, past.session("develop", 600), [])
    past.end()


def test_an_editor_with_no_view_gets_each_caps_own_warning(past):
    four_over_their_caps(past)
    told = claim_notices(past.store, past.project, has_view=False)
    assert [each.text.split(": ")[1] for each in told] == [*"ABCD"]


def test_a_summary_leads_to_what_waits_only_if_something_does(past, cockpit):
    four_over_their_caps(past)
    [summary] = cockpit.notices()
    assert (summary.text, titles(summary)) == ("Over a cap: A, B, C, D.", ["Show report"])


def test_an_editor_with_no_view_finds_questions_among_what_waits(past):
    questions.ask(past.store, past.run(), "T001", "Tabs?")
    past.end(State.PAUSED)
    assert all_that_waits(past.store, past.project).text == "T001 asks: Tabs?\n"


def test_an_open_window_hears_of_stories_left_before_their_run_has_ended(past, cockpit):
    run = past.run()
    with past.alive():
        note_left(past.store, runs.get(past.store, run), ["T001"], "too late")
        assert [each.text for each in cockpit.notices()] == [
            "left for lack of time: T001: too late."
        ]


@pytest.mark.parametrize("summary", [None, "1 done, 0 deferred"])
def test_a_failed_push_waits_until_a_later_run_takes_up_its_branch(past, cockpit, summary):
    words = EventKind.PULL_REQUEST_FAILED, "the push failed", "No.", Urgency.ATTENTION
    journal.append(past.store, past.run(branch="monday"), *words, summary=summary)
    past.end(State.PAUSED)
    for branch, waits in [("tuesday", True), ("monday", False), ("wednesday", False)]:
        past.run(branch=branch)
        past.end()
        assert [*cockpit.waiting()] == ["The push failed"] * waits, branch


def test_a_long_history_is_dismissed_at_once_and_is_not_read_again_for_each_row(
    project, past, cockpit
):
    keys = [f"T{number:03}" for number in range(MOST_ALERTS + 10)]
    project.write("tasks.md", "".join(f"- [ ] {key} Do it\n" for key in keys))
    past.run()
    with past.store.write():
        for key in keys:
            defer(past, key)
    past.end()
    cockpit.waiting()
    with Profile() as profile:
        section = cockpit.section("Waiting for you")
    calls = {name: count for (_, _, name), (count, *_) in Stats(profile).stats.items()}
    assert "parse_backlog" not in calls
    assert calls["source_paths"] < 10
    cockpit.click(*section["actions"])
    assert cockpit.waiting() == {}
