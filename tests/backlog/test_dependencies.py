from pathlib import Path

import pytest

from tallow.backlog.files import parse_backlog

BOARD = """\
development_status:
  epic-1: in-progress
  1-1-a: done
  1-2a-b: backlog
  1-2b-c: backlog
  1-20-d: backlog
  epic-2: backlog
"""


def read(name, text):
    return parse_backlog(Path(name), text)


@pytest.mark.parametrize(
    ("rest", "keys"),
    [
        ("  2-1-e: {status: backlog, depends_on: [1-1-A, Story 1.20]}", "1-1-a 1-20-d"),
        ("  2-1-e: {status: backlog, dependencies: '1-2, 1-01'}", "1-2a-b 1-2b-c 1-1-a"),
        ("  2-1-e: {status: backlog, depends_on: Epic 1}", "1-1-a 1-2a-b 1-2b-c 1-20-d"),
        ("  2-1-e: {status: backlog, depends_on: none}", ""),
        ("  2-1-e: backlog\ndependencies:\n  2-1: [1-1, a bank]\n  tools: [git]", "1-1-a"),
        ("  2-1-e: backlog\ndependencies:\n- {story: 2-1-e, depends_on: [1-2a]}", "1-2a-b"),
        ("  2-1-e: backlog\ndependencies:\n  2-1-e: {blocks: [1-1]}", ""),
    ],
)
def test_a_boards_dependencies_become_whole_keys(rest, keys):
    backlog = read("b.yaml", BOARD + rest)
    assert backlog.find("2-1-e").depends_on == tuple(keys.split())
    assert not backlog.problems


@pytest.mark.parametrize(
    ("remark", "keys"),
    [
        ("(depends on T001, T003)", "T001 T003"),
        ("(Depends on: T001 and t002)", "T001 T002"),
        ("(depends on T001\N{EN DASH}T003)", "T001 T002 T003"),
        ("; depends on T001, T002\n  - as T003 did", "T001 T002"),
        (", depends on T001. Write it as UTF-8", "T001"),
        ("(depends on the weather)", ""),
        ("\n  - [ ] T005 step (depends on T004)", ""),
    ],
)
def test_a_checklists_dependencies(remark, keys):
    backlog = read("t.md", f"- [ ] T001 a\n- [ ] T002 b\n- [ ] T003 c\n- [ ] T004 d {remark}")
    assert backlog.find("T004").depends_on == tuple(keys.split())
    assert not backlog.problems


@pytest.mark.parametrize(
    ("first", "second", "stopped", "cause"),
    [
        ("[ ] T01 (depends on T09)", "[ ] T02", [1], "'T09', which is no story"),
        ("[ ] T01 (depends on T02)", "[ ] T02 (depends on T01)", [1, 2], "circle"),
        ("[ ] T01 (depends on T01)", "[ ] T02", [1], "circle"),
        ("[x] T01 (depends on T02, T09)", "[ ] T02 (depends on T01)", [], ""),
    ],
)
def test_an_unclear_order_stops_only_the_stories_concerned(first, second, stopped, cause):
    backlog = read("t.md", f"- {first}\n- {second}\n- [ ] T03")
    assert [story.line for story in backlog.stories if not story.startable] == stopped
    assert [problem.line for problem in backlog.problems if cause in problem.message] == stopped


def test_a_dependency_in_prose_is_only_a_warning():
    backlog = read("b.yaml", BOARD + "  2-1-e: {status: backlog, depends_on: [a bank account]}")
    assert backlog.find("2-1-e").startable
    assert [problem.severity for problem in backlog.problems] == ["warning"]


@pytest.mark.parametrize(("mark", "exclusive"), [("[P]", [False, True]), ("", [False, False])])
def test_using_the_parallel_mark_makes_other_items_exclusive(mark, exclusive):
    stories = read("t.md", f"- [ ] T01 {mark} a\n- [ ] T02 b").stories
    assert [story.exclusive for story in stories] == exclusive


@pytest.mark.parametrize(
    "text",
    [
        "development_status:\n  epic-1: Blocked\n  1-1: backlog\n  2-1: backlog",
        "development_status:\n  epic-01: {status: blocked}\n  1-1: backlog\n  2-1: backlog",
        "epics:\n- {id: 1, status: blocked, stories: [{id: 1-1, status: todo}]}",
    ],
)
def test_a_blocked_epic_holds_its_stories(text):
    assert [story.key for story in read("b.yaml", text).stories if story.held] == ["1-1"]


def test_a_misspelt_checkpoint_stops_its_story():
    backlog = read("stories.yaml", "- {id: a, title: T, description: D, spec_checkpiont: true}")
    assert "Did you mean spec_checkpoint?" in backlog.problems[0].message
    assert not backlog.stories[0].startable
