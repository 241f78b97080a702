import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tallow.backlog.deferrals import append_deferred, entries_about
from tallow.backlog.files import mark_done, read_backlog, restore_status
from tallow.backlog.model import Status

SHAPES = [
    (
        "### DW-1{n}: a{words}\nstatus: open\nreason: x",
        "### DW-1{n}: a{words}\nstatus: done DAY\nresolution: Fixed.\nreason: x",
    ),
    (
        "### D-1{n}: a{words}.\n\n- detail",
        "### D-1{n}: a{words}. \N{EM DASH} RESOLVED\nresolution: DAY, Fixed.\n\n- detail",
    ),
    (
        "## From: x\n- **a{n}** {words}. \n  more",
        "## From: x\n- ~~**a{n}** {words}.~~ \n  more\n  resolution: DAY, Fixed.",
    ),
    (
        "## From: x\n1. [Review] a{n} {words}.",
        "## From: x\n1. ~~[Review] a{n} {words}.~~\n   resolution: DAY, Fixed.",
    ),
    (
        "- source_plan: p.md\n  summary: a{n}{words}",
        "- ~~source_plan: p.md~~\n  summary: a{n}{words}\n  resolution: DAY, Fixed.",
    ),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "deferred-work.md"


@settings(deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(
    rows=st.lists(
        st.tuples(st.sampled_from(SHAPES), st.text("ab é日*~`:-[]#")), min_size=1, max_size=4
    ),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    bom=st.sampled_from(["", "\ufeff"]),
    data=st.data(),
)
def test_closing_keeps_every_key_and_changes_no_other_byte(path, rows, end, bom, data):
    chosen = data.draw(st.integers(0, len(rows) - 1))

    def written(closed):
        parts = (
            shape[n == closed].format(n=n, words=words) for n, (shape, words) in enumerate(rows)
        )
        return (bom + "\n\n".join(parts).replace("\n", end)).encode()

    path.write_bytes(written(None))
    keys = [story.key for story in read_backlog(path).stories]
    mark_done(path, keys[chosen], "Fixed.")
    assert re.sub(rb"\d{4}-\d\d-\d\d", b"DAY", path.read_bytes()) == written(chosen)
    assert [(story.key, story.status is Status.DONE) for story in read_backlog(path).stories] == [
        (key, n == chosen) for n, key in enumerate(keys)
    ]
    restore_status(path, keys[chosen], "open")
    assert path.read_bytes() == written(None)


@pytest.mark.parametrize(
    "text",
    [
        "- ~~Slow start~~ fixed",
        "- [x] Slow start",
        "- **Slow start** (resolved 2026-01-02)",
        "- **Slow start [DONE]** at last",
        "## From: x - RESOLVED\n- Slow start",
    ],
)
def test_an_entry_that_another_hand_closed_can_be_reopened(path, text):
    path.write_text(text)
    assert read_backlog(path).find("slow-start").status is Status.DONE
    restore_status(path, "slow-start", "open")
    assert read_backlog(path).find("slow-start").status is Status.TODO


@pytest.mark.parametrize("title", ["It is NOT DONE", "Still UNRESOLVED", "Only half-done"])
def test_some_titles_only_sound_closed(path, title):
    path.write_text(f"- {title}")
    assert [story.status for story in read_backlog(path).stories] == [Status.TODO]


def test_no_ledger_is_no_work_and_no_mistake(path):
    missing = read_backlog(path)
    path.touch()
    assert missing == read_backlog(path)
    assert (missing.stories, missing.problems) == ((), ())


def test_a_note_cannot_forge_an_entry_and_a_repeated_id_means_the_first(path):
    path.write_text("### DW-1: a\nstatus: open\n### DW-1: b\nstatus: open\n")
    mark_done(path, "DW-1", "ok\nstatus: open\n### DW-9: <b>")
    assert [story.status for story in read_backlog(path).stories] == [Status.DONE, Status.TODO]
    assert "\\<b>" in path.read_text()


def test_an_unknown_status_is_skipped_with_a_warning(path):
    path.write_text("### DW-1: a\nstatus: someday\n")
    backlog = read_backlog(path)
    assert (backlog.stories[0].status, backlog.problems[0].line) == (Status.SKIPPED, 2)


def test_a_gate_holds_its_stories_until_the_entry_is_done(path):
    path.write_bytes(
        (Path(__file__).parent / "samples/12-every-shape.deferred-work.md").read_bytes()
    )
    board = path.with_name("sprint-status.yaml")
    board.write_text("development_status:\n  3-2-x: todo\n  3-2a-x: todo\n  3-20-x: todo\n")
    assert ["DW-1" in story.held for story in read_backlog(board).stories] == [True, True, False]
    mark_done(path, "DW-1")
    assert not any(story.held for story in read_backlog(board).stories)


def test_the_entries_about_a_story_are_found(path):
    assert entries_about(path, "tasks.md", "T1") == []
    deferred = [("tasks.md", "T1"), ("tasks.md", "T10"), ("b.md", "T1"), ("tasks.md", "T1")]
    for run, (backlog, key) in enumerate(deferred):
        origin = f"Tallow run {run}, story {key}"
        append_deferred(
            path, title=key, origin=origin, location=f"{backlog}:3", reason="r", saved_ref=None
        )
    mark_done(path, "DW-1")
    assert entries_about(path, "tasks.md", "T1") == ["DW-1", "DW-4"]
