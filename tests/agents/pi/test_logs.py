from pathlib import Path

from tallow.agents.conversations import Scope, find_conversations
from tallow.agents.logs import Logs, Origin, Place, scan
from tallow.budget.usage import Usage
from tests.support.logs import append

TOKENS = {"input": 10, "output": 5, "cacheRead": 100, "cacheWrite": 20}


def write(home, *entries):
    header = {"type": "session", "id": "s1", "cwd": "/project"}
    records = (entry | {"timestamp": "2030-01-01T00:00:00Z"} for entry in (header, *entries))
    append(home / ".pi/agent/sessions/--project--/2030_s1.jsonl", *records)


def said(role, **members):
    return {"type": "message", "message": {"role": role, **members}}


def test_replies_tools_and_side_requests_count_and_failures_do_not(scratch_user):
    write(
        scratch_user,
        said("assistant", model="m", usage=TOKENS, timestamp=1, responseId="repeated"),
        said("assistant", model="m", usage=TOKENS, timestamp=2, responseId="repeated"),
        said("assistant", model="m", usage={}, timestamp=3, stopReason="error"),
        said("toolResult", usage=TOKENS, timestamp=4, toolCallId="t"),
        {"type": "compaction", "id": "a", "usage": TOKENS},
        {"type": "usage", "id": "b", "kind": "cache_warm", "model": "m", "usage": TOKENS},
    )
    [log] = (log for log in Logs({}).find() if log.agent == "pi")
    [reading] = scan(log, Place())
    counted = {request.id: (request.model, request.usage) for request in reading.requests}
    assert list(counted.values()) == [("m", Usage(10, 5, 100, 20))] * 5
    assert reading.origin == Origin("s1", "/project")
    assert log in Logs({}).find([Path("/project")])
    assert log not in Logs({}).find([Path("/other")])


def test_a_skills_text_is_not_part_of_the_request(scratch_user):
    read = {"type": "toolCall", "name": "read", "arguments": {"path": "skills/style/SKILL.md"}}
    write(
        scratch_user,
        said(
            "user", content='<skill name="notes" location="x">\nThe skill.\n</skill>\n\nWrite it.'
        ),
        said("assistant", content=[read]),
        said("toolResult", content="The other skill."),
        said("assistant", content=[{"type": "text", "text": "Done."}]),
    )
    [found], _ = find_conversations({}, Scope(0, (Path("/project"),), Path("/runs")))
    assert [(turn.request, turn.reply) for turn in found.turns] == [("Write it.", "Done.")]
    assert found.skills == {"notes", "style"}
