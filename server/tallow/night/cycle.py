"""A night, step by step.

Given the same inputs and replies it makes the same calls, so a resume just runs it again: every
reply that was paid for comes from the store.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import msgspec

from tallow.config.models import Settings
from tallow.models.choose import model_settings
from tallow.models.contract import Prompt
from tallow.night.consolidation import Consolidation
from tallow.night.edits.documents import Document, Documents, read_documents
from tallow.night.estimate import estimate_night, small_cap_warning
from tallow.night.evidence import Evidence
from tallow.night.inputs import Inputs
from tallow.night.outcome import Group, Outcome
from tallow.night.replay import attempts_at, likely_prompts, replay
from tallow.night.steps import (
    CONSOLIDATION,
    FINAL_VALIDATION,
    GROUP_PREFIX,
    HELD_OUT_TEST,
    MEMORY_EDITS,
    MINING,
    SKILL_EDITS,
    Call,
    Step,
    Steps,
)
from tallow.night.tasks.candidates import Finds
from tallow.night.tasks.files import task_from_json, task_to_json
from tallow.night.tasks.harvest import Harvest, harvest
from tallow.night.tasks.mining import (
    Mined,
    best_tasks,
    guess_tasks,
    mining_prompt,
    mining_prompts,
    read_reply,
)
from tallow.night.tasks.task import Task, fill_empty_splits, recall, task_sets, with_splits
from tallow.store import journal, nights
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import Run

_REPLIES = "miner-replies"
BUDGET_REACHED = "token budget for the night was reached"


@dataclass
class Cycle:
    store: Store
    run: Run
    settings: Settings
    inputs: Inputs
    steps: Steps
    outcome: Outcome = field(default_factory=Outcome)
    _mining: list[Prompt] = field(default_factory=list)

    def go(self) -> None:
        documents = self.inputs.documents(partial(read_documents, self.run.root, self.settings))
        self.outcome.tasks = self._gather_tasks()
        tasks = task_sets(self.outcome.tasks + self._recall())
        if not tasks.val:
            return
        self._warn_of_a_small_cap(documents)
        main = self.outcome.main = Consolidation(tasks, documents, self.settings.night)
        self._consolidate(main, edit_memory=self.settings.night.evolve_memory)
        self._score_held_out(main)
        if self.settings.night.multi_skill_fanout:
            self._fan_out(documents)

    def _gather_tasks(self) -> list[Task]:
        if self.inputs.has("tasks"):
            return with_splits(self.inputs.tasks("tasks", list), self.settings)
        run, night, outcome = self.run, self.settings.night, self.outcome
        found = self.inputs.harvest(partial(harvest, self.store, run.project_id, run.root, night))
        mined = mine(found, self.steps, self.inputs, self.settings)
        outcome.session_count, outcome.harvested_until = len(found.digests), found.until
        outcome.mining_notes = [*found.notes, *mined.notes]
        self._mining = mining_prompts(found.digests, self.settings)
        tasks = with_splits(mined.tasks, self.settings)
        log_ready(self.steps.evidence, tasks)
        return tasks

    def _recall(self) -> list[Task]:
        def nearest() -> list[Task]:
            archive = [*map(task_from_json, nights.archived(self.store, self.run.project_id))]
            return recall(self.outcome.tasks, archive, self.settings.night.recall_k)

        return self.inputs.tasks("recalled", nearest) if self.outcome.tasks else []

    def _warn_of_a_small_cap(self, documents: Documents) -> None:
        cap_tokens = self.steps.account.budget().cap
        if cap_tokens and not self.steps.account.has_begun(CONSOLIDATION):
            tasks, root = self.outcome.tasks, self.run.root
            steps = estimate_night(root, tasks, documents, self.settings, cap_tokens, self._mining)
            if warning := small_cap_warning(steps, cap_tokens):
                journal.append(self.store, self.run.id, EventKind.WARNING, "warning", warning)

    def _consolidate(self, work: Consolidation, *, edit_memory: bool, prefix: str = "") -> None:
        run = self.steps.run
        if not run(prefix + CONSOLIDATION, work.measure, work.likely_measuring):
            return
        if self.settings.night.evolve_skill and work.has_lessons("skill"):
            run(prefix + SKILL_EDITS, work.edit_skill, partial(work.likely_editing, "skill"))
        if edit_memory and work.has_lessons("memory"):
            run(prefix + MEMORY_EDITS, work.edit_memory, partial(work.likely_editing, "memory"))
        while work.wants_evidence:
            name = f"{prefix}{FINAL_VALIDATION}, round {work.rounds + 1}"
            if model_settings(self.settings, "target").backend == "handoff":
                work.why_unconfirmed = "a person is not asked for further rounds"
            elif not run(name, work.validate_again, work.likely_validating):
                work.why_unconfirmed = BUDGET_REACHED
        self.steps.evidence.log("gate", "decision", action=work.gate_action, accepted=work.accepted)

    def _score_held_out(self, main: Consolidation) -> None:
        documents = main.documents if main.accepted else main.original

        def score(step: Step) -> None:
            self.outcome.held_out = replay(step, attempts_at("test", main.tasks.test, documents))

        if main.tasks.test:
            self.steps.run(
                HELD_OUT_TEST, score, partial(likely_prompts, main.tasks.test, documents)
            )

    def _fan_out(self, documents: Documents) -> None:
        hinted = [task for task in self.outcome.tasks if task.skill_hint and task.split != "test"]
        names = sorted({task.skill_hint for task in hinted})
        for name, skill in self.inputs.skills(names, self.settings).items():
            tasks = [task for task in hinted if task.skill_hint == name]
            if isinstance(skill, str):
                group = Group(name, len(tasks), reason=skill)
            elif skill.path.resolve() == documents.skill.path.resolve():
                group = Group(name, len(tasks), reason="the main pass edits this skill")
            else:
                group = self._consolidate_group(name, tasks, documents, skill)
            self.outcome.groups.append(group)

    def _consolidate_group(
        self, name: str, tasks: list[Task], documents: Documents, skill: Document
    ) -> Group:
        night, prefix = self.settings.night, f"{GROUP_PREFIX}{name}: "
        sets = task_sets(fill_empty_splits(tasks, night.seed))
        work = Consolidation(sets, replace(documents, skill=skill), night)
        self._consolidate(work, edit_memory=False, prefix=prefix)
        if not work.baseline:
            return Group(name, len(tasks), reason=BUDGET_REACHED)
        skipped = [s.removeprefix(prefix) for s in self.steps.skipped if s.startswith(prefix)]
        reason = f"{BUDGET_REACHED}; skipped: {', '.join(skipped)}" if skipped else ""
        return Group(name, len(tasks), work, reason)


def mine(found: Harvest, steps: Steps, inputs: Inputs, settings: Settings) -> Mined:
    """Nothing, if the budget skipped the step."""
    digests, finds = found.digests, Finds()
    for digest in digests:
        new = sum(exchange.is_new for exchange in digest.exchanges)
        facts = {"n_user_prompts": new, "feedback_signals": digest.corrections}
        steps.evidence.log(
            "harvest", "session", session_id=digest.id, source=digest.source, **facts
        )
    prompts = mining_prompts(digests, settings)

    def ask(step: Step) -> None:
        calls = [Call("mine", p, digest.id) for p, digest in zip(prompts, digests, strict=True)]
        replies = step.ask(calls)
        inputs.frozen(_REPLIES, lambda: replies)

    if prompts and not inputs.has(_REPLIES) and not steps.run(MINING, ask, lambda: prompts):
        return Mined()
    # Frozen, so that a resume with another miner still has the tasks that it paid to replay.
    if replies := inputs.frozen(_REPLIES, list):
        for digest, reply in zip(digests, replies, strict=True):
            parse_ok = read_reply(digest, reply, finds)
            exchange = {
                "prompt": mining_prompt(digest).user,
                "raw_reply": reply,
                "parse_ok": parse_ok,
            }
            steps.evidence.log("mine", "miner_exchange", session_id=digest.id, **exchange)
    else:
        guess_tasks(digests, finds, one_offs=False)
    _log_finds(steps.evidence, finds)
    return best_tasks(finds, len(digests), settings)


def log_ready(evidence: Evidence, tasks: Sequence[Task]) -> None:
    for task in tasks:
        grading = {"reference_kind": task.grading, "checks": msgspec.to_builtins(task.checks)}
        about = {"task_id": task.id, "split": task.split, "origin": task.origin}
        evidence.log("mine", "task_ready", **about, **grading, rubric=task.reference)


def _log_finds(evidence: Evidence, finds: Finds) -> None:
    for task in finds.tasks:
        evidence.log("mine", "task_mined", task_id=task.id, task=task_to_json(task))
    for session_id, reason in finds.dropped:
        evidence.log("mine", "dropped", session_id=session_id, reason=reason)
