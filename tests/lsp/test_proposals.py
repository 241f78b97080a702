"""Adopting, undoing and discarding from an editor, and what a night refuses to start for."""

import pytest

from tallow.lsp.cockpit import answer
from tallow.lsp.context import Place
from tallow.lsp.window import Window
from tallow.night.edits.learned import rules_of
from tallow.night.tasks.files import mark_reviewed, read_tasks
from tallow.store import proposals
from tallow.store.database import Store
from tallow.views.buttons import Adopt, Discard, MarkReviewed, Review, RunNight, Undo
from tests.support.dialogs import Person
from tests.support.lsp_client import lsp_session
from tests.support.proposals import NOTES, propose


def test_a_file_with_unsaved_edits_is_saved_before_an_adoption_or_its_undo(project):
    propose(project, CLAUDE="Be brief.")
    person, path = Person(project), project.root / "CLAUDE.md"
    for action, title in [(Adopt(), "Save and Adopt"), (Undo(), "Save and Undo")]:
        person.window, before = Window({path: path.as_uri()}), project.read("CLAUDE.md")
        assert person.do(action).save == [path.as_uri()]
        assert project.read("CLAUDE.md") == before
        person.window = Window()
        person.click(title)
        assert project.read("CLAUDE.md") != before


async def test_an_editor_with_no_dialogs_is_told_to_save_first(project):
    propose(project, CLAUDE="Be brief.")
    path = project.root / "CLAUDE.md"
    async with lsp_session(project.root) as editor:
        editor.open(path, f"{NOTES}Mine.\n")
        await editor.execute("tallow.adopt")
        [refusal] = await editor.until(lambda: editor.said("Save or reload"))
        assert project.read("CLAUDE.md") == NOTES
        project.write("CLAUDE.md", f"{NOTES}Mine.\n")
        refusal.click("Try again")
        [adopted] = await editor.until(lambda: editor.said("Adopted"))
        # The editor has yet to read the adopted file, and that is no edit.
        adopted.click("Undo")
        await editor.until(lambda: editor.said("Undone"))
    assert project.read("CLAUDE.md") == f"{NOTES}Mine.\n"


def test_each_undo_button_takes_back_its_own_adoption(project):
    nights = [propose(project, CLAUDE=rule) for rule in ("Be brief.", "Be kind.")]
    person = Person(project)
    first, second = (person.do(Adopt(night)).buttons[0].action for night in nights)
    person.do(first)
    assert [*rules_of(project.read("CLAUDE.md"))] == ["Be kind."]
    assert "undone already" in person.do(first).text
    assert [*rules_of(project.read("CLAUDE.md"))] == ["Be kind."]
    person.do(second)
    assert not rules_of(project.read("CLAUDE.md"))


def test_an_undo_of_an_earlier_adoption_that_was_cut_short_is_finished_first(project):
    night, person = propose(project, CLAUDE="Be brief.", AGENTS="Be kind."), Person(project)
    first = person.do(Adopt(night, ["CLAUDE.md"])).buttons[0].action
    second = person.do(Adopt(night)).buttons[0].action
    with Store() as store:
        proposals.begin_undo(store, first.adoption)
    person.do(second)
    assert project.read("CLAUDE.md") == project.read("AGENTS.md") == NOTES


def test_two_proposals_differ_and_discard_asks_about_the_one_that_it_then_takes(project):
    propose(project, CLAUDE="Be brief.")
    person = Person(project)
    assert "CLAUDE.md" in person.do(Discard()).question
    propose(project, CLAUDE="Be kind.")
    newer, older = person.rows("Waiting for you")
    assert (newer["description"][:7], older["description"][:7]) == ("night 2", "night 1")
    person.click("Discard")
    [left] = person.rows("Waiting for you")
    assert "add: Be kind." in left["tooltip"]


def test_the_proposed_side_follows_the_text_that_is_being_edited(project):
    propose(project, CLAUDE="Be brief.")
    person = Person(project)
    person.do(Review())
    [diff] = person.results[0].params["diffs"]

    def proposed(**text):
        return answer("tallow/proposed", project.root, {"id": diff["id"], **text})

    assert proposed() == {"proposed": diff["proposed"]}
    assert proposed(text="Mine.\n")["proposed"] == diff["proposed"].replace(NOTES, "Mine.\n")
    assert NOTES not in proposed(text="")["proposed"]
    person.do(Discard(confirmed=True))
    assert "no longer pending" in proposed()["problem"]


def test_a_proposal_that_no_longer_fits_offers_its_file_and_discard(project):
    propose(project, CLAUDE="Be brief.")
    project.write("CLAUDE.md", "<!-- TALLOW:LEARNED START -->\n")
    person = Person(project)
    person.do(Adopt())
    assert person.titles == ["Open the file", "Discard"]


def test_a_night_refused_for_its_tasks_or_its_model_offers_the_way_on(project):
    project.configure(night={"model": {"backend": "anthropic", "name": "any"}})
    project.write("tasks.json", '{\n"reviewed": false, "tasks": [{"id": "a", "intent": "Do."}]}')
    person = Person(project)
    assert "not marked reviewed" in person.do(RunNight()).text
    assert person.click("Open tasks.json") == Place(project.root / "tasks.json", 2)
    person.do(RunNight())
    assert "private" in person.click("Mark as reviewed").question
    assert "false" in project.read("tasks.json")
    person.click("Mark as Reviewed")
    assert "ANTHROPIC_API_KEY" in person.click("Run night").text
    assert person.click("Open tallow.toml") == project.root / "tallow.toml"

    project.write("tasks.json", '{"tasks": [\n\n{"id": "a"}]}')
    person.do(MarkReviewed("tasks.json"))
    assert person.click("Open tasks.json").line == 3


TASK = '{"id": "é", "intent": "Say \\"reviewed\\": false", "reviewed": false}'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('\ufeff{\r\n "tasks": [T],\r\n "reviewed" : "no"\r\n}', None),
        ('{"tasks": [T]}\n', '{"reviewed": true, "tasks": [T]}\n'),
        (" [T]\n", ' {"reviewed": true, "tasks": [T]}\n'),
        ("T\r\nU\r\n", '{"reviewed": true}\r\nT\r\nU\r\n'),
        ('\n{"reviewed": "no"}\nT\nU', None),
        ("{}\nT\nU\n", '{"reviewed": true}\nT\nU\n'),
    ],
)
def test_marking_tasks_as_reviewed_changes_nothing_else(tmp_path, before, after):
    def saved(text):
        return text.replace("T", TASK).replace("U", TASK.replace("é", "b")).encode()

    (path := tmp_path / "tasks.json").write_bytes(saved(before))
    mark_reviewed(path)
    assert path.read_bytes() == saved(after or before.replace('"no"', "true"))
    assert read_tasks(path, needs_review=True).is_reviewed


async def test_an_open_file_that_is_only_behind_an_adoption_does_not_hold_up_the_next(project):
    nights = [propose(project, CLAUDE=rule) for rule in ("Be brief.", "Be kind.")]
    async with lsp_session(project.root) as editor:
        editor.open(project.root / "CLAUDE.md")
        for night in nights:
            await editor.execute("tallow.adopt", {"run": night})
            await editor.until(lambda: editor.messages)
            assert editor.messages.pop().text.startswith("Adopted")
    assert [*rules_of(project.read("CLAUDE.md"))] == ["Be brief.", "Be kind."]


async def test_a_client_that_declares_no_buttons_gets_a_refusal_as_a_plain_message(project):
    async with lsp_session(project.root, has_buttons=False) as editor:
        await editor.execute("tallow.adopt")
        [refusal] = await editor.until(lambda: editor.messages)
    assert (refusal.text[:22], refusal.buttons) == ("No proposal is pending", [])


def test_a_button_for_a_proposal_that_is_gone_offers_the_one_that_is_left(project):
    gone, left = (propose(project, CLAUDE=rule) for rule in ("Be brief.", "Be kind."))
    person = Person(project)
    person.do(Discard(gone, confirmed=True))
    person.do(Adopt(gone))
    assert project.read("CLAUDE.md") == NOTES
    person.click("Review what is pending")
    assert [diff["run"] for diff in person.results[0].params["diffs"]] == [left]


def test_tasks_are_sent_only_as_the_user_saw_them(project):
    project.configure(night={"model": {"backend": "anthropic", "name": "any"}})
    path, person = project.root / "tasks.json", Person(project)
    path.write_text('[{"id": "a", "intent": "Read."}]')
    person.do(MarkReviewed())
    path.write_text('[{"id": "b", "intent": "Harvested since."}]')
    person.click("Mark as Reviewed")
    assert "reviewed" not in path.read_text()
    person.click("Mark as Reviewed")
    assert "reviewed" in path.read_text()

    # A private task may have been deleted in the editor alone.
    person.window = Window({path: path.as_uri()})
    assert person.click("Run night").save == [path.as_uri()]
