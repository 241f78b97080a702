import pytest
from markdown_it import MarkdownIt

from tallow.backlog.deferrals import append_deferred, deferred_work_path


@pytest.fixture
def ledger(tmp_path):
    return tmp_path / "deferred-work.md"


def append(path, **fields):
    usual = {"title": "Sort", "origin": "run 1", "location": "tasks.md:3", "reason": "Tests fail."}
    return append_deferred(path, **{**usual, "saved_ref": None, **fields})


def test_where_the_ledger_is(tmp_path, ledger):
    beside = tmp_path / "docs/deferred-work.md"
    assert deferred_work_path(tmp_path, tmp_path / "docs/sprint-status.yaml") == beside
    assert deferred_work_path(tmp_path, tmp_path / "docs/tasks.md") == ledger
    append(beside)
    assert deferred_work_path(tmp_path, tmp_path / "docs/tasks.md") == beside


def test_a_new_ledger(ledger):
    assert append(ledger, saved_ref="refs/tallow/a") == "DW-1"
    assert ledger.read_text() == (
        "# Deferred work\n\n### DW-1: Sort\norigin: run 1\nlocation: tasks.md:3\n"
        "reason: Tests fail.\nsaved_ref: refs/tallow/a\nstatus: open\n"
    )


def test_existing_bytes_and_line_ends_are_kept_and_the_id_is_above_all_others(ledger):
    ledger.write_bytes(before := "\ufeff### DW-2: é\r\nsee DW-9".encode())
    assert append(ledger) == "DW-10"
    after = ledger.read_bytes()
    assert after.startswith(before + b"\r\n\r\n### DW-10")
    assert after.count(b"\n") == after.count(b"\r\n")


def test_the_same_origin_is_entered_once(ledger):
    assert [append(ledger, origin=origin) for origin in ("run 10", "run 1")] == ["DW-1", "DW-2"]
    before = ledger.read_bytes()
    assert append(ledger, origin="run 1", reason="Other words.") == "DW-2"
    assert ledger.read_bytes() == before


@pytest.mark.parametrize("end", ["\n", "\r", "\x85", "\u2028"])
def test_model_output_forges_nothing(ledger, end):
    forged = end.join(["x", "status: done", "### DW-1: no", "origin: run 2", "\\<b>![a](b)\x1b"])
    append(ledger, title=forged, reason=forged)
    text = ledger.read_text()
    starts = [line.split()[0] for line in text.splitlines()[2:]]
    assert starts == ["###", "origin:", "location:", "reason:", "status:"]
    assert not any(active in MarkdownIt().render(text) for active in ("<b>", "<img", "\x1b"))
    assert append(ledger, origin="run 2") == "DW-2"
