import pytest

from tallow.night.tasks import judges
from tallow.night.tasks.judges import grade, parse_rubric_reply
from tallow.night.tasks.task import Check, Score, Task


@pytest.mark.parametrize(
    ("reference", "answer", "is_right"),
    [
        ("42", "It is **42**.", True),
        ("42", "42ms", True),
        ("42", "1420", False),
        ("42", "42.5", False),
        ("420", "1,420", False),
        ("1420", "1,420", True),
        ("-5", "5", False),
        ("5", "-5", False),
        ("-5", "x = −5", True),
        ("5", "- 5", True),
        ("gpt 5", "GPT-5", True),
        ("cat", "concatenate", False),
        ("New York", "new\r\n york!", True),
        ("Straße", "STRASSE", True),
        ("東京", "首都は東京です。", True),
        ("東京", "京都です", False),
        ("42", "答えは４２です", True),
        ("5", "答案是-5", False),
        ("서울", "서울입니다", True),
        ("กรุงเทพ", "เมืองหลวงคือกรุงเทพครับ", True),
        ("कम", "कमी", False),
        ("&&", "use &&", True),
        ("&&", "use ||", False),
    ],
)
def test_an_exact_answer_matches_whole_words_and_numbers(reference, answer, is_right):
    assert grade(Task("t", "?", "exact", reference), answer).hard == is_right


def test_a_partly_exact_answer_gets_part_marks():
    score = grade(Task("t", "?", "exact", "red or green"), "green")
    assert score == Score(0, 0.5, 'The answer must say "red or green".')


def test_a_rule_names_each_failed_check():
    task = Task("t", "?", "rule", checks=(Check("contains", "SHIPPED"), Check("max_chars", 7)))
    assert grade(task, "shipped") == Score(1, 1)
    assert grade(task, "no") == Score(0, 0.5, 'The answer must contain "SHIPPED".')
    assert grade(task, "not at all").why.count("The answer must") == 2


def test_a_runaway_regex_gives_no_score(monkeypatch):
    monkeypatch.setattr(judges, "REGEX_TIMEOUT_SECONDS", 0.05)
    task = Task("slow", "?", "rule", checks=(Check("regex", "^(a|aa)+$"),))
    assert grade(task, "a" * 200 + "!") is None


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ('So:\n```json\n{"score": 0.8, "reason": "Fine."}\n```', Score(1, 0.8, "Fine.")),
        ('{"score": "0.5"}', Score(0, 0.5)),
        ('{"score": 7}', None),
        ('{"score": -1}', None),
        ('{"score": NaN}', None),
        ('{"score": true}', None),
        ('{"score": null}', None),
        ("Very good.", None),
    ],
)
def test_a_rubric_reply(reply, score):
    assert parse_rubric_reply(reply) == score
