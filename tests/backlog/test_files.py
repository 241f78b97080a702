import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tallow.backlog.files import (
    mark_awaiting_operator,
    mark_done,
    parse_backlog,
    read_backlog,
    restore_status,
)
from tallow.backlog.formats import MAX_BACKLOG_BYTES
from tallow.system.errors import InputError, TallowError

unhurried = settings(deadline=None, database=None, suppress_health_check=list(HealthCheck))
notes = st.text(st.characters(codec="utf-8", exclude_characters="\r\n"), max_size=20)
line_ends = st.sampled_from(["\n", "\r\n", "\r"])
SHAPES = [
    ("tasks.md", "# Plan", "- {status} T{n}0 {note}", ["[ ]", "[\xa0]"], "[x]"),
    ("tasks.md", "", "1. {status} T{n}0 [ ] x{end}   - [ ] {note}", ["[ ]"], "[x]"),
    ("b.yaml", "development_status:", "  T{n}0: {status} # {note}", ["draft", "To Do"], "done"),
    ("b.yaml", "development_status:", "  T{n}0:  '{status}'#{note}", ["review"], "done"),
    (
        "b.yaml",
        "at: {{project-root}}/x{end}development_status:",
        "  T{n}0: # {note}{end}    name: draft{end}    status: {status}",
        ["draft"],
        "done",
    ),
    (
        "b.yaml",
        "epics:{end}- stories:",
        "  - {{id: T{n}0, title: draft é, status: {status}}} # {note}",
        ["draft"],
        "done",
    ),
]


@unhurried
@given(
    shape=st.sampled_from(SHAPES),
    rows=st.lists(st.tuples(notes, line_ends), min_size=1, max_size=5),
    bom=st.sampled_from(["", "\ufeff"]),
    data=st.data(),
)
def test_marking_changes_no_other_byte(tmp_path, shape, rows, bom, data):
    name, header, row, words, done = shape
    chosen = data.draw(st.integers(0, len(rows) - 1))
    word = data.draw(st.sampled_from(words))

    def written(chosen_status):
        lines = [
            row.format(n=n, note=note, end=end, status=chosen_status if n == chosen else word) + end
            for n, (note, end) in enumerate(rows)
        ]
        return (bom + header.format(end="\n") + "\n" + "".join(lines)).encode()

    path = tmp_path / name
    path.write_bytes(written(word))
    for _ in range(2):
        mark_done(path, f"T{chosen}0")
        assert path.read_bytes() == written(done)
    restore_status(path, f"T{chosen}0", word)
    assert path.read_bytes() == written(word)


@unhurried
@given(
    titles=st.lists(notes, min_size=1, max_size=4),
    indent=st.sampled_from([None, 2, "\t"]),
    end=line_ends,
    bom=st.sampled_from(["", "\ufeff"]),
    data=st.data(),
)
def test_marking_a_prd_changes_only_the_boolean(tmp_path, titles, indent, end, bom, data):
    chosen = data.draw(st.integers(0, len(titles) - 1))

    def written(passes):
        stories = [
            {"x": [{"id": "T0", "passes": False}, {}], "passes": passes and n == chosen}
            | {"title": title, "id": f"T{n}"}
            for n, title in enumerate(titles)
        ]
        text = json.dumps({"userStories": stories}, indent=indent, ensure_ascii=False)
        return (bom + text.replace("\n", end)).encode()

    path = tmp_path / "prd.json"
    path.write_bytes(written(False))
    mark_done(path, f"T{chosen}")
    assert path.read_bytes() == written(True)
    restore_status(path, f"T{chosen}", "false")
    assert path.read_bytes() == written(False)


@unhurried
@given(note=notes, end=line_ends, bom=st.sampled_from(["", "\ufeff"]), quote=st.sampled_from("' "))
def test_marking_a_listed_story_changes_only_its_specs_status(tmp_path, note, end, bom, quote):
    def written(status):
        lines = ["---", f"title: {note}", f"status: {quote}{status}{quote} #{note}", "---"]
        return (bom + end.join([*lines, "status: draft", note])).encode()

    path, spec = tmp_path / "stories.yaml", tmp_path / "stories/a-first.md"
    path.write_text(listed := "- {id: a, title: t, description: d}")
    spec.parent.mkdir(exist_ok=True)
    spec.write_bytes(written("Draft"))
    mark_done(path, "a")
    assert (spec.read_bytes(), path.read_text()) == (written("done"), listed)
    restore_status(path, "a", "Draft")
    assert spec.read_bytes() == written("Draft")


@pytest.mark.parametrize(
    ("name", "text", "marked"),
    [
        ("b.yaml", "development_status:\n  a: done", "development_status:\n  a: awaiting-operator"),
        ("tasks.md", "- [ ] a", "- [x] a"),
    ],
)
def test_only_a_board_can_await_an_operator(tmp_path, name, text, marked):
    (path := tmp_path / name).write_text(text)
    mark_awaiting_operator(path, "a")
    assert path.read_text() == marked


FRAGMENTS = [
    *"\n\n\n\t\r\0\x0c\x85\u2028:#-[]{}\"'&*!|>?%,\\",
    *("  ", "\n  ", ": ", "- ", "- [ ] ", "---", "```", "<!--", "1-1-a", "done", "status", "id"),
    *("development_status:\n  ", "epics:\n- stories:\n  - ", "&a ", "*a"),
]


@unhurried
@given(
    name=st.sampled_from(["tasks.md", "board.yaml", "stories.yaml", "prd.json"]),
    text=st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join),
)
def test_any_text_gives_stories_or_a_problem(name, text):
    backlog = parse_backlog(Path(name), text)
    assert backlog.stories or backlog.problems


@pytest.mark.parametrize("name", ["tasks.md", "board.yaml", "stories.yaml", "prd.json", "a.csv"])
def test_no_stories_is_an_error(name):
    (problem,) = parse_backlog(Path(name), "{}").problems
    assert (problem.line, problem.severity) == (1, "error")


@pytest.mark.parametrize("word", ["blocked", "someday"])
def test_a_skipped_story_is_never_overwritten(tmp_path, word):
    path = tmp_path / "board.yaml"
    path.write_text(text := f"development_status:\n  a: {word}\n")
    mark_done(path, "a")
    restore_status(path, "a", "backlog")
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("b: draft", "no longer there"),
        ("a: draft\n  a: draft", "also on line 3"),
        ("b: &same draft\n  a: *same", "plain word"),
    ],
)
def test_a_story_that_cannot_be_marked_safely_is_an_error(tmp_path, rows, cause):
    path = tmp_path / "board.yaml"
    path.write_text(text := f"development_status:\n  {rows}\n")
    with pytest.raises(TallowError, match=cause):
        mark_done(path, "a")
    assert path.read_text() == text


def test_marking_goes_through_a_symlink(tmp_path):
    (tmp_path / "real.md").write_text("- [ ] a\n")
    (tmp_path / "tasks.md").symlink_to("real.md")
    mark_done(tmp_path / "tasks.md", "a")
    assert (tmp_path / "real.md").read_text() == "- [x] a\n"


def test_a_file_past_the_limit_is_refused(tmp_path):
    path = tmp_path / "tasks.md"
    path.write_bytes(b"x" * (MAX_BACKLOG_BYTES + 1))
    with pytest.raises(InputError, match="limit"):
        read_backlog(path)
