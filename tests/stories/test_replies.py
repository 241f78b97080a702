import pytest

from tallow.stories.replies import Review, blocked_reason, parse_review


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("I looked.\nBLOCKED: need a key\n\n", "need a key"),
        ("I looked.\r\n**BLOCKED:** need a key\r\n", "need a key"),
        ("BLOCKED:", "The agent gave no reason."),
        ("BLOCKED: at first\nThen I found it.", None),
        ("Nothing is BLOCKED: all done.", None),
        ("", None),
    ],
)
def test_only_a_last_line_blocks(reply, reason):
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
