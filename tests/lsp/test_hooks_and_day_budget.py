"""Hooks and the day's budget, as an editor sets them up and shows them."""

import json
from types import SimpleNamespace

import pytest

from tallow.hooks import calls
from tallow.lsp.window import Window
from tallow.meter.day_caps import find_day_caps
from tallow.views.buttons import DayBudget, ManageHooks, RaiseBudget
from tests.support.cockpit import Cockpit
from tests.support.dialogs import Person
from tests.support.lsp_client import lsp_session
from tests.support.own_logs import spend, users_config

MINE = '{\n  "model": "opus"\n}\n'
OWN = "Your own sessions"


@pytest.fixture
def settings(scratch_user):
    (path := scratch_user / ".claude/settings.json").parent.mkdir()
    path.write_text(MINE)
    return path


def shown(person):
    return {row["label"]: row["description"] for row in person.rows(OWN)}


def test_hooks_change_a_file_only_after_a_confirmation_that_names_it(project, settings):
    person = Person(project)
    assert shown(person) == {}
    person.do(ManageHooks())
    person.click("Claude Code")
    assert "Changes ~/.claude/settings.json" in person.click("Install hooks").lines
    person.window = Window({settings: settings.as_uri()})
    person.click("Install")
    assert settings.read_text() == MINE
    person.window = Window()
    person.click("Save and Install")
    assert "tallow.hooks" in settings.read_text()
    assert person.titles == ["Set a day's budget"]
    assert shown(person) == {"Day's budget": "none", "Hooks": "in Claude Code"}

    person.do(ManageHooks())
    assert "Changes ~/.claude/settings.json" in person.click("Remove hooks").lines
    assert settings.read_text() != MINE
    person.click("Remove")
    assert (settings.read_text(), shown(person)) == (MINE, {})


def test_what_is_wrong_with_the_hooks_comes_with_its_remedy(project, settings):
    person = Person(project)
    settings.write_text("{\n,}")
    person.do(ManageHooks("install", ["claude"]))
    assert person.click("Open settings.json") == settings

    settings.write_text(MINE)
    person.do(ManageHooks("install", ["claude"], confirmed=True))
    written = json.loads(settings.read_text())
    written["hooks"].popitem()
    settings.write_text(json.dumps(written))
    assert "`tallow" not in " ".join(person.do(ManageHooks(agents=["claude"])).lines)
    person.click("Install Again")
    person.click("Install")
    assert person.do(ManageHooks(agents=["claude"])).question == "Claude Code has Tallow's hooks."


def test_the_status_line_is_added_on_request_and_goes_with_the_hooks(project, settings):
    person = Person(project)
    person.do(ManageHooks("install", ["claude"], confirmed=True))
    person.do(ManageHooks())
    assert "hooks and status line in Claude Code?" in person.click("Add the status line").question
    assert "statusLine" not in settings.read_text()
    person.click("Install")
    assert "tallow statusline" in json.loads(settings.read_text())["statusLine"]["command"]
    person.do(ManageHooks())
    assert "Add the status line" not in person.titles
    person.click("Remove hooks")
    person.click("Remove")
    assert settings.read_text() == MINE
    assert "no status line" in person.do(ManageHooks("install", ["codex"], status_line=True)).text


async def test_a_session_that_skips_the_hooks_is_told_of_once(project, settings):
    users_config("[usage]\nmax_tokens_per_day = 90_000\n")
    person = Person(project)
    person.do(ManageHooks("install", ["claude"], confirmed=True))
    calls.note("claude", "hooked")
    spend(project.root, "first", session="hooked")
    async with lsp_session(project.root) as editor:
        await editor.until(lambda: "today 100 " in editor.status.text)
        assert shown(person)["Hooks"] == "in Claude Code"
    assert editor.messages == []
    async with lsp_session(project.root) as editor:
        for number in (2, 3):
            spend(project.root, f"reply {number}", session=f"bare{number}")
            await editor.until(lambda: f"today {number}00 " in editor.status.text)  # noqa: B023
    assert [each.buttons for each in editor.messages] == [["Show why"]]
    assert shown(person)["Hooks"] == "not working in Claude Code"
    assert "without calling the hooks" in person.do(ManageHooks(agents=["claude"])).lines[0]


def test_a_days_budget_is_set_raised_made_to_stop_and_removed(project):
    person, mine = Person(project), users_config("# Mine\n")
    person.do(DayBudget())
    person.click("Set a budget for all projects")
    assert person.type("50%").problem
    assert person.type("plenty").problem
    person.type("$20")
    assert person.titles == ["Install hooks"]
    assert shown(person) == {"Today": "$0.00 / $20 · all projects", "Hooks": "not installed"}

    def choose(title):
        person.do(DayBudget())
        return person.click(title)

    choose("Raise to $40 for today")
    assert "/ $40" in shown(person)["Today"]
    choose("Stop agents at the budget")
    assert mine.read_text() == '# Mine\n\n[usage]\nmax_usd_per_day = 20\nmode = "stop"\n'
    choose("Only warn at the budget")
    assert 'mode = "warn"' in mine.read_text()
    assert choose("Change it").value == "$20"
    choose("Remove it")
    assert shown(person) == {}

    choose("Set a budget for this project")
    person.type("5000")
    assert "max_tokens_per_day = 5000" in project.read("tallow.toml")
    assert shown(person)["Today"] == "0 / 5k · this project"


@pytest.mark.parametrize(
    ("since", "spent", "said", "row"),
    [
        ("50000", 1, "higher already", "1.2k / 50k"),
        ("0", 1, "no limit", "1.2k / no limit"),
        (None, 1800, "2.4k is spent already", "3k / 6k"),
    ],
)
def test_an_old_notification_never_lowers_todays_budget_or_leaves_it_spent(
    project, since, spent, said, row
):
    project.configure(usage={"max_tokens_per_day": 1000})
    person = Person(project)

    def use(reply, tokens):
        spend(project.root, reply, tokens)
        project.tallow("usage")

    use("first", 1200)
    [offer] = Cockpit(project).execute("tallow.raiseBudget")
    if since:
        person.do(RaiseBudget("usage.max_tokens_per_day", amount=since, today=True))
    use("second", spent)
    assert said in person.do(offer.buttons[0].action).text
    assert shown(person)["Today"] == f"{row} · this project"


def test_each_of_two_caps_is_changed_from_its_own_amount(project):
    users_config("[usage]\nmax_tokens_per_day = 5000\nmax_usd_per_day = 20\n")
    person = Person(project)
    person.do(DayBudget())
    changes = [each.action for each in person.buttons if each.title == "Change it"]
    assert {person.do(each).value for each in changes} == {"5000", "$20"}


def test_a_linked_work_tree_changes_the_file_that_has_the_budget(project, tmp_path):
    project.git("worktree", "add", "-q", str(linked := tmp_path / "linked"))
    project.configure(usage={"max_tokens_per_day": 5000})
    person = Person(SimpleNamespace(root=linked))

    def stops_after(title):
        person.do(DayBudget())
        person.click(title)
        return [each.stops for each in find_day_caps(linked).caps]

    assert stops_after("Stop agents at the budget") == [True]
    assert stops_after("Only warn at the budget") == [False]
    assert stops_after("Remove it") == []
