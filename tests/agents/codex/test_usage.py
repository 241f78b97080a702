import time

from tallow.agents.codex.rollout import RECORDS, Thread
from tallow.agents.codex.usage import SessionReader, origin_of
from tallow.agents.logs import Origin
from tallow.agents.records import decode_lines
from tallow.budget.usage import Request, Usage
from tests.support.logs import append, lines
from tests.support.sessions import total_of

USED = {
    "input_tokens": 100,
    "cached_input_tokens": 60,
    "cache_write_input_tokens": 30,
    "output_tokens": 20,
    "reasoning_output_tokens": 15,
}
ONE = Usage(10, 20, 60, 30)
TOKEN_COUNT = {"type": "event_msg", "payload": {"type": "token_count", "info": {"usage": USED}}}


def requests_in(block):
    return Thread().requests(decode_lines(block, RECORDS))


def header(thread, session="s1"):
    return {"type": "session_meta", "payload": {"id": thread, "session_id": session, "cwd": "/p"}}


def response(response_id, **more):
    payload = {"response_id": response_id, "model": "gpt", "usage": USED, **more}
    return {"type": "token_usage_record", "timestamp": "1970-01-01T00:01:00Z", "payload": payload}


def rollout(sessions, thread, days_ago=0):
    day = time.strftime("%Y/%m/%d", time.localtime(time.time() - days_ago * 86_400))
    return sessions / day / f"rollout-{thread}.jsonl"


def test_cache_comes_out_of_the_input_and_reasoning_is_not_added_again():
    assert list(requests_in(lines(response("a")))) == [Request("codex", "a", ONE, "gpt", 60)]


def test_repeated_and_inherited_token_counts_are_not_summed():
    block = lines(TOKEN_COUNT, response("a"), TOKEN_COUNT, TOKEN_COUNT, response("a"))
    assert total_of(requests_in(block)) == ONE


def test_a_resumed_threads_total_is_not_one_request():
    so_far = dict.fromkeys(USED, 9_000)
    block = lines(response("a", thread_token_usage=so_far, turn_token_usage=so_far))
    assert total_of(requests_in(block)) == ONE


def test_subagents_on_later_days_count_but_not_their_copied_history_or_other_sessions(tmp_path):
    append(rollout(tmp_path, "s1", days_ago=3), header("s1"), response("a"))
    append(rollout(tmp_path, "other"), header("s2", session="s2"), header("s1"), response("x"))
    rollout(tmp_path, "child").touch()
    reader = SessionReader(tmp_path, "s1", since=time.time() - 3 * 86_400)
    seen = reader.read()
    append(rollout(tmp_path, "child"), header("child"), header("s1"), response("a"), response("b"))
    assert total_of(seen + reader.read()) == ONE + ONE
    assert reader.read() is None
    assert origin_of(rollout(tmp_path, "other")) == Origin("s2", "/p")
