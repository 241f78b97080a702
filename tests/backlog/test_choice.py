import pytest

from tallow.backlog.choice import explain_choice
from tallow.backlog.files import parse_backlog
from tallow.backlog.locate import find_backlog
from tallow.config.load import load_settings
from tallow.onboarding.doctor import examine
from tallow.onboarding.init import init_project
from tallow.runs.project import find_project
from tallow.store.database import Store
from tallow.store.runs import Selection
from tallow.stories.selection import passed_over
from tallow.views.editor.menu import menu
from tests.backlog.test_locate import write
from tests.support.backlogs import FLAT_KIRO, PLANS
from tests.support.lsp_client import lsp_session
from tests.support.project import ONE_STORY, SampleProject


def offers(project):
    with Store() as store:
        return {each.button.title: each.about for each in menu(store, find_project(project.root))}


def backlog_check(project):
    checks = examine(project.root, try_commands=False)
    return next((check.level, check.detail) for check in checks if check.name == "backlog")


def test_a_newer_format_never_displaces_a_checklist_with_work(tmp_path):
    for name in ("flat kiro", "openspec", "fix plan"):
        write(tmp_path / PLANS[name].name, PLANS[name].text)
    write(tmp_path / "BACKLOG.md", "## US-1: A\nStatus: open\n")
    checklist = write(tmp_path / "docs/todo.md")
    assert find_backlog(tmp_path, None) == checklist


def test_headings_with_boxes_keep_the_turn_that_they_had_as_a_checklist(tmp_path):
    headings = write(tmp_path / "BACKLOG.md", "## US-1: A\nStatus: open\n- [ ] b\n")
    write(tmp_path / "docs/todo.md")
    assert find_backlog(tmp_path, None) == headings


@pytest.mark.parametrize(
    ("plan", "is_named"), [("flat kiro", False), ("openspec", False), ("fix plan", True)]
)
def test_init_names_no_backlog_that_will_soon_be_over(tmp_path, plan, is_named):
    name = PLANS[plan].name
    write(tmp_path / name, PLANS[plan].text)
    assert init_project(tmp_path).notes[0].startswith(f"Backlog: {name}")
    assert load_settings(tmp_path).stories.backlog == (name if is_named else None)


@pytest.mark.parametrize(
    ("boxes", "configured", "chosen", "why", "others"),
    [
        ("x  ", None, "b", "it is the first found with work left", "ca"),
        ("xx ", None, "c", "it is the only one with work left", "ab"),
        ("xxx", None, "a", "it is the first found, and none has work left", "bc"),
        ("x x", "specs/c/tasks.md", "c", "stories.backlog names it", "ba"),
    ],
)
def test_the_choice_is_explained(tmp_path, boxes, configured, chosen, why, others):
    for name, box in zip("abc", boxes, strict=True):
        write(tmp_path / f"specs/{name}/tasks.md", f"- [{box}] A task\n")
    write(tmp_path / "TODO.md", "Only words.\n")
    choice = explain_choice(tmp_path, configured)
    assert tmp_path / choice.chosen.name == find_backlog(tmp_path, configured)
    assert (choice.chosen.name, choice.why) == (f"specs/{chosen}/tasks.md", why)
    assert [each.name for each in choice.others] == [f"specs/{n}/tasks.md" for n in others]


def test_the_commands_and_the_menu_name_the_others(tmp_path):
    project = SampleProject(tmp_path, ONE_STORY)
    assert "choice" not in project.json("backlog")
    assert "Choose backlog…" not in offers(project)
    project.commit(FLAT_KIRO.files)
    assert project.json("backlog")["choice"] == {
        "path": "tasks.md",
        "format": "Markdown checklist",
        "to_do": 1,
        "total": 1,
        "why": "it is the first found with work left",
        "others": [{"path": FLAT_KIRO.name, "format": "Kiro spec", "to_do": 3, "total": 5}],
    }
    assert "This is tasks.md, as it is the first found" in project.tallow("backlog").stdout
    said = (
        "The backlog is tasks.md, as it is the first found with work left. "
        f"Others: {FLAT_KIRO.name} (3 to do)."
    )
    assert project.json("run", "--dry-run")["warnings"] == [said]
    assert backlog_check(project) == ("ok", f"tasks.md: 1 of 1 to do\n{said}")
    assert offers(project)["Choose backlog…"] == "now tasks.md"

    project.configure(stories={"backlog": "tasks.md"})
    assert project.json("run", "--dry-run")["warnings"] == []
    project.commit({"tasks.md": "- [x] Finished\n"})
    [warning] = project.json("run", "--dry-run")["warnings"]
    assert "as stories.backlog names it. Others: .kiro/" in warning


async def test_what_is_done_on_the_runs_branch_is_shown_as_done(tmp_path):
    project = SampleProject(tmp_path, ONE_STORY + "- [ ] T002 More (depends on T001)\n")
    project.configure(stories={"branch": "work", "review": False})
    project.tallow("run", "--max-stories", "1")
    assert "[x]" not in project.read("tasks.md")
    assert [story["status"] for story in project.json("backlog")["stories"]] == ["done", "todo"]
    assert backlog_check(project) == ("ok", "tasks.md: 1 of 2 to do")
    assert offers(project)["Run stories"] == "1 to do"
    async with lsp_session(project.root) as editor:
        editor.open(path := project.root / "tasks.md")
        starts = [lens for lens in await editor.lenses(path) if lens.command.title == "Run"]
    assert [lens.range.start.line for lens in starts] == [3]


def test_a_run_names_what_it_passes_over_and_is_brief_about_hundreds(tmp_path):
    rows = "".join(f"  2-{number}-x: review\n" for number in range(300))
    board = (
        "development_status:\n  1-1-a: in-progress\n  1-2-b: awaiting-operator\n"
        f"  1-3-c: deprecated\n  1-4-d: backlog\n{rows}"
    )
    project = SampleProject(tmp_path, "- [x] Start\n")
    project.commit({"sprint-status.yaml": board})
    [warning] = project.json("run", "--dry-run")["warnings"]
    assert warning.startswith(
        "Passed over: 1-1-a (in progress); 1-2-b (waiting on a person); 2-0-x"
    )
    assert warning.endswith("2-7-x and 292 more (in review)")
    backlog = parse_backlog(project.root / "sprint-status.yaml", board)
    assert [*passed_over(backlog, Selection(epic="2"))] == ["in review"]
    assert passed_over(backlog, Selection(story="1-4-d")) == {}
