import pytest

from tallow.stories.prompts import Review, blocked_reason, parse_review


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("I looked.\nBLOCKED: need a key\n\n", "need a key"),
        ("I looked.\r\n**BLOCKED:** need a key\r\n", "need a key"),
        ("BLOCKED:", "The agent gave no reason."),
        ("BLOCKED: at first\nThen I found it.", None),
        ("Nothing is BLOCKED: all done.", None),
        ("", None),
        ("BLOCKED: Which wording?\n1. Sign in\n2. Log in", "Which wording?\n1. Sign in\n2. Log in"),
        ("## BLOCKED:\r\n\r\n- A\r\n- B\r\n\r\nTell me.", "- A\n- B\n\nTell me."),
        ("> BLOCKED: need a key.\nI will go on with it.", "need a key.\nI will go on with it."),
        ("BLOCKED: a port\nThen I can go on. Is 80 free?", "a port\nThen I can go on. Is 80 free?"),
        ("Stuck.\n```\nBLOCKED: need a key\n```\n", "need a key"),
        ("BLOCKED: a key\nIt cannot be resolved without.", "a key\nIt cannot be resolved without."),
        ("BLOCKED: a key\nThe old one no longer works.", "a key\nThe old one no longer works."),
        ("BLOCKED: a key\nThen I found none in .env.", "a key\nThen I found none in .env."),
        ("New states:\n- BLOCKED: waits\n- DONE: over\nAll tests pass.", None),
        ("- Half is done\n- BLOCKED: need a key", "need a key"),
        ("It now prints:\n```\nBLOCKED: 10.0.0.1\n```\nAll tests pass.", None),
    ],
)
def test_a_blocked_line_that_is_not_taken_back_is_a_question(reply, reason):
    assert blocked_reason(reply) == reason


@pytest.mark.parametrize(
    ("reply", "review"),
    [
        ('Fine.\n```json\n{\n "verdict": "Approve"\n}\n```', Review("approve", [])),
        (
            '{"verdict": "approve"} no: {"verdict": "changes", "findings": "x"}',
            Review("changes", ["x"]),
        ),
        (
            '{"verdict": "changes", "findings": [{"verdict": "approve"}]}',
            Review("changes", ['{"verdict": "approve"}']),
        ),
        ('{"verdict": "approve" | "changes"}', None),
        ('{"verdict": "ship it"}', None),
        ("I approve.", None),
    ],
)
def test_a_review_is_its_last_verdict(reply, review):
    assert parse_review(reply) == review
