"""Make the next edit to try: from text tasks, from failed trials, or by removing a rule."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import NamedTuple

from tallow.config.night import Night
from tallow.night.account import Call
from tallow.night.by_trials.budget import TrialBudget
from tallow.night.by_trials.draft import (
    Draft,
    in_words,
    name_in_checkout,
    new_draft,
    removal,
    rule_key,
)
from tallow.night.by_trials.teachers import behind_text_tasks, spare_tasks, trial_lesson
from tallow.night.cycle import Cycle
from tallow.night.edits.documents import Document, Documents, read_documents
from tallow.night.edits.learned import Edit, apply_edits, rules_of
from tallow.night.edits.reflect import parse_edits, reflect_prompt
from tallow.night.edits.staging import Change
from tallow.night.steps import Step, StepKind, StepName
from tallow.store import trials
from tallow.store.pending_edits import StoredEdit
from tallow.trials.comparison import Arm, Comparison, load_comparison
from tallow.trials.planning import store_comparison
from tallow.trials.task import TrialTask

MOST_TEACHERS = 3
"""The most tasks whose failed trials teach one edit."""
_TURNS = ("text tasks", "failed trials", "removal")
_REFLECT_TRIES = 2
_MOST_RULES_TO_AVOID = 20


class Made(NamedTuple):
    draft: Draft
    source: str
    taught_by: list[str]


@dataclass
class Sources:
    cycle: Cycle
    budget: TrialBudget
    today: Arm
    tasks: Sequence[TrialTask]
    earlier: Sequence[StoredEdit]
    notes: list[str] = field(default_factory=list)

    def make_edit(self) -> Made | None:
        """Return a new edit. The sources take turns, or failed trials would crowd out the rest."""
        ways = dict(zip(_TURNS, (self._text, self._failures, self._removal), strict=True))
        first = _TURNS.index(self.earlier[-1].source) + 1 if self.earlier else 0
        in_turn = [(name, ways[name]) for name in _TURNS[first:] + _TURNS[:first]]
        for source, way in [*in_turn, ("failed trials", self._fresh_failures)]:
            for changes, taught_by in way():
                draft = new_draft(self.cycle.run.root, changes, self._tried)
                if draft.files:
                    return Made(draft, source, taught_by)
                if source != "removal":
                    self.notes.append(
                        f"The edit from {source} was left out: it has been on trial before, or "
                        "its file is outside the project."
                    )
            if self.cycle.steps.skipped:
                break
        return None

    def _text(self) -> Iterator[tuple[list[Change], list[str]]]:
        cycle = self.cycle
        settings = cycle.settings.model_copy(update={"night": self._night})
        replace(cycle, settings=settings).run_steps()
        main = cycle.outcome.main
        if main and (kept := [trial for trial in main.trials if trial.kept]):
            changes = [Change(main.original.of_kind(t.kind), tuple(t.edits), False) for t in kept]
            yield changes, behind_text_tasks(cycle, main.tasks, self.tasks)

    def _removal(self) -> Iterator[tuple[list[Change], list[str]]]:
        """Yield the removal of each learned rule that trials never confirmed, the longest first."""
        accepted = (Draft.of(edit) for edit in self.earlier if edit.state == "accepted")
        proven = {rule_key(edit.content) for draft in accepted for edit in draft.edits}
        rules = [(each, rule) for each in self._editable for rule in rules_of(each.text)]
        for document, rule in sorted(rules, key=lambda pair: -len(pair[1])):
            if rule_key(rule) not in proven:
                yield [removal(document, rule)], []

    def _failures(self, turn: int = 1) -> Iterator[tuple[list[Change], list[str]]]:
        lessons: dict[str, str] = self.cycle.inputs.frozen(f"lessons-{turn}", self._lessons)
        if not (lessons and self._editable):
            return
        document, night, edits = self._editable[0], self._night, list[Edit]()
        prompt = reflect_prompt(document.kind, self._documents, [*lessons.values()], night)

        def reflect(step: Step) -> None:
            log = partial(step.evidence.log, "reflect", "exchange", target=document.kind)
            for sample in range(_REFLECT_TRIES):
                [reply] = step.ask([Call(f"reflect:{document.kind}", prompt, sample=sample)])
                log(attempt=sample, prompt=prompt.user, raw_reply=reply)
                if (parsed := parse_edits(reply)) is not None:
                    edits.extend(parsed[: night.edit_budget])
                    return

        if self.cycle.steps.run(StepName(StepKind.REFLECTION), reflect, lambda: [prompt]):
            edited = apply_edits(document.text, edits, max_chars=night.max_learned_chars)
            if edited.applied:
                yield [Change(document, tuple(edited.applied), False)], [*lessons]
            else:
                self.notes.append("The optimizer drew no usable edit from the failed trials.")

    def _fresh_failures(self) -> Iterator[tuple[list[Change], list[str]]]:
        """Try today's set-up on a few tasks that it has not had, and learn from what fails."""
        store, run = self.cycle.store, self.cycle.run

        def untried() -> list[str]:
            def was_tried(task: TrialTask) -> bool:
                known = trials.comparison_id(store, run.project_id, self._practice(task).digest)
                return bool(known and trials.count_scored(store, known) > 1)

            ids = [t.id for t in self.tasks if t.id not in self._used and not was_tried(t)]
            return ids[: self._most_teachers] if self._editable else []

        chosen, has_failed = self.cycle.inputs.frozen("teaching-tasks", untried), False
        if not self._most_teachers:
            self.notes.append("No task can be spared to learn from: a verdict needs them all.")
        for task in (task for task in self.tasks if task.id in chosen):
            practice = store_comparison(store, run.project_id, self._practice(task))
            evidence = self.budget.spend_on(practice)
            has_failed |= any(trial.state == "failed" for trial in evidence.scored())
            if self.cycle.steps.skipped:
                break
        if has_failed:
            yield from self._failures(turn=2)
        elif chosen and not self.cycle.steps.skipped:
            self.notes.append(
                f"Today's set-up passed all {len(chosen)} tasks that it was tried on."
            )

    def _practice(self, task: TrialTask) -> Comparison:
        """Return one pair with today's set-up in both arms, which is evidence for no edit."""
        arm, settings = self.today, self.cycle.settings
        caps = settings.trials.max_tokens_per_trial, settings.limits.cache_read_weight
        identity = json.dumps(["teaching", arm.agent, arm.files, task.id, caps], sort_keys=True)
        digest = hashlib.sha256(identity.encode()).hexdigest()
        return Comparison(0, digest, arm, arm, (task,), 1, *caps)

    def _lessons(self) -> dict[str, str]:
        """Return the latest failures of today's agent by task, less tasks that have taught."""
        store, lessons = self.cycle.store, dict[str, str]()
        for trial in trials.latest_failures(
            store, self.cycle.run.project_id, self.today.agent_json
        ):
            if len(lessons) >= self._most_teachers:
                break
            task = self._tasks_of(trial.comparison_id)[trial.task]
            if task.id not in self._used:
                lessons.setdefault(task.id, trial_lesson(task, trial))
        return lessons

    @cached_property
    def _tasks_of(self) -> Callable[[int], Sequence[TrialTask]]:
        return cache(lambda known: load_comparison(self.cycle.store, known).tasks)

    @cached_property
    def _most_teachers(self) -> int:
        return min(MOST_TEACHERS, spare_tasks(len(self.tasks), self.cycle.settings) or 0)

    @cached_property
    def _used(self) -> set[str]:
        return {task_id for edit in self.earlier for task_id in json.loads(edit.taught_by)}

    @cached_property
    def _tried(self) -> list[Edit]:
        judged = (Draft.of(edit) for edit in self.earlier if edit.state != "outdated")
        return [edit for draft in judged for edit in draft.edits]

    @cached_property
    def _documents(self) -> Documents:
        cycle = self.cycle
        return cycle.inputs.documents(partial(read_documents, cycle.run.root, cycle.settings))

    @cached_property
    def _editable(self) -> list[Document]:
        """The memory comes first, since an agent may never open a skill."""
        night, root = self._night, self.cycle.run.root
        allowed = [self._documents.memory] * night.evolve_memory
        allowed += [self._documents.skill] * night.evolve_skill
        return [document for document in allowed if name_in_checkout(root, document)]

    @cached_property
    def _night(self) -> Night:
        """The night's settings, which tell the optimizer what has been tried."""
        night = self.cycle.settings.night
        tried = "; ".join(map(in_words, self._tried[-_MOST_RULES_TO_AVOID:]))
        avoid = tried and f"These edits were tried, so propose nothing like them: {tried}."
        preferences = f"{night.preferences} {avoid}".strip()
        return night.model_copy(update={"preferences": preferences, "multi_skill_fanout": False})
