from pathlib import Path

import pytest

from tallow.backlog.files import mark_done, parse_backlog, read_backlog, restore_status
from tallow.backlog.formats import kind_of
from tallow.backlog.model import Status
from tallow.backlog.specs import story_context
from tallow.store.runs import Selection
from tallow.stories.selection import foresee
from tests.backlog.test_samples import WAYS_TO_SAVE
from tests.support.backlogs import (
    FIX_PLAN,
    FLAT_KIRO,
    HEADINGS,
    NESTED_KIRO,
    OPENSPEC,
    PLANS,
    SPEC_KIT,
)

each_plan = pytest.mark.parametrize("plan", PLANS.values(), ids=PLANS)


def saved(folder, name, text):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def statuses(text, name="BACKLOG.md"):
    return {story.key: story.status for story in parse_backlog(Path(name), text).stories}


def changed_lines(before, after):
    pairs = zip(before.splitlines(), after.splitlines(), strict=True)
    return [new.strip() for old, new in pairs if old != new]


@pytest.mark.parametrize("save", WAYS_TO_SAVE.values(), ids=WAYS_TO_SAVE)
@each_plan
def test_a_plan_gives_the_same_work_however_it_was_saved(plan, save):
    backlog = parse_backlog(Path(plan.name), save(plan.text))
    assert [story.key for story in foresee(backlog, Selection())[0]] == plan.to_do
    assert backlog.problems == ()


@each_plan
def test_each_mark_can_be_taken_back_to_the_byte(plan, tmp_path):
    path = saved(tmp_path, plan.name, WAYS_TO_SAVE["crlf and bom"](plan.text))
    for key in plan.to_do:
        before, story = path.read_bytes(), read_backlog(path).find(key)
        mark_done(path, key)
        assert read_backlog(path).find(key).status is Status.DONE
        restore_status(path, key, story.written_status)
        assert path.read_bytes() == before
        mark_done(path, key)
    assert foresee(read_backlog(path), Selection()) == ([], [])


@pytest.mark.parametrize(
    ("plan", "keys", "lines"),
    [
        (FLAT_KIRO, ["2.1"], ["- [x] 2.1 Total the loaves"]),
        (
            FLAT_KIRO,
            ["2.1", "2.2"],
            ["- [x] 2. Report", "- [x] 2.1 Total the loaves", "- [x] 2.2 Flag a late order"],
        ),
        (NESTED_KIRO, ["2-ring-the-bell"], ["- [x] 2. Ring the bell", "- [x] 2.2 Ring it once"]),
        (OPENSPEC, ["1.2"], ["- [x] 1.2 Refuse a late return", "- [x] 1.2.1 Say why"]),
        (FIX_PLAN, ["read-the-tide-table"], ["- [x] Read the tide table", "- [x] In metres"]),
        (SPEC_KIT, ["T002"], ["- [x] T002 [P] [US1] Add the Plot model"]),
        (HEADINGS, ["US-2"], ["**Status:** ✅ Done (since May)"]),
        (HEADINGS, ["US-4"], ["- [x] It fits one page"]),
    ],
)
def test_marking_changes_only_the_status(plan, keys, lines, tmp_path):
    path = saved(tmp_path, plan.name, plan.text)
    for key in keys:
        mark_done(path, key)
    assert changed_lines(plan.text, path.read_text()) == lines


def test_an_agents_ticks_on_a_groups_sub_tasks_can_be_taken_back(tmp_path):
    path = saved(tmp_path, NESTED_KIRO.name, NESTED_KIRO.text.replace("[ ] 2.2", "[x] 2.2"))
    story = parse_backlog(path, NESTED_KIRO.text).find("2-ring-the-bell")
    assert read_backlog(path).find(story.key).status is Status.DONE
    restore_status(path, story.key, story.written_status)
    assert path.read_text() == NESTED_KIRO.text


@pytest.mark.parametrize("plan", [FLAT_KIRO, NESTED_KIRO, OPENSPEC, FIX_PLAN, SPEC_KIT])
def test_keys_are_those_of_a_plain_checklist_since_spend_is_kept_under_them(plan):
    assert statuses(plan.text, plan.name).keys() <= statuses(plan.text, "tasks.md").keys()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- [-] 1. A\n- [~] 2. B\n", {"1-a": "in-progress", "2-b": "todo"}),
        ("- [ ] 1. A\n  - [-] 1.1 B\n", {"1-a": "in-progress"}),
        ("- [-] 1. A\n  - [x] 1.1 B\n  - [ ] 1.2 C\n", {"1-a": "todo"}),
        ("- [-] 1. A\n  - [x] 1.1 B\n  - [-] 1.2 C\n", {"1-a": "in-progress"}),
        ("- [ ] 1. A\n  - [x] 1.1 B\n  - [ ]* 1.2 C\n    - [ ] D\n", {"1-a": "done"}),
        ("- [ ] 1. A\n  - [ ]* 1.1 B\n    - [ ] C\n  - [ ] 1.2 D\n", {"1-a": "todo"}),
        ("- [x] 1. A\n  - [ ] 1.1 B\n", {"1-a": "done"}),
        ("- [ ] 1. A\n  - [ ]* 1.1 B\n", {"1-a": "skipped"}),
        ("- [ ] 1. A\n  - Do it\n  - [ ]* 1.1 B\n", {"1-a": "todo"}),
        ("- [ ] 1. A\n  - Do it\n- [ ] 1.1 B\n", {"1-a": "todo", "1.1": "todo"}),
        ("- [ ]* 1. A\n- [ ] 1.1 B\n", {"1.1": "skipped"}),
        ("- [ ]\\* 1. A\n- [ ] **2. B**\n", {"1-a": "skipped", "2-b": "todo"}),
    ],
)
def test_kiros_marks(text, expected):
    assert statuses(text, FLAT_KIRO.name) == expected


@pytest.mark.parametrize(
    ("line", "status", "marked"),
    [
        ("Status: open", "todo", "Status: done"),
        ("- **Status**: NOT STARTED", "todo", "- **Status**: DONE"),
        ("> Status: 🔴 **To Do**", "todo", "> Status: ✅ **Done**"),
        ("Points: 3 | Status: `Ready` | P1", "todo", "Points: 3 | Status: `Done` | P1"),
        ("| **Status** | Planned |", "todo", "| **Status** | Done |"),
        ("Status: [ ] Planned", "todo", "Status: [x] Done"),
        ("Status: Ready for development", "todo", "Status: Done"),
        ("Status: Planned for May", "todo", "Status: Done for May"),
        ("Status: Ready for QA", "review", "Status: Done"),
        ("Status: Pending review", "review", "Status: Done"),
        ("Status: Ready for review", "review", "Status: Done"),
        ("Status: 🔄 In Progress", "in-progress", "Status: ✅ Done"),
        ("Status: ✅", "done", "Status: ✅"),
        ("Status: ❌ Cancelled, see US-9", "skipped", "Status: ❌ Cancelled, see US-9"),
    ],
)
def test_status_lines(line, status, marked, tmp_path):
    path = saved(tmp_path, "BACKLOG.md", f"## US-1: A\n{line}\n- [ ] b\n")
    backlog = read_backlog(path)
    assert (backlog.find("US-1").status, backlog.problems) == (status, ())
    mark_done(path, "US-1")
    assert path.read_text() == f"## US-1: A\n{marked}\n- [ ] b\n"


@pytest.mark.parametrize(
    "text",
    [
        "## P0: Urgent\nStatus: open\n- [ ] a\n",
        "## Phase 1\n**Status:** In progress\n**Acceptance Criteria:**\n- [ ] a\n",
        "## API-2: Search\nStatus: In progress\n- [ ] a\n- [ ] b\n",
        "## API-2: Search\n- [ ] a\n- [ ] b\n**Acceptance criteria:** It is quick.\n",
        "## API-2: Search\n**Exit criteria:**\n- [ ] a\n",
        "## US1: Sign in\n- [ ] T001 a\n",
        "## US1: Sign in\nAs a cook\n- [ ] T001 a\n- [ ] T002 b\n",
        "## API-1: Search\nStatus: Doing\n- [ ] a\n## API-2: Later\nStatus: Planned\n",
        "## 1. A\nStatus: open\n## 2. B\nStatus: open\n## 3. C\n- [ ] a\n## 4. D\n- [ ] b\n",
        "## 1. A\nStatus: open\n## 2. B\nStatus: open\n## 3. Aims\n## 4. Risks\n",
        "## Feature 1: Search\n- [ ] a\n## Feature 2: Sort\n- [ ] b\n",
        "# Plan\nStatus: Draft\n## Acceptance criteria\n- [ ] a\n",
        "- [ ] a\n- [ ] b\n## BUG-1: It hangs\nStatus: open\n",
        "- [ ] a\n```\n## US-1: An example\nStatus: open\n## US-2: Another\nStatus: open\n```\n",
    ],
)
def test_boxes_under_a_topic_stay_a_checklist(text):
    assert kind_of(Path("TODO.md"), text).module == "checklist"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Story 1.2: A\nStatus: open\n### TASK-1: B\nStatus: done\n", {"Story-1.2": "todo"}),
        ("## F-1: A\nStatus: open\n### F-2: B\nStatus: open\n", {"F-2": "todo"}),
        ("## ✅ [US-1] A\n### Acceptance criteria\n- [ ] b\n", {"US-1": "done"}),
        ("## US-1: A\n**Acceptatiecriteria:**\n- [ ] b\n- Status: done or not\n", {"US-1": "todo"}),
        ("## US-1: A\nAs a cook\n- [ ] Status: done is green\n", {"US-1": "todo"}),
        ("## US-1: A\nAs a cook\n- [ ] AC-1 b\n", {"US-1": "todo"}),
        ("## 1. Pay\nStatus: open\n## 2. Tip\nStatus: done\n", {"pay": "todo", "tip": "done"}),
        (
            "## 1. A\nStatus: new\n## 2. B\nStatus: new\n## 3. C\nStatus: new\n- [ ] c\n## 4. D\n",
            {"a": "todo", "b": "todo", "c": "todo", "d": "skipped"},
        ),
        ("## Feature 1.1: A\n**Acceptance criteria:**\n- [ ] b\n", {"Feature-1.1": "todo"}),
        ("## Feature 1\nStatus: open\n## US-1: A\nStatus: open\n", {"US-1": "todo"}),
        ("## Template\n### US-0: X\nStatus: open\n## US-1: A\nStatus: new\n", {"US-1": "todo"}),
        ("## Email templates\n### US-1: A\nStatus: open\n", {"US-1": "todo"}),
        ("## US-1: A\nStatus: Ready to deploy\n", {"US-1": "skipped"}),
        ("## Done\n### US-1 A\nAs a cook\n- [ ] b\n", {"US-1": "done"}),
        (
            "## Pay\nStatus: open\nAs a cook\n## Tip\nStatus: done\nAs a guest\n",
            {"pay": "todo", "tip": "done"},
        ),
    ],
)
def test_which_headings_are_stories(text, expected):
    assert statuses(text) == expected


def test_what_is_not_run_in_a_file_of_headings_is_reported():
    text = "- [ ] Loose\n## US-1: A\nStatus: Maybe\n- [ ] a\n## US-2: B\n## US-3: C\n"
    problems = parse_backlog(Path("BACKLOG.md"), text).problems
    assert [(problem.line, problem.message[:24]) for problem in problems] == [
        (1, "This file's stories are "),
        (3, "'Maybe' is not a known s"),
        (5, "Skipped for want of a st"),
    ]
    assert "US-2, US-3" in problems[-1].message


@pytest.mark.parametrize(
    ("heading", "status"),
    [
        ("US-1: Pay ✅", "done"),
        ("US-1 ✅ pay", "done"),
        ("US-1: Pay ✅ COMPLETE (in May)", "done"),
        ("US-1: Pay - DONE", "done"),
        ("~~US-1: Pay~~", "done"),
        ("US-1: Mark an order as DONE", "todo"),
        ("US-1: Show a ✅ when it is paid", "todo"),
        ("US-1: Pay - NOT DONE", "todo"),
        ("US-1: Admin - Closed accounts", "todo"),
        ("US-1: Pay (blocked)", "skipped"),
        ("US-1: Pay ⏸️ DEFERRED TO JUNE", "skipped"),
        ("US-1: Pay [In Progress]", "in-progress"),
    ],
)
def test_a_heading_may_say_its_status_but_its_title_is_only_a_title(heading, status):
    assert statuses(f"## {heading}\nAs a cook\n- [ ] b\n") == {"US-1": status}


def test_a_checklists_items_stay_stories_beside_headings_that_have_no_boxes(tmp_path):
    text = "## Next\n- [ ] Sort them\n## BUG-1: A\nStatus: fixed\n## BUG-2: B\nStatus: open\n"
    path = saved(tmp_path, "TODO.md", text)
    assert statuses(text) == {"sort-them": "todo", "BUG-1": "done", "BUG-2": "todo"}
    assert read_backlog(path).problems == ()
    mark_done(path, "sort-them")
    assert changed_lines(text, path.read_text()) == ["- [x] Sort them"]
    restore_status(path, "sort-them", "[ ]")
    assert path.read_text() == text


def test_a_groups_long_name_is_not_copied_to_each_sub_task():
    text = f"- [ ] 1. {'Word ' * 2_000}\n- [ ] 1.1 A\n"
    assert len(parse_backlog(Path(FLAT_KIRO.name), text).find("1.1").text) < 600


def test_context_that_leads_outside_the_project_is_left_out(tmp_path):
    root, outside = tmp_path / "project", saved(tmp_path, "notes.md", "Words.\n")
    for name, text in FLAT_KIRO.files.items():
        saved(root, name, text)
    kept, *linked = (root / name for name in FLAT_KIRO.context)
    for path in linked:
        path.unlink()
        path.symlink_to(outside)
    assert story_context(root, Path(FLAT_KIRO.name), "2.1").files == (kept,)


def test_only_ralphs_own_file_is_a_fix_plan():
    assert statuses("## Future\n- [ ] A\n", "docs/hotfix_plan.md") == {"a": "todo"}


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Checkpoint - Ensure all tests pass", True),
        ("Final checkpoint", True),
        ("Run the full test suite and fix any failures", True),
        ("Run `pnpm test` to confirm the fix", True),
        ("Checkpoint the model every hundred steps", False),
        ("Checkpoint-aware resume", False),
        ("Checkpoint: saving\n  - [ ] 1.1 Write the file", False),
        ("Run the tests in CI", False),
        ("Run tests for each pull request", False),
        ("Run lint before a commit", False),
        ("Run migrations at start-up and validate the schema", False),
        ("Run health checks in parallel", False),
        ("Run-time tests", False),
        ("Run the tests\n  - [ ] 1.1 Cover the parser", False),
    ],
)
def test_only_a_task_that_asks_for_nothing_but_checks_may_change_nothing(title, expected):
    [story] = parse_backlog(Path(FLAT_KIRO.name), f"- [ ] 1. {title}\n").stories
    assert story.may_change_nothing is expected
