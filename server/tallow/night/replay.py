"""Attempt tasks with given documents, and grade the answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tallow.models.contract import REFUSAL, Prompt
from tallow.night.account import TYPICAL_REPLY_TOKENS, Call
from tallow.night.edits.documents import Documents
from tallow.night.edits.reflect import attempt_prompt
from tallow.night.steps import Step
from tallow.night.tasks.judges import grade, judge_prompt, parse_rubric_reply
from tallow.night.tasks.task import Result, Score, Task

_JUDGE_TRIES = 2


@dataclass(frozen=True)
class Attempt:
    phase: str
    task: Task
    documents: Documents
    sample: int = 0


def attempts_at(phase: str, tasks: Sequence[Task], documents: Documents) -> list[Attempt]:
    return [Attempt(phase, task, documents) for task in tasks]


def replay(step: Step, attempts: Sequence[Attempt]) -> list[Result]:
    calls = [
        Call(a.phase, attempt_prompt(a.task, a.documents), a.task.id, a.sample) for a in attempts
    ]
    results = [
        Result(a.task, answer, _score_without_a_judge(a.task, answer))
        for a, answer in zip(attempts, step.ask(calls), strict=True)
    ]
    for number in range(1, _JUDGE_TRIES + 1):
        ungraded = [
            index
            for index, result in enumerate(results)
            if result.score is None and result.task.grading == "rubric"
        ]
        judge_calls = [
            replace(
                calls[index],
                phase=f"{calls[index].phase}:judge{number}",
                prompt=judge_prompt(results[index].task, results[index].answer),
            )
            for index in ungraded
        ]
        for index, reply in zip(ungraded, step.ask(judge_calls), strict=True):
            results[index] = replace(results[index], score=parse_rubric_reply(reply))
    for attempt, result in zip(attempts, results, strict=True):
        score = result.score
        marks = {"hard": score.hard, "soft": score.soft, "why": score.why} if score else {}
        about = {"phase": attempt.phase, "task_id": attempt.task.id, "sample_id": attempt.sample}
        step.evidence.log("replay", "result", **about, **marks)
    return results


def likely_prompts(tasks: Sequence[Task], documents: Documents) -> list[Prompt]:
    """Return the prompts that a replay of these tasks would probably send."""
    answer = "word" * TYPICAL_REPLY_TOKENS
    judging = [judge_prompt(task, answer) for task in tasks if task.grading == "rubric"]
    return [attempt_prompt(task, documents) for task in tasks] + judging


def _score_without_a_judge(task: Task, answer: str) -> Score | None:
    if answer == REFUSAL:
        return Score(0.0, 0.0, REFUSAL)
    return None if task.grading == "rubric" else grade(task, answer)
