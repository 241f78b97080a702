from pathlib import Path

import pytest

from tallow.backlog.files import parse_backlog


def parse(text):
    return parse_backlog(Path("tasks.md"), text)


def keys(text):
    return [story.key for story in parse(text).stories]


@pytest.mark.parametrize("marker", ["-", "*", "+", "1.", "12)", "    -", "> -", "- Later\n  -"])
def test_any_list_marker_makes_an_item(marker):
    assert keys(f"# Plan\n\n{marker} [ ] Add a page\n") == ["add-a-page"]


@pytest.mark.parametrize(
    "other",
    [
        "---\nplan:\n- [ ] no\n---",
        "~~~\n- [ ] no\n~~~",
        "<!--\n\n- [ ] no\n\n-->",
        "- [a](https://example.invalid)",
        "- plain bullet",
    ],
)
def test_what_only_looks_like_an_item_is_ignored(other):
    backlog = parse(f"{other}\n\n- [ ] yes\n")
    assert [story.key for story in backlog.stories] == ["yes"]
    assert not backlog.problems


@pytest.mark.parametrize("row", ["-[ ] two", "- [] two", "- [ x] two", "[ ] two", "• [ ] two"])
@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_mistyped_item_is_pointed_out(row, gap):
    backlog = parse(f"- [ ] one\n{gap}{row}\n- [ ] three\n")
    assert [story.key for story in backlog.stories] == ["one", "three"]
    assert [(p.line, p.severity) for p in backlog.problems] == [(2 + len(gap), "warning")]


@pytest.mark.parametrize("opening", ["---\n", "---\n\n", "---\n# Plan\n", "---\nWhat is left:\n"])
def test_a_rule_on_the_first_line_hides_no_item(opening):
    assert keys(f"{opening}- [ ] T1 First\n\n---\n\n- [ ] T2 Second\n") == ["T1", "T2"]


def test_a_fence_that_is_never_closed_is_pointed_out():
    assert [p.line for p in parse("- [ ] one\n\n```\ncode\n\n- [ ] two\n").problems] == [6]


@pytest.mark.parametrize(("marker", "indent"), [("-", "  "), ("-", "\t"), ("1.", "  ")])
def test_a_story_holds_its_heading_and_steps(marker, indent):
    item = f"{marker} [ ] T001 [P] [US1] Sort\n{indent}- [x] by name\n{indent}- [ ] by date"
    first, second = parse(f"# Plan\n## Phase 2: Lists\n{item}\n{marker} [ ] T002 Page\n").stories
    assert first.text == f"## Phase 2: Lists\n\n{item}"
    assert (first.title, first.epic, second.key) == ("Sort", "2", "T002")


@pytest.mark.parametrize(
    ("text", "key", "title"),
    [
        ("T014a Sort", "T014a", "Sort"),
        ("**US-3:** Sort", "US-3", "Sort"),
        ("**US-3: Sort** fast", "US-3", "Sort fast"),
        ("1.2 - Sort", "1.2", "Sort"),
        ("OAuth2 login", "oauth2-login", "OAuth2 login"),
        ("3 new buttons", "3-new-buttons", "3 new buttons"),
        ("Добавить вход", "добавить-вход", "Добавить вход"),
        ("添加登录页面。", "添加登录页面", "添加登录页面。"),
        ("पेज जोड़ें", "पेज-जोड़ें", "पेज जोड़ें"),
        ("Cafe\u0301", "caf\xe9", "Cafe\u0301"),
    ],
)
def test_keys_and_titles(text, key, title):
    (story,) = parse(f"- [ ] {text}").stories
    assert (story.key, story.title) == (key, title)


def test_equal_slugs_are_numbered_and_ticking_moves_none():
    text = "- [ ] Test\n- [ ] test!\n- [ ] Test 2\n"
    assert keys(text) == keys(text.replace("[ ]", "[x]", 1)) == ["test", "test-3", "test-2"]


def test_long_and_wordless_items_keep_their_keys_when_reordered():
    rows = [f"- [ ] {text}" for text in ("word " * 30 + "a", "word " * 30 + "b", "🎉", "🐛")]
    assert keys("\n".join(rows)) == keys("\n".join(rows[::-1]))[::-1]
    assert len(set(keys("\n".join(rows)))) == 4


def test_a_phase_holds_its_subheadings_and_ends_at_the_next_heading():
    text = "## Phase 3: Lists\n### 1. Tests\n- [ ] a\n## Polish\n- [ ] b\n- [ ] 4.1 c\n"
    assert [story.epic for story in parse(text).stories] == ["3", None, "4"]


def test_a_repeated_id_starts_neither_but_leaves_the_rest():
    backlog = parse("- [ ] T001 a\n- [ ] T002 b\n- [ ] T001 c\n")
    assert [story.startable for story in backlog.stories] == [False, True, False]
    assert [(p.line, p.severity) for p in backlog.problems] == [(1, "error"), (3, "error")]


def test_an_empty_item_is_not_started():
    backlog = parse("- [ ]\n- [ ] real\n")
    assert [story.startable for story in backlog.stories] == [False, True]
    assert [problem.line for problem in backlog.problems] == [1]
