"""One pass over a set of tasks: measure, edit the skill, edit the memory, confirm."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from tallow.config.night import Night
from tallow.models.contract import Prompt
from tallow.night.edits import gate
from tallow.night.edits.documents import Documents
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
from tallow.night.steps import Call, Step
from tallow.night.tasks.task import Result, TaskSets

# Fixed, so that the tasks replayed do not depend on concurrency or on timing.
_WAVE = ENOUGH_FAILURES
_REFLECT_TRIES = 2
_TYPICAL_LESSON = "word " * 140


@dataclass(frozen=True)
class Trial:
    kind: str
    edits: list[Edit]
    comparison: Comparison
    kept: bool
    blocked_by_regression: bool


@dataclass
class Consolidation:
    tasks: TaskSets
    original: Documents
    settings: Night
    documents: Documents = field(init=False)
    """With the edits kept so far."""
    baseline: list[Result] = field(default_factory=list)
    validation: list[Result] = field(default_factory=list)
    """The replay that scored `documents`."""
    training: list[Result] = field(default_factory=list)
    training_is_stale: bool = False
    trials: list[Trial] = field(default_factory=list)
    unmatched: list[tuple[str, Edit]] = field(default_factory=list)
    oversize: list[tuple[str, Edit]] = field(default_factory=list)
    why_no_edits: str = "No step that proposes edits was run."
    fresh: Comparison = field(default_factory=Comparison)
    rounds: int = 0
    why_unconfirmed: str = ""
    """Set when the final validation could not be held, so that the trial's result stands."""

    def __post_init__(self) -> None:
        self.documents = self.original

    def measure(self, step: Step) -> None:
        val = attempts_at("baseline_val", self.tasks.val, self.documents)
        train = attempts_at("train", self.tasks.train, self.documents)
        results = replay(step, val + train[:_WAVE])
        self.training = _until_enough_failures(step, train[_WAVE:], results[len(val) :])
        self.baseline = self.validation = results[: len(val)]
        if not any(result.score for result in self.training):
            self.why_no_edits = "No training task could be scored."
        elif not any(result.failed for result in self.training):
            self.why_no_edits = "No training task failed."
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
            training = _until_enough_failures(step, train, [])
        self._reflect_and_try(step, "memory", failure_lessons(training))

    def validate_again(self, step: Step) -> None:
        """One round of fresh samples, of the old documents and of the new."""
        old = attempts_at("final_val:before", self.tasks.val, self.original)
        results = replay(step, old + attempts_at("final_val", self.tasks.val, self.documents))
        pairs = compare(results[: len(old)], results[len(old) :], self.settings).pairs
        self.fresh, self.rounds = Comparison(self.fresh.pairs + pairs), self.rounds + 1

    def has_lessons(self, kind: str) -> bool:
        rollouts = kind == "skill" and self.settings.dream_rollouts > 1
        return rollouts or self.training_is_stale or any(r.failed for r in self.training)

    def likely_measuring(self) -> list[Prompt]:
        return likely_prompts(self.tasks.val + self.tasks.train[: 2 * _WAVE], self.documents)

    def likely_editing(self, kind: str) -> list[Prompt]:
        if kind == "memory":
            train = self.tasks.train[: 2 * _WAVE] if self.training_is_stale else []
        else:
            train = self.tasks.train * (self.settings.dream_rollouts - 1)
        lessons = [_TYPICAL_LESSON] * min(len(self.tasks.train), ENOUGH_FAILURES)
        reflection = reflect_prompt(kind, self.documents, lessons, self.settings)
        return [*likely_prompts(train + self.tasks.val, self.documents), reflection]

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
        """The baseline against the last kept trial."""
        return compare(self.baseline, self.validation, self.settings)

    @property
    def confirmed(self) -> bool:
        if not self._is_gated or self.tasks.leaks:
            return False
        return self.overall.p_value <= gate.TRIAL_P_VALUE or self.fresh.verdict == "accept"

    @property
    def wants_evidence(self) -> bool:
        return self.gate_action == "undecided" and self.rounds < gate.MAX_ROUNDS

    @property
    def gate_action(self) -> str:
        kept = any(trial.kept for trial in self.trials)
        if not self.baseline:
            return "budget_exhausted"
        if not self._is_gated:
            return "greedy_applied" if kept else "greedy_noop"
        if not kept or self.fresh.verdict == "reject":
            return "reject"
        if self.tasks.leaks:
            return "reject_unverified"
        return "accept_new_best" if self.confirmed or self.why_unconfirmed else "undecided"

    @property
    def accepted(self) -> bool:
        return self.gate_action in ("accept_new_best", "greedy_applied")

    def changes(self) -> list[Change]:
        return [
            Change(self.original.of_kind(trial.kind), tuple(trial.edits), self.confirmed)
            for trial in self.trials
            if trial.kept and self.accepted
        ]

    @property
    def _is_gated(self) -> bool:
        return self.settings.gate_mode == "on"

    def _can_improve(self) -> bool:
        if self._is_gated and self.candidate_score == 1:
            self.why_no_edits = (
                "Every validation task already passes, so no edit could score higher."
            )
            return False
        return True

    def _contrasts(self, step: Step) -> list[str]:
        if self.settings.dream_rollouts == 1:
            return []
        sampled = {result.task.id for result in self.training}
        attempts = [
            Attempt("rollout", task, self.documents, sample)
            for task in self.tasks.train
            for sample in range(task.id in sampled, self.settings.dream_rollouts)
        ]
        return contrast_lessons(self.training + replay(step, attempts))

    def _reflect_and_try(self, step: Step, kind: str, lessons: list[str]) -> None:
        if not lessons:
            return
        edits = propose(step, kind, self.documents, lessons)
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


def _until_enough_failures(step: Step, attempts: list[Attempt], had: list[Result]) -> list[Result]:
    results = list(had)
    for start in range(0, len(attempts), _WAVE):
        if sum(result.failed for result in results) >= ENOUGH_FAILURES:
            break
        results += replay(step, attempts[start : start + _WAVE])
    return results


def propose(
    step: Step, kind: str, documents: Documents, lessons: Sequence[str]
) -> list[Edit] | None:
    """None when no reply could be read."""
    prompt = reflect_prompt(kind, documents, lessons, step.settings)
    for sample in range(_REFLECT_TRIES):
        [reply] = step.ask([Call(f"reflect:{kind}", prompt, sample=sample)])
        exchange = {"attempt": sample, "prompt": prompt.user, "raw_reply": reply}
        step.evidence.log("reflect", "exchange", target=kind, **exchange)
        if (edits := parse_edits(reply)) is not None:
            edits = edits[: step.settings.edit_budget]
            step.evidence.log("reflect", "edits_returned", target=kind, edits=[*map(asdict, edits)])
            return edits
    return None
