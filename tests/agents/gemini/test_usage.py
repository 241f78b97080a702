from tallow.agents.gemini.usage import SessionReader, has_reply, origin_of, requests_in
from tallow.agents.logs import Origin
from tallow.budget.usage import Request, Usage
from tests.support.logs import append, lines
from tests.support.sessions import total_of

ONE = Usage(40, 25, 60)


def reply(reply_id):
    tokens = {"input": 100, "cached": 60, "output": 20, "thoughts": 5, "tool": 0, "total": 125}
    stamp = "1970-01-01T00:01:00Z"
    return {"id": reply_id, "type": "gemini", "timestamp": stamp, "model": "pro", "tokens": tokens}


def test_cache_comes_out_of_the_input_and_thoughts_join_the_output():
    block = lines({"$set": {}}, {**reply("b"), "tokens": None}, reply("a"))
    assert list(requests_in(block)) == [Request("gemini", "a", ONE, "pro", 60)]


def test_a_turn_that_was_taken_back_is_counted_but_cannot_be_resumed(tmp_path):
    chat = tmp_path / "chat.jsonl"
    append(chat, {"id": "prompt", "type": "user"}, reply("a"))
    assert has_reply(chat)
    append(chat, {"$rewindTo": "prompt"})
    assert not has_reply(chat)
    assert total_of(requests_in(chat.read_bytes())) == ONE


def test_each_reply_of_a_session_and_its_subagents_counts_once(tmp_path):
    chats, reader = tmp_path / "tmp/project/chats", SessionReader(tmp_path, "12345678-a")
    append(chats / "session-1-12345678.jsonl", {"sessionId": "12345678-b"}, reply("not ours"))
    assert reader.read() is None
    ours = chats / "session-2-12345678.jsonl"
    append(ours, {"sessionId": "12345678-a"}, reply("a"), reply("a"), reply("a"))
    append(chats / "12345678-a/child.jsonl", {"sessionId": "child"}, reply("b"))
    assert total_of(reader.read()) == ONE + ONE
    assert reader.read() is None
    chats.with_name(".project_root").write_text("/a project")
    assert origin_of(ours) == Origin("12345678-a", "/a project")


def test_a_session_whose_chat_is_one_document_is_counted_when_it_ends(tmp_path):
    reader = SessionReader(tmp_path, "12345678-a")
    chat = {"sessionId": "12345678-a", "messages": [reply("a"), reply("b")]}
    append(tmp_path / "tmp/project/chats/session-1-12345678.json", chat)
    assert total_of(reader.read(finished=True)) == ONE + ONE
    assert reader.read(finished=True) is None
