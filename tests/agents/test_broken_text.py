"""Text that is not Unicode never hides the usage beside it."""

import sqlite3
from contextlib import closing

import msgspec
import pytest

from tallow.agents.claude.stream import Stream
from tallow.agents.logs import Log, Place, scan
from tallow.agents.opencode.usage import SessionReader
from tallow.agents.records import decode_line
from tallow.budget.usage import Usage
from tests.agents.opencode.test_usage import add

each_kind = pytest.mark.parametrize(
    "broken", [rb"\ud83d", rb"\uDE00", b"\xf0\x9f", b"\xed\xa0\xbd"]
)


@each_kind
def test_only_what_is_broken_is_replaced(broken):
    line = rb'["\ud83d\ude00 \\ud83d", "%s"]' % broken
    whole, cut = decode_line(line, msgspec.json.Decoder(list[str]))
    assert (whole, set(cut)) == ("😀 \\ud83d", {"\ufffd"})


@each_kind
def test_an_agents_closing_totals_are_read(tmp_path, broken):
    totals = b'"model_usage_since_last_result": {"m": {"inputTokens": 9}}'
    (tmp_path / "out").write_bytes(b'{"type": "result", "result": "%s", %s}\n' % (broken, totals))
    stream = Stream(tmp_path / "out")
    stream.read(finished=True)
    assert stream.total == Usage(9)


@each_kind
def test_a_scan_counts_the_line(tmp_path, broken):
    message = b'{"id": "a", "usage": {"input_tokens": 9}}'
    path = tmp_path / "session.jsonl"
    path.write_bytes(b'{"type": "assistant", "cwd": "/%s", "message": %s}\n' % (broken, message))
    [reading] = scan(Log("claude", str(path), "session"), Place())
    assert [request.usage for request in reading.requests] == [Usage(9)]


@each_kind
def test_opencodes_step_is_counted(tmp_path, broken):
    add(database := tmp_path / "opencode.db", "a", "s1")
    data = b'{"type": "step-finish", "reason": "%s", "tokens": {"input": 9}}' % broken
    with closing(sqlite3.connect(database)) as db, db:
        db.execute("UPDATE part SET data = CAST(? AS TEXT)", [data])
    assert [request.usage for request in SessionReader([database], "s1").read()] == [Usage(9)]
