"""Score what an agent left in its checkout, by the tests of the task's own commit."""

from dataclasses import dataclass
from pathlib import Path

from tallow.system.git import Git
from tallow.system.text import listing, one_line
from tallow.trials.checkout import SetUpError, Source
from tallow.trials.exam import Results, copy_from_commit, exam_for
from tallow.trials.junit import Outcome
from tallow.trials.task import TrialTask
from tallow.trials.work import RefusedWorkError, carry_work

_QUOTED_CHARS = 3_000


@dataclass(frozen=True)
class Score:
    passed: bool
    reason: str
    output: str = ""
    """The end of what the tests printed."""
    left_out: tuple[str, ...] = ()
    """Files of the agent's that had no part in the score, such as tests and their settings."""


def score(source: Source, task: TrialTask, work: Path, folder: Path) -> Score:
    """Return the score of the checkout at `work`. `folder` is used meanwhile, and removed.

    A `SetUpError` means that no score could be given, through no fault of the agent's.
    """
    with exam_for(source, task.parent, task.commit, folder) as exam:
        try:
            left_out = carry_work(exam, task, work)
        except RefusedWorkError as error:
            return Score(False, str(error))
        results = exam.run(task.tests)
    if results.with_outcome(Outcome.PASSED).isdisjoint((*task.fail_to_pass, *task.pass_to_pass)):
        _require_working_tests(source, task, folder)
    failure = _why_it_failed(task, results)
    reason = failure or f"Tests that passed: {len({*task.fail_to_pass, *task.pass_to_pass}):,}."
    return Score(not failure, reason, results.ran.output[-_QUOTED_CHARS:], tuple(left_out))


def _require_working_tests(source: Source, task: TrialTask, folder: Path) -> None:
    """Raise a `SetUpError` if the real commit passes nothing either, as when a service is down."""
    git = Git(source.root)
    with exam_for(source, task.parent, task.commit, folder) as exam:
        work = [n for n in git.changed_paths(task.parent, task.commit) if n not in exam.judges]
        copy_from_commit(git, task.commit, work, exam.worktree.root)
        results = exam.run(task.tests)
    if results.with_outcome(Outcome.PASSED).isdisjoint(task.fail_to_pass):
        raise SetUpError(
            f"Commit {task.id} no longer passes its own tests here, so no work can be scored. "
            "Mend trials.test or what it needs, and the waiting work is scored at no further cost. "
            "If it can never pass again, a change to trials.max_tasks starts a new comparison. "
            f"{_why_it_failed(task, results)}",
            results.ran.output,
        )


def _why_it_failed(task: TrialTask, results: Results) -> str | None:
    if results.fault:
        return f"The test command {results.fault}."
    passed = results.with_outcome(Outcome.PASSED)
    for words, tests in (("Still failing", task.fail_to_pass), ("Broken", task.pass_to_pass)):
        if failed := [one_line(test, 120) for test in tests if test not in passed]:
            return f"{words}: {listing(failed, 3)}."
    if task.exits_cleanly and not results.ran.passed and not results.with_outcome(Outcome.FAILED):
        return f"The test command {results.ran.ending}, though its report shows no failure."
    return None
