"""Scoring an answer."""

import unicodedata

import regex

from tallow.night.tasks.judges import demand, passes
from tallow.night.tasks.task import Score, Task
from tallow.system.text import last_json_object, one_line

RUBRIC_PASS_MARK = 0.8

# In these scripts no space need end a word, so each character stands alone.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = rf"[[\p{{L}}\p{{M}}]--{_UNSPACED}]"
_SIGN = rf"(?<!{_LETTER}|[\d\-])-"
_NUMBER = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)*"
_WORD = regex.compile(rf"(?V1)(?:{_SIGN})?{_NUMBER}|{_LETTER}+|{_UNSPACED}")


def grade(task: Task, answer: str) -> Score | None:
    """For an "exact" or "rule" task, since a rubric needs a model. None: a regex took too long."""
    if task.grading == "rubric":
        raise ValueError("A rubric is graded by a model.")
    return _by_reference(task, answer) if task.grading == "exact" else _by_checks(task, answer)


def parse_rubric_reply(text: str) -> Score | None:
    """None when the judge's reply holds no score, which is not the same as a score of 0."""
    verdict = last_json_object(text, "score") or {}
    try:
        score = float(str(verdict.get("score")))
    except ValueError:
        return None
    if not 0 <= score <= 1:  # A 2 may be out of ten, and must not pass.
        return None
    return Score(
        float(score >= RUBRIC_PASS_MARK), score, one_line(str(verdict.get("reason") or ""))
    )


def _by_reference(task: Task, answer: str) -> Score:
    wanted, said = _words(task.reference), _words(answer)
    if wanted:
        is_right = f" {' '.join(wanted)} " in f" {' '.join(said)} "
    else:
        is_right = task.reference.strip() in answer
    if is_right:
        return Score(1.0, 1.0)
    telling = {word for word in wanted if len(word) >= 3 or regex.match(_UNSPACED, word)}
    soft = len(telling.intersection(said)) / len(telling) if telling else 0.0
    return Score(0.0, soft, f'The answer must say "{task.reference}".')


def _words(text: str) -> list[str]:
    folded = unicodedata.normalize("NFKC", text).casefold().replace("\N{MINUS SIGN}", "-")
    return [word.replace(",", "") for word in _WORD.findall(folded)]


def _by_checks(task: Task, answer: str) -> Score | None:
    if not task.checks:
        return Score(0.0, 0.0, "The task has no checks.")
    try:
        failed = [check for check in task.checks if not passes(check, answer)]
    except TimeoutError:
        return None
    soft = (len(task.checks) - len(failed)) / len(task.checks)
    return Score(float(not failed), soft, " ".join(map(demand, failed)))
