"""A night's report, which scripts read as report.json and people as report.md.

The classes here are the format of report.json, member for member and in order. The members are
SkillOpt-Sleep's and some more. None is ever renamed or removed, and a new one needs a default, so
that older reports still open.
"""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType

from tallow.system.text import one_line

# More rounds only sample the same tasks again, so they cannot make up for having few.
MIN_VALIDATION_TASKS = 4


class GateAction(StrEnum):
    """What the gate decided about a night's edits, or why it had nothing to decide."""

    ACCEPTED = "accept_new_best"
    REJECTED = "reject"
    UNVERIFIED = "reject_unverified"
    UNDECIDED = "undecided"
    UNGATED_EDITS = "greedy_applied"
    UNGATED_NO_EDITS = "greedy_noop"
    BUDGET_EXHAUSTED = "budget_exhausted"
    NO_TASKS = "no_tasks"
    FAILED = "failed"


_HEADLINES = {
    GateAction.ACCEPTED: "The edits improved the validation tasks",
    GateAction.REJECTED: "No edit improved the validation tasks",
    GateAction.UNVERIFIED: "The edits are unverified, and were not staged",
    GateAction.UNDECIDED: "The evidence did not decide, so nothing was staged",
    GateAction.UNGATED_EDITS: "The gate is off, so the edits stand unchecked",
    GateAction.UNGATED_NO_EDITS: "There were no edits",
    GateAction.BUDGET_EXHAUSTED: "The budget ran out before anything was scored",
    GateAction.NO_TASKS: "There were no tasks to learn from",
    GateAction.FAILED: "The night failed",
}
_TOO_FEW = "Too few to tell: the edits improved a handful of validation tasks"


class ReportedEdit(Struct):
    target: str
    op: str
    content: str
    anchor: str
    rationale: str
    among: None = None
    reason: str | UnsetType = UNSET
    """Only an edit that was turned down without a trial has this member."""
    file: str | UnsetType = UNSET


class TaskDelta(Struct):
    task_id: str
    tags: tuple[str, ...]
    baseline_score: float
    candidate_score: float
    scores_are_finite: bool
    status: str


class GateTrial(Struct):
    target: str
    """This is "skill" or "memory", or "final" for all the kept edits together."""
    baseline_score: float | None
    candidate_score: float | None
    accepted: bool
    blocked_by_regression: bool
    task_deltas: list[TaskDelta]


class SignTest(Struct):
    wins: int
    losses: int
    p_value: float


class Confirmation(Struct):
    """The evidence for the kept edits: their trial, and the rounds of fresh samples after it."""

    verdict: str
    trial: SignTest
    rounds: int
    wins: int
    losses: int
    log_likelihood_ratio: float
    deciding_ratio: float
    baseline_score: float | None
    candidate_score: float | None


class HeldOutTest(Struct):
    n_test: int
    hard: float
    soft: float

    @property
    def passes(self) -> str:
        return f"{round(self.hard * self.n_test):,} of {self.n_test:,} tasks passed"


class SkillGroup(Struct, kw_only=True):
    skill_name: str
    status: str = "skipped"
    accepted: bool = False
    confirmed: bool = False
    gate_action: GateAction | None = None
    baseline_score: float | None = None
    candidate_score: float | None = None
    edits: list[ReportedEdit] = []
    n_tasks: int
    n_applied_edits: int = 0
    n_rejected_edits: int = 0
    reason: str


class Tokens(Struct, kw_only=True):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    raw: int = 0
    weighted: int = 0


class StepTokens(Tokens):
    step: str


class ArmTotals(Struct):
    trials: int
    passed: int
    weighted: int | None
    """This is None if some trial reported no usage."""


class EditTrials(Struct, kw_only=True):
    """The edit that is on trial, with the evidence of all its nights so far."""

    verdict: str
    headline: str
    source: str
    made_by: str
    edits: list[ReportedEdit]
    taught_by: list[str]
    tasks: list[str]
    tasks_judged: int
    arms: dict[str, ArmTotals]
    trials_left: int
    tokens_to_finish: int
    findings: list[str]

    @property
    def totals(self) -> str:
        spent = (self.arms[arm].weighted for arm in ("new", "old"))
        new, old = ("unknown" if tokens is None else f"{tokens:,}" for tokens in spent)
        return f"Weighted tokens over all its nights: {new} with the edit, and {old} without."


class Report(Struct, kw_only=True):
    """The defaults describe a night that had no tasks."""

    run: str
    run_dir: str
    night: int
    project: str
    dry_run: bool = False
    started_at: str
    ended_at: str
    n_sessions: int = 0
    n_tasks: int = 0
    n_replayed: int = 0
    baseline_score: float | None = None
    candidate_score: float | None = None
    accepted: bool = False
    confirmed: bool = False
    gate_action: GateAction = GateAction.NO_TASKS
    holdout_leaked: bool = False
    no_edits_reason: str = "There were no tasks to learn from."
    edits: list[ReportedEdit] = []
    rejected_edits: list[ReportedEdit] = []
    unmatched_edits: list[ReportedEdit] = []
    gate_trials: list[GateTrial] = []
    confirmation: Confirmation | None = None
    held_out_test: HeldOutTest | None = None
    skill_groups: list[SkillGroup] = []
    budget_skipped: list[str] = []
    budget_stopped: bool = False
    notes: list[str] = []
    gate_no_regression: bool = False
    staged: list[str] = []
    max_tokens_per_night: int = 0
    tokens_used: int = 0
    usage: Tokens = msgspec.field(default_factory=Tokens)
    estimated: bool = False
    steps: list[StepTokens] = []
    trials: EditTrials | UnsetType | None = UNSET
    """Only a night whose gate is trials has this member. It is None if no edit was on trial."""

    def as_json(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))

    @property
    def headline(self) -> str:
        if self.trials:
            return self.trials.headline
        if self.trials is None:
            return "No edit was put on trial"
        if self.gate_action is GateAction.REJECTED and not self.gate_trials:
            return "No edit was tried"
        confirmed = "confirmed" if self.confirmed else "not confirmed"
        scores = f" ({' to '.join(_scores(self))}, {confirmed})" if self.accepted else ""
        return (_TOO_FEW if self._has_too_few_tasks else _HEADLINES[self.gate_action]) + scores

    @property
    def _has_too_few_tasks(self) -> bool:
        if self.gate_action is not GateAction.ACCEPTED or self.confirmed:
            return False
        return any(len(trial.task_deltas) < MIN_VALIDATION_TASKS for trial in self.gate_trials[-1:])

    @property
    def is_by_trials(self) -> bool:
        return self.trials is not UNSET

    @property
    def validation_scores(self) -> str:
        return "{} before, {} after".format(*_scores(self))

    @property
    def why_no_edits(self) -> str:
        """Return the reason that no edit was tried, unless the headline already gives it."""
        is_news = self.gate_action in (GateAction.REJECTED, GateAction.UNGATED_NO_EDITS)
        return self.no_edits_reason if is_news or self.trials is None else ""


def read_report(path: Path) -> Report | None:
    """Return the report in a report.json, or None if the file is missing or damaged."""
    try:
        return msgspec.convert(json.loads(path.read_bytes()), Report)
    except (OSError, ValueError, msgspec.ValidationError):
        return None


def report_page(report: Report, worded: Callable[[str], str] = str) -> str:
    """Return the text of report.md. `worded` puts Tallow's advice in a client's words."""
    title = "Dry run" if report.dry_run else f"Night {report.night}"
    usage, cap = report.usage, report.max_tokens_per_night
    spend = f"{usage.weighted:,}{f' of {cap:,}' if cap else ''} weighted tokens"
    summary = [
        f"Validation score: {report.validation_scores}",
        f"Spent {spend} ({usage.raw:,} raw) on {report.n_tasks:,} tasks",
    ]
    if report.is_by_trials and not report.n_tasks:
        summary = [f"Spent {spend} ({usage.raw:,} raw)"]
    if test := report.held_out_test:
        summary.append(f"Held-out test: {test.passes}")
    if report.why_no_edits:
        summary.append(worded(report.why_no_edits))
    if report.staged:
        summary.append(f"Proposed for adoption: {_escaped(', '.join(report.staged))}")
    steps = ([step.step, f"{step.weighted:,}", f"{step.raw:,}"] for step in report.steps)
    blocks = [
        f"# {title}: {report.headline}",
        "\n".join(f"- {line}" for line in [*summary, *map(_escaped, map(worded, report.notes))]),
        _edits("What changed, and why", report.edits),
        _edits("Edits that were turned down", report.rejected_edits),
        _edits("Edits that matched no rule", report.unmatched_edits),
        _edit_trials(report.trials) if report.trials else "",
        _evidence(report.confirmation) if report.confirmation else "",
        *(_trial(trial) for trial in report.gate_trials if trial.target != "final"),
        _groups(report.skill_groups),
        _table("Tokens by step", ["Step", "Weighted", "Raw"], steps),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _edits(title: str, edits: list[ReportedEdit]) -> str:
    rows = ([e.file or e.target, e.op, e.content, e.anchor, e.reason or e.rationale] for e in edits)
    return _table(title, ["File", "Edit", "Rule", "In place of", "Why"], rows)


def _evidence(confirmation: Confirmation) -> str:
    trial = confirmation.trial
    lines = [
        f"## Evidence: {confirmation.verdict}\n",
        f"- Trial: {trial.wins} tasks better and {trial.losses} worse "
        f"(sign test, p = {trial.p_value:.2g})",
    ]
    if confirmation.rounds:
        lines.append(
            f"- {confirmation.rounds} fresh rounds: {confirmation.wins} pairs better and "
            f"{confirmation.losses} worse (log likelihood ratio "
            f"{confirmation.log_likelihood_ratio:.2f}; ±{confirmation.deciding_ratio:.2f} decides)"
        )
    return "\n".join(lines)


def _edit_trials(trials: EditTrials) -> str:
    lines = "\n".join(f"- {_escaped(line)}" for line in [*trials.findings, trials.totals])
    edits = _edits("The edit on trial", trials.edits) if trials.trials_left else ""
    return f"{edits}\n\n## Evidence from trials\n\n{lines}".lstrip()


def _trial(trial: GateTrial) -> str:
    ending = "kept" if trial.accepted else "not kept"
    ending += ", since a task got worse" if trial.blocked_by_regression else ""
    title = f"Trial of the {trial.target} edits: {' to '.join(_scores(trial))}, {ending}"
    rows = ([delta.task_id, *_scores(delta), delta.status] for delta in trial.task_deltas)
    return _table(title, ["Task", "Before", "After", "Change"], rows)


def _groups(groups: list[SkillGroup]) -> str:
    rows = []
    for group in groups:
        result = group.gate_action or group.status
        rules = "; ".join(edit.content or f"delete {edit.anchor}" for edit in group.edits)
        rows.append([group.skill_name, result, *_scores(group), rules, group.reason])
    return _table("Skills", ["Skill", "Result", "Before", "After", "Rules", "Note"], rows)


def _scores(scored: Report | GateTrial | TaskDelta | SkillGroup) -> list[str]:
    """Return the scores before and after the edits, as text."""
    scores = scored.baseline_score, scored.candidate_score
    return ["not scored" if score is None else f"{score:.3f}" for score in scores]


def _table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    body = [f"| {' | '.join(map(_escaped, row))} |" for row in rows]
    head = [f"## {title}\n", f"| {' | '.join(columns)} |", "|---" * len(columns) + "|"]
    return "\n".join(head + body) if body else ""


def _escaped(text: str) -> str:
    """Escape Markdown. An underscore inside a word is left alone, so that names stay searchable."""
    return re.sub(r"[\\`*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text, 2_000))
