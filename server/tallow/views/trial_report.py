"""A comparison's report, which the terminal and the editor draw."""

from collections.abc import Iterator

from tallow.runs.delivery.report_outline import Block, Heading, Items, Paragraph, Table
from tallow.store.runs import Run, State
from tallow.store.trials import ArmName
from tallow.system.text import listing, one_line
from tallow.trials.comparison import ARMS
from tallow.trials.gate import Verdict
from tallow.trials.wording import findings, forecast, headline
from tallow.views.trial import TrialView

_FIGURES = ("passed", "tokens", "dollars")
_MOST_FAILURES = 10


def trial_outline(view: TrialView, run: Run | None) -> Iterator[Block]:
    evidence, comparison = view.evidence, view.evidence.comparison
    yield Heading(1, f"Trial of {one_line(comparison.subject, 200)}")
    yield Paragraph(headline(evidence))
    if run and run.state is not State.FINISHED:
        yield Paragraph(f"Run {run.id} is {run.state}. {run.reason or ''}")
    if evidence.verdict is Verdict.PENDING:
        yield Paragraph(forecast(evidence))
    yield Heading(2, "What was and was not shown")
    yield Items([*findings(evidence), *_skills(view)])

    yield Heading(2, "Task by task")
    figures = [f"{arm.capitalize()} {figure}" for figure in _FIGURES for arm in ARMS]
    rows = [
        [f"{number + 1}. {one_line(task.title, 40)}", *_cells(view, number)]
        for number, task in enumerate(comparison.tasks)
        if evidence.scored(task=number)
    ]
    yield Table(["Task", *figures], [*rows, ["All", *_cells(view, None)]], figures)
    total = view.spent(evidence.trials)
    void = sum(trial.state == "void" for trial in evidence.trials)
    of_void = f" That includes void trials ({void:,}), which the table leaves out." * bool(void)
    yield Paragraph(f"Spent in all: {total.tokens}, {total.dollars}.{of_void}")
    yield Paragraph("The table's tokens are weighted, and dollars are estimates at list prices.")

    failed = [trial for trial in evidence.scored() if trial.state == "failed"]
    failed.sort(key=lambda trial: (trial.arm, trial.task))
    texts = (f"Task {t.task + 1}, {t.arm} arm: {one_line(t.reason, 200)}" for t in failed)
    if reasons := [*dict.fromkeys(texts)]:
        more = [f"{len(reasons) - _MOST_FAILURES:,} more are in `tallow journal`."]
        yield Heading(2, "Why trials failed")
        yield Items(reasons[:_MOST_FAILURES] + more * (len(reasons) > _MOST_FAILURES))


def _cells(view: TrialView, task: int | None) -> list[str]:
    def of_arm(arm: ArmName) -> tuple[str, str, str]:
        scored = view.evidence.scored(arm, task)
        spent = view.spent(scored)
        passed = f"{view.evidence.passes(arm, task)}/{len(scored)}"
        return passed, spent.tokens.figure, str(spent.dollars)

    return [cell for both in zip(*map(of_arm, ARMS), strict=True) for cell in both]


def _skills(view: TrialView) -> Iterator[str]:
    if (skills := view.evidence.comparison.changed_skills) and view.evidence.scored("new"):
        name = f"an edited skill ({listing(skills, 3)})"
        seen = [t.opened_skill for t in view.evidence.scored("new") if t.opened_skill is not None]
        if not seen:
            yield f"The agent does not say what it reads, so whether it opened {name} is unknown."
        else:
            yield f"The new arm's agent opened {name} in {sum(seen)} of {len(seen)} trials."
