from pathlib import Path

import pytest

from tallow.backlog.files import parse_backlog


def parse(text):
    return parse_backlog(Path("sprint-status.yaml"), text)


def board(*rows):
    return parse("development_status:\n" + "".join(f"  {row}\n" for row in rows))


def startable(backlog):
    return [story.key for story in backlog.stories if story.startable]


@pytest.mark.parametrize(
    ("value", "status", "written"),
    [
        ("Ready_For Dev", "todo", "Ready_For Dev"),
        ("'IN PROGRESS'", "in-progress", "IN PROGRESS"),
        ("done#shipped", "done", "done"),
        ("done#note: shipped", "done", "done"),
        ('"review"#soon', "review", "review"),
        ("{name: done, status: draft}", "todo", "draft"),
        ("\n    Status: complete", "done", "complete"),
        ("included", "skipped", "included"),
    ],
)
def test_spellings(value, status, written):
    backlog = board(f"1-1-a: {value}")
    assert [(s.status, s.written_status) for s in backlog.stories] == [(status, written)]
    assert not backlog.problems


def test_an_unknown_word_is_skipped_with_a_warning():
    backlog = board("1-1-a: someday")
    assert backlog.stories[0].status == "skipped"
    assert [(p.line, p.severity) for p in backlog.problems] == [(2, "warning")]


def test_only_stories_are_stories():
    others = ["epic-1", "x-retrospective", "sprint-2", "deferred-work", "# 1-9-gone"]
    stories = ["sprint-2-demo", "e-01-2-x", "2-6a-x", "1-1-вход_в", "010", "1.10"]
    assert startable(board(*(f"{key}: backlog" for key in others + stories))) == stories


def test_a_story_number_outranks_the_epic_above_it():
    backlog = board("epic-1: done", "2-1-a: backlog", "e-03-2-b: backlog", "loose: backlog")
    assert [story.epic for story in backlog.stories] == ["2", "3", "1"]


@pytest.mark.parametrize(
    "header",
    ["story_location: {project-root}/docs", 'story_location: "C:\\Users\\me"', "Sprint board"],
)
def test_an_invalid_header_is_reported_and_the_rows_are_read(header):
    backlog = parse(f"project: x\n{header}\ndevelopment_status:\n  1-1-a: backlog\n")
    assert startable(backlog) == ["1-1-a"]
    assert [(p.line, p.severity) for p in backlog.problems] == [(2, "warning")]


@pytest.mark.parametrize(
    "bad_row",
    [
        "  1-2-b:backlog",
        "  1-2-b backlog",
        "  1-2-b:",
        "  1-2-b: [backlog]",
        "  1-2-b: {name: x}",
        '  1-2-b: "backlog',
        "  1-2-b: backlog: soon",
        "  1-2-b: *missing",
        "  1-2-b: &shared backlog",
        "  - 1-2-b: backlog",
        "   1-2-b: backlog",
        " 1-2-b: backlog",
        "\t1-2-b: backlog",
        "1-2-b: backlog",
        "=======",
    ],
)
@pytest.mark.parametrize("after", [[], ["1-3-c"]])
def test_a_bad_row_gets_an_error_and_the_others_can_start(bad_row, after):
    rest = "".join(f"  {key}: backlog\n" for key in after)
    backlog = parse(f"development_status:\n  1-1-a: backlog\n{bad_row}\n{rest}")
    assert startable(backlog) == ["1-1-a", *after]
    assert [(p.line, p.severity) for p in backlog.problems] == [(3, "error")]


@pytest.mark.parametrize("indent", ["\t", " ", "    "])
def test_a_badly_indented_first_row_does_not_hide_the_others(indent):
    backlog = parse(f"development_status:\n{indent}a: draft\n  b: draft\n  c: draft\n")
    assert startable(backlog) == ["b", "c"]
    assert [problem.line for problem in backlog.problems] == [2]


def test_a_repeated_key_is_reported_on_both_lines_and_starts_neither():
    backlog = board("1-1-a: done", "1-2-b: backlog", "1-1-a: backlog")
    assert startable(backlog) == ["1-2-b"]
    assert [problem.line for problem in backlog.problems] == [2, 4]


def test_the_text_holds_comments_and_extras():
    plain, mapped = board(
        "1-1-shelf-list: backlog # by family",
        "  # newest first",
        "1-2-b:",
        "  name: Loans",
        "  status: backlog",
        "# Next epic",
    ).stories
    assert plain.text == "1-1-shelf-list: backlog # by family\n  # newest first"
    assert mapped.text == "1-2-b:\n  name: Loans\n  status: backlog"
    assert (plain.title, mapped.title) == ("shelf list", "Loans")


def test_a_list_of_epics():
    backlog = parse("""\
location: {project-root}/docs
epics:
- id: epic-7
  stories:
  - title: Shelves
    id: 1.10
    status: done
  - id: loans
    title: Bad: title
    status: pending
    dependencies: [1.10]
  - title: No id
""")
    assert [(s.key, s.line, s.status, s.epic) for s in backlog.stories] == [
        ("1.10", 6, "done", "1"),
        ("loans", 8, "todo", "7"),
    ]
    assert backlog.stories[0].text == "- title: Shelves\n  id: 1.10\n  status: done"
    assert [problem.line for problem in backlog.problems] == [1, 9, 12]
