from tallow.agents.claude.usage import RECORDS, SessionReader, has_conversation, requests_of
from tallow.agents.records import decode_lines
from tallow.budget.usage import Request, Usage
from tests.support.logs import append, lines
from tests.support.sessions import total_of


def requests_in(block):
    return requests_of(decode_lines(block, RECORDS))


def usage(output):
    return {
        "input_tokens": 1,
        "output_tokens": output,
        "cache_read_input_tokens": 3,
        "cache_creation_input_tokens": 4,
    }


def reply(message_id, output=2, model="opus", stop_reason="end_turn"):
    message = {"id": message_id, "model": model, "usage": usage(output), "stop_reason": stop_reason}
    at = "1970-01-01T00:01:00.000Z"
    return {"type": "assistant", "timestamp": at, "message": message, "requestId": "r"}


def test_only_the_models_replies_are_requests():
    noise = lines(
        {"type": "user", "message": {"content": "hi"}, "toolUseResult": {"usage": usage(9)}},
        {"type": "from-the-future", "message": 7},
        [],
        reply("error", model="<synthetic>"),
        reply("negative", output=-1),
    )
    block = noise + b'\n{"type": "\xff"}\n{"type": "assist\n' + lines(reply("a"))
    assert list(requests_in(block)) == [Request("claude", "a#r", Usage(1, 2, 3, 4), "opus", 60)]


def test_a_session_is_followed_through_its_subagents_and_compactions(tmp_path):
    reader = SessionReader(tmp_path, "s1")
    assert reader.read() is None
    append(tmp_path / "-project/other.jsonl", reply("not ours"))
    append(tmp_path / "-project/s1.jsonl", reply("a", output=1), reply("a", output=20))
    assert total_of(reader.read()) == Usage(1, 20, 3, 4)

    subagents = tmp_path / "-project/s1/subagents"
    compaction = {"came": {"requestId": "c", "usage": usage(5)}}
    append(subagents / "workflows/w/agent-1.jsonl", reply("b"))
    append(
        subagents / "model-calls/calls.jsonl.record",
        {"type": "attachment", "attachment": compaction},
    )
    assert {request.id: request.usage.output for request in reader.read()} == {"b#r": 2, "c": 5}
    assert reader.read() is None


def test_a_reply_counts_when_it_ends_and_not_at_its_first_record(tmp_path):
    reader, transcript = SessionReader(tmp_path, "s1"), tmp_path / "-project/s1.jsonl"
    append(transcript, reply("a", output=1, stop_reason=None))
    assert reader.read() == []
    append(transcript, reply("a", output=900), reply("b", output=1, stop_reason=None))
    assert [request.usage for request in reader.read()] == [Usage(1, 900, 3, 4)]
    assert [request.id for request in reader.read(finished=True)] == ["b#r"]
    assert reader.read(finished=True) is None


def test_bookkeeping_alone_is_no_conversation(tmp_path):
    transcript = tmp_path / "s1.jsonl"
    append(transcript, {"type": "queue-operation"})
    assert not has_conversation(transcript)
    append(transcript, {"type": "user", "message": {"content": "hi"}})
    assert has_conversation(transcript)


def test_a_reply_whose_text_was_cut_inside_a_character_still_counts():
    record = reply("a")
    record["message"]["content"] = [{"type": "text", "text": "cut \ud83d"}]
    assert [request.id for request in requests_in(lines(record))] == ["a#r"]


def test_a_compaction_has_the_model_that_it_was_sent_to():
    parts = {"sent": {"model": "haiku"}}, {"came": {"requestId": "r", "usage": usage(2)}}
    block = lines(*({"type": "attachment", "attachment": part} for part in parts))
    assert [(request.id, request.model) for request in requests_in(block)] == [("r", "haiku")]
