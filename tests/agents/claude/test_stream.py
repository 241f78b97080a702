import json

import pytest

from tallow.agents.claude.stream import Stream
from tallow.budget.usage import Usage
from tests.support.logs import append
from tests.support.sessions import total_of


def begin(message_id):
    message = {"id": message_id, "usage": {"input_tokens": 50, "output_tokens": 1}}
    return {"type": "stream_event", "event": {"message": message}}


BLOCK = {"type": "assistant", "message": begin("a")["event"]["message"]}
END = {"type": "stream_event", "api_message_id": "a", "event": {"usage": {"output_tokens": 900}}}


@pytest.mark.parametrize(
    ("then", "finished", "counted"),
    [
        ([], False, []),
        ([{**begin("b"), "parent_tool_use_id": "subagent"}], False, []),
        ([END], False, [Usage(50, 900)]),
        ([{"type": "system", "subtype": "api_retry"}], False, [Usage(50, 1)]),
        ([begin("b")], False, [Usage(50, 1)]),
        ([], True, [Usage(50, 1)]),
    ],
)
def test_a_reply_counts_once_it_ends_breaks_off_or_the_session_does(
    tmp_path, then, finished, counted
):
    path = tmp_path / "stdout"
    path.write_text("".join(json.dumps(event) + "\n" for event in [begin("a"), BLOCK, *then]))
    stream = Stream(path)
    seen = stream.read(finished=finished) + (stream.read(finished=finished) or [])
    assert [request.usage for request in seen] == counted


def relayed(number):
    start = begin("same") | {"uuid": f"start {number}"}
    return [start, {"type": "assistant", "message": start["event"]["message"], "uuid": number}, END]


def test_a_reply_with_no_request_id_waits_for_the_transcripts_id(tmp_path):
    path, reply_ids = tmp_path / "stdout", {"prompt": "", "1": "same#first"}
    append(path, *relayed("1"), *relayed("2"), *relayed("3"))
    stream = Stream(path, reply_ids)
    assert [request.id for request in stream.read(finished=False)] == ["same#first"]
    reply_ids["2"] = "same#second"
    assert [request.id for request in stream.read(finished=False)] == ["same#second"]
    assert [request.id for request in stream.read(finished=True)] == ["same#start 3"]


@pytest.mark.parametrize("reply_ids", [None, {}])
def test_a_relays_replies_count_where_there_is_no_transcript(tmp_path, monkeypatch, reply_ids):
    monkeypatch.setattr("tallow.agents.claude.stream._TRANSCRIPT_SECONDS", 0)
    append(tmp_path / "stdout", *relayed("1"), *relayed("2"))
    assert total_of(Stream(tmp_path / "stdout", reply_ids).read(finished=False)) == Usage(100, 1800)
