from pathlib import Path

from tallow.agents.conversations import Scope, find_conversations
from tallow.agents.logs import Logs, Origin, Place, scan
from tallow.budget.usage import Usage
from tests.support.logs import append

TOKENS = {"inputTokens": 130, "outputTokens": 5, "cacheReadTokens": 100, "cacheWriteTokens": 20}


def write(home, *events):
    start = "session.start", {"context": {"cwd": "/project"}}
    common = {"timestamp": "2030-01-01T00:00:00Z"}
    records = ({"type": kind, "data": data, **common} for kind, data in (start, *events))
    append(home / ".copilot/session-state/s1/events.jsonl", *records)


def spend(sequence):
    accounting = {"usageId": "repeated", "sequence": sequence}
    return "session.usage_record", {"usage": TOKENS | {"accounting": accounting}}


def test_each_request_and_compaction_counts_once_with_disjoint_counters(scratch_user):
    compaction = {"compactionAttemptId": "c", "compactionTokensUsed": TOKENS}
    handoff = "session.handoff", {"context": "Some text."}
    write(scratch_user, spend(1), spend(2), handoff, ("session.compaction_complete", compaction))
    [log] = (log for log in Logs({}).find() if log.agent == "copilot")
    [reading] = scan(log, Place())
    assert [request.usage for request in reading.requests] == [Usage(10, 5, 100, 20)] * 3
    assert len({request.id for request in reading.requests}) == 3
    assert (reading.origin, reading.place.skipped) == (Origin("s1", "/project"), 0)
    assert log in Logs({}).find([Path("/project")])
    assert log not in Logs({}).find([Path("/other")])


def test_only_what_a_person_typed_is_a_request(scratch_user):
    write(
        scratch_user,
        ("user.message", {"content": "Write it."}),
        ("skill.invoked", {"name": "notes", "content": "The skill."}),
        ("user.message", {"content": "The skill.", "source": "skill-notes"}),
        ("user.message", {"content": "Go on.", "isAutopilotContinuation": True}),
        ("assistant.message", {"content": "Done."}),
    )
    [found], _ = find_conversations({}, Scope(0, (Path("/project"),), Path("/runs")))
    assert [(turn.request, turn.reply) for turn in found.turns] == [("Write it.", "Done.")]
    assert found.skills == {"notes"}
