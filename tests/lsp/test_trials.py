"""Trials, as an editor plans, starts and shows them."""

from tallow.lsp.commands import execute
from tallow.lsp.context import Abilities
from tallow.lsp.window import Window
from tallow.views.buttons import Adopt, Command, Discard, ListTasks, RunTrial
from tallow.views.editor.notices import Notice
from tests.support.comparisons import RULE, put_on_trial, with_tasks
from tests.support.dialogs import Person
from tests.support.history import QUICK
from tests.support.proposals import propose


def test_tasks_are_listed_once_there_is_a_test_command_and_the_search_can_stop(project):
    with_tasks(project, 2).configure(trials={"test": None})
    person, told = Person(project), []
    person.do(ListTasks())
    assert person.type("pytest").problem

    def stop_at_once(working):
        told.append(working.text)
        person.do(working.stop.action)

    person.window = Window(tell=stop_at_once)
    assert "is stopped" in person.type(QUICK).text
    assert (told[0][:11], told[-1]) == ("Commit 1 of", "")
    person.window = Window()
    page = person.click("Go on").read_text()
    assert ("Tasks: 2" in page, "right" in page) == (True, True)

    assert "`" not in person.do(RunTrial(model="able")).text
    assert person.titles[0] == "List the tasks"


def test_a_trial_spends_only_once_confirmed_and_offers_room_when_a_cap_has_none(project):
    with_tasks(project).configure(limits={"max_tokens_per_run": 3000}, trials={"parallel": 1})
    project.write("draft.md", "Something else.\n")
    person, night = Person(project), propose(project, CLAUDE="Be brief.")

    def choose(title):
        person.do(RunTrial())
        return person.click(title)

    # After a search the user may be typing elsewhere, and Enter would answer a modal question.
    assert isinstance(choose("A pending proposal"), Notice)
    assert "a change to CLAUDE.md" in person.click("Show the estimate").question
    person.do(Discard(night, confirmed=True))
    choose("Another model")
    assert "able" in person.type("able").question
    choose("Another agent")
    assert "codex" in person.click("Codex").question.lower()
    for number in range(12):
        project.write(f"note-{number}.md", "")
    plain = person.do(RunTrial(file="AGENTS.md")).as_notice()
    assert plain.buttons[-1].title == "No AGENTS.md at all"
    assert "a change to AGENTS.md" in person.click("No AGENTS.md at all").question

    choose("Another text for a file")
    person.click("AGENTS.md")
    assert "at most 24 more trials" in person.click("draft.md").lines[0]
    project.write("draft.md", RULE)
    assert person.click("Start the Trial").question == "Try a change to AGENTS.md on 6 tasks?"
    assert person.rows("Trials") == []

    person.click("Start the Trial")
    project.wait_for_state("paused")
    [row] = person.rows("Trials")
    assert "2/24 scored" in row["description"]
    assert row["children"][0]["label"] == "a change to AGENTS.md"

    # The cap is not reached, but the next pair would pass it, so a plain resume would be useless.
    [held] = person.rows("Waiting for you")
    [go_on] = held["actions"]
    assert (go_on["title"], "`" in held["tooltip"]) == ("Resume with a cap of 6k", False)
    project.configure(limits={"max_tokens_per_run": 5000})
    assert person.rows("Waiting for you")[0]["actions"][0]["command"] == "tallow.resume"

    put_on_trial(project)
    [asked] = execute(Command.DISCARD, [{"edit": 1}], project.root, Abilities())
    assert asked.question == "Discard the edit on trial?"
    assert "--discard" not in person.do(Adopt()).text
    assert f"add: {RULE}".strip() in person.click("Discard it").lines
    assert person.rows("Nights")[0]["label"] == "Edit on trial"
    person.click("Discard")
    assert person.rows("Nights")[0]["label"] != "Edit on trial"
