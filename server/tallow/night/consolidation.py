"""A consolidation is one pass over tasks: measure, edit the skill, edit the memory, and confirm."""

import math
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import NamedTuple

from tallow.config.night import Night
from tallow.models.contract import Prompt
from tallow.night.account import Call
from tallow.night.edits import gate
from tallow.night.edits.documents import Document, DocumentKind, Documents
from tallow.night.edits.gate import Comparison, compare, mean_score
from tallow.night.edits.learned import Edit, apply_edits
from tallow.night.edits.reflect import (
    ENOUGH_FAILURES,
    contrast_lessons,
    failure_lessons,
    parse_edits,
    reflect_prompt,
)
from tallow.night.edits.staging import Change
from tallow.night.replay import Attempt, attempts_at, likely_prompts, replay
from tallow.night.report import MIN_VALIDATION_TASKS, GateAction
from tallow.night.steps import Step
from tallow.night.tasks.task import Result, Task, TaskSets, fill_empty_splits, task_sets

_REFLECT_TRIES = 2
_TYPICAL_LESSON = "word " * 140


class Search(NamedTuple):
    """How training tasks are replayed: in batches, so that timing never decides which ones are."""

    batch: int
    enough_failures: int

    @property
    def likely_attempts(self) -> int:
        """Return how many tasks it takes if half of them fail."""
        return math.ceil(2 * self.enough_failures / self.batch) * self.batch


FULL_SEARCH = Search(ENOUGH_FAILURES, ENOUGH_FAILURES)
# This follows the skill's edits, which were written from a full search. It only has to find what
# they left unmended, and starts with the tasks that failed before.
SHORT_SEARCH = Search(batch=6, enough_failures=3)


@dataclass(frozen=True)
class Trial:
    """One file's proposed edits, and how the validation tasks scored with them."""

    kind: DocumentKind
    edits: list[Edit]
    comparison: Comparison
    kept: bool
    blocked_by_regression: bool


@dataclass
class Consolidation:
    """The state of one pass. Each method that takes a Step does that step's work.

    Each `likely_` method returns the prompts that a step would probably send, for the budget.
    """

    tasks: TaskSets
    original: Documents
    settings: Night
    second_search: Search = SHORT_SEARCH
    documents: Documents = field(init=False)
    """These have the edits that were kept so far."""
    baseline: list[Result] = field(default_factory=list)
    validation: list[Result] = field(default_factory=list)
    """This is the replay that scored `documents`."""
    training: list[Result] = field(default_factory=list)
    training_is_stale: bool = False
    trials: list[Trial] = field(default_factory=list)
    unmatched: list[tuple[DocumentKind, Edit]] = field(default_factory=list)
    oversize: list[tuple[DocumentKind, Edit]] = field(default_factory=list)
    why_no_edits: str = "No step that proposes edits was run."
    fresh: Comparison = field(default_factory=Comparison)
    rounds: int = 0
    why_unconfirmed: str = ""
    """This says why the final validation could not run. The trial's result then stands."""

    def __post_init__(self) -> None:
        self.documents = self.original

    def measure(self, step: Step) -> None:
        val = attempts_at("baseline_val", self.tasks.val, self.documents)
        train = attempts_at("train", self.tasks.train, self.documents)
        results = replay(step, val + train[: FULL_SEARCH.batch])
        self.training = _search(step, FULL_SEARCH, train[FULL_SEARCH.batch :], results[len(val) :])
        self.baseline = self.validation = results[: len(val)]
        if not any(result.score for result in self.training):
            self.why_no_edits = "No training task could be scored."
        elif not any(result.failed for result in self.training):
            self.why_no_edits = "No training task failed."
        elif not any(result.has_lesson for result in self.training):
            self.why_no_edits = "The only training tasks that failed were refused."
        sizes = {"n_train": len(train), "n_val": len(val)}
        step.evidence.log("gate", "baseline", **sizes, score=self.baseline_score)

    def edit_skill(self, step: Step) -> None:
        if self._can_improve():
            lessons = self._contrasts(step) or failure_lessons(self.training)
            self._reflect_and_try(step, "skill", lessons)

    def edit_memory(self, step: Step) -> None:
        if not self._can_improve():
            return
        training = self.training
        if self.training_is_stale:
            passed = {result.task.id for result in training if not result.failed}
            likely_failures_first = sorted(self.tasks.train, key=lambda task: task.id in passed)
            train = attempts_at("train_post_skill", likely_failures_first, self.documents)
            training = _search(step, self.second_search, train, [])
        self._reflect_and_try(step, "memory", failure_lessons(training))

    def validate_again(self, step: Step) -> None:
        """Take one more round of fresh samples, with the old documents and with the new."""
        old = attempts_at("final_val:before", self.tasks.val, self.original)
        results = replay(step, old + attempts_at("final_val", self.tasks.val, self.documents))
        pairs = compare(results[: len(old)], results[len(old) :], self.settings).pairs
        self.fresh, self.rounds = Comparison(self.fresh.pairs + pairs), self.rounds + 1

    def has_lessons(self, kind: DocumentKind) -> bool:
        rollouts = kind == "skill" and self.settings.dream_rollouts > 1
        return rollouts or self.training_is_stale or any(r.has_lesson for r in self.training)

    def likely_measuring(self) -> list[Prompt]:
        train = self.tasks.train[: FULL_SEARCH.likely_attempts]
        return likely_prompts(self.tasks.val + train, self.documents)

    def likely_editing_skill(self) -> list[Prompt]:
        return self._likely_editing("skill", self.tasks.train * (self.settings.dream_rollouts - 1))

    def likely_editing_memory(self) -> list[Prompt]:
        count = self.second_search.likely_attempts if self.training_is_stale else 0
        return self._likely_editing("memory", self.tasks.train[:count])

    def likely_validating(self) -> list[Prompt]:
        return likely_prompts(self.tasks.val * 2, self.documents)

    @property
    def baseline_score(self) -> float | None:
        return mean_score(self.baseline, self.settings)

    @property
    def candidate_score(self) -> float | None:
        return mean_score(self.validation, self.settings)

    @property
    def overall(self) -> Comparison:
        """Return the comparison of the baseline with the last trial that was kept."""
        return compare(self.baseline, self.validation, self.settings)

    @property
    def confirmed(self) -> bool:
        return self._beats_chance and not self.has_too_few_tasks

    @property
    def has_too_few_tasks(self) -> bool:
        return len(self.overall.pairs) < MIN_VALIDATION_TASKS

    @property
    def _beats_chance(self) -> bool:
        if not self._is_gated or self.tasks.leaks:
            return False
        return self.overall.p_value <= gate.TRIAL_P_VALUE or self.fresh.verdict == "accept"

    @property
    def wants_evidence(self) -> bool:
        may_confirm = self.settings.gate_mode == "on" and self.rounds < gate.MAX_ROUNDS
        return may_confirm and self.gate_action is GateAction.UNDECIDED

    @property
    def gate_action(self) -> GateAction:
        kept = any(trial.kept for trial in self.trials)
        if not self.baseline:
            return GateAction.BUDGET_EXHAUSTED
        if not self._is_gated:
            return GateAction.UNGATED_EDITS if kept else GateAction.UNGATED_NO_EDITS
        if not kept or self.fresh.verdict == "reject":
            return GateAction.REJECTED
        if self.tasks.leaks:
            return GateAction.UNVERIFIED
        is_decided = self._beats_chance or self.why_unconfirmed
        return GateAction.ACCEPTED if is_decided else GateAction.UNDECIDED

    @property
    def accepted(self) -> bool:
        return self.gate_action in (GateAction.ACCEPTED, GateAction.UNGATED_EDITS)

    def changes(self) -> list[Change]:
        return [
            Change(self.original.of_kind(trial.kind), tuple(trial.edits), self.confirmed)
            for trial in self.trials
            if trial.kept and self.accepted
        ]

    @property
    def _is_gated(self) -> bool:
        return self.settings.gate_mode in ("on", "trials")

    def _likely_editing(self, kind: DocumentKind, train: list[Task]) -> list[Prompt]:
        lessons = [_TYPICAL_LESSON] * min(len(self.tasks.train), ENOUGH_FAILURES)
        reflection = reflect_prompt(kind, self.documents, lessons, self.settings)
        trial = likely_prompts(self.tasks.val, self.documents)
        return [*likely_prompts(train, self.documents), reflection, *trial]

    def _can_improve(self) -> bool:
        if self._is_gated and self.candidate_score == 1:
            self.why_no_edits = (
                "Every validation task already passes, so no edit could score higher."
            )
            return False
        return True

    def _contrasts(self, step: Step) -> list[str]:
        """Sample each training task several times, and return lessons from the best and worst."""
        if self.settings.dream_rollouts == 1:
            return []
        sampled = {result.task.id for result in self.training}
        attempts = [
            Attempt("rollout", task, self.documents, sample)
            for task in self.tasks.train
            for sample in range(task.id in sampled, self.settings.dream_rollouts)
        ]
        return contrast_lessons(self.training + replay(step, attempts))

    def _propose(self, step: Step, kind: DocumentKind, lessons: list[str]) -> list[Edit] | None:
        """Return the optimizer's edits, or None if none of its replies could be read."""
        prompt = reflect_prompt(kind, self.documents, lessons, self.settings)
        log = partial(step.evidence.log, "reflect", target=kind)
        for sample in range(_REFLECT_TRIES):
            [reply] = step.ask([Call(f"reflect:{kind}", prompt, sample=sample)])
            log("exchange", attempt=sample, prompt=prompt.user, raw_reply=reply)
            if (edits := parse_edits(reply)) is not None:
                edits = edits[: self.settings.edit_budget]
                log("edits_returned", edits=[*map(asdict, edits)])
                return edits
        return None

    def _reflect_and_try(self, step: Step, kind: DocumentKind, lessons: list[str]) -> None:
        if not lessons:
            return
        edits = self._propose(step, kind, lessons)
        text, max_chars = self.documents.of_kind(kind).text, self.settings.max_learned_chars
        edited = apply_edits(text, edits or [], max_chars=max_chars)
        self.unmatched += [(kind, edit) for edit in edited.unmatched]
        self.oversize += [(kind, edit) for edit in edited.oversize]
        if not edited.applied:
            unread = edits is None
            self.why_no_edits = "The optimizer " + (
                "gave no readable reply." if unread else "proposed no edit that could be applied."
            )
            return
        candidate = self.documents.with_text(kind, edited.text)
        results = replay(step, attempts_at(f"gate_trial:{kind}", self.tasks.val, candidate))
        comparison = compare(self.validation, results, self.settings)
        blocked = self._is_gated and self.settings.gate_no_regression and comparison.losses > 0
        kept = not self._is_gated or (comparison.improves and not blocked)
        self.trials.append(Trial(kind, edited.applied, comparison, kept, blocked))
        scores = {"baseline_score": comparison.before, "cand_score": comparison.after}
        step.evidence.log("gate", "trial", target=kind, accepted=kept, **scores)
        if kept:
            self.documents, self.validation, self.training_is_stale = candidate, results, True


def skill_consolidation(
    tasks: list[Task], documents: Documents, skill: Document, settings: Night
) -> Consolidation:
    """Return a pass that edits another skill than the main one, on that skill's own tasks."""
    sets = task_sets(fill_empty_splits(tasks, settings.seed))
    return Consolidation(sets, replace(documents, skill=skill), settings)


def _search(step: Step, search: Search, attempts: list[Attempt], had: list[Result]) -> list[Result]:
    results = list(had)
    for start in range(0, len(attempts), search.batch):
        if sum(result.has_lesson for result in results) >= search.enough_failures:
            break
        results += replay(step, attempts[start : start + search.batch])
    return results
