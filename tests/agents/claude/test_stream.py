import json

import pytest

from tallow.agents.claude.stream import Stream
from tallow.budget.usage import Usage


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
