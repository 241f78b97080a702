"""The steps of a night, in order.

Given the same inputs and replies, a night makes the same calls. So a resume just runs it again,
and every reply that was paid for comes from the store.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial

from tallow.config.models import Settings
from tallow.models.choose import model_settings
from tallow.models.contract import Prompt
from tallow.night.account import Call
from tallow.night.consolidation import (
    FULL_SEARCH,
    SHORT_SEARCH,
    Consolidation,
    Search,
    skill_consolidation,
)
from tallow.night.edits.documents import Documents, read_documents
from tallow.night.estimate import estimate_night, small_cap_warning
from tallow.night.folder import Inputs
from tallow.night.outcome import Group, Outcome
from tallow.night.replay import attempts_at, likely_prompts, replay
from tallow.night.steps import Step, StepKind, StepName, Steps
from tallow.night.tasks import mining
from tallow.night.tasks.candidates import Candidates
from tallow.night.tasks.files import task_from_json, task_to_json
from tallow.night.tasks.harvest import Digest, harvest
from tallow.night.tasks.reviews import without_withheld
from tallow.night.tasks.task import Task, assign_splits, recall, task_sets, tasks_by_skill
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
    _mining_prompts: list[Prompt] = field(default_factory=list)

    def run_steps(self) -> None:
        """Run the whole night, and leave what it found in `outcome`."""
        documents = self.inputs.documents(partial(read_documents, self.run.root, self.settings))
        self.outcome.tasks = self._gather_tasks()
        tasks = task_sets(self.outcome.tasks + self._recall())
        if not tasks.val:
            return
        self._warn_of_a_small_cap(documents)
        main = Consolidation(tasks, documents, self.settings.night, self._second_search())
        self.outcome.main = main
        self._consolidate(main)
        self._score_held_out(main)
        if self.settings.night.multi_skill_fanout:
            self._consolidate_other_skills(documents)

    def _second_search(self) -> Search:
        """Return the search that this night began with, so that a resume asks the same.

        A night that reached the memory's edits and saved none is from a release with no short one.
        """
        is_older = self.steps.account.has_begun(StepKind.MEMORY_EDITS)
        return Search(
            *self.inputs.frozen("search", lambda: FULL_SEARCH if is_older else SHORT_SEARCH)
        )

    def _consolidate(self, work: Consolidation, skill: str = "") -> None:
        """Run one pass. That of a skill other than the main one leaves the memory alone."""
        run, night, named = self.steps.run, self.settings.night, partial(StepName, skill=skill)
        if not run(named(StepKind.CONSOLIDATION), work.measure, work.likely_measuring):
            return
        if night.evolve_skill and work.has_lessons("skill"):
            run(named(StepKind.SKILL_EDITS), work.edit_skill, work.likely_editing_skill)
        if night.evolve_memory and not skill and work.has_lessons("memory"):
            run(named(StepKind.MEMORY_EDITS), work.edit_memory, work.likely_editing_memory)
        while work.wants_evidence:
            name = named(StepKind.FINAL_VALIDATION, round=work.rounds + 1)
            if model_settings(self.settings, "target").backend == "handoff":
                work.why_unconfirmed = "a person is not asked for further rounds"
            elif not run(name, work.validate_again, work.likely_validating):
                work.why_unconfirmed = BUDGET_REACHED
        self.steps.evidence.log("gate", "decision", action=work.gate_action, accepted=work.accepted)

    def _gather_tasks(self) -> list[Task]:
        if self.inputs.has("tasks"):
            return assign_splits(self.inputs.tasks("tasks", list), self.settings.night)
        run, night, outcome = self.run, self.settings.night, self.outcome
        project = self.store, run.project_id
        found = self.inputs.harvest(
            lambda: without_withheld(*project, harvest(*project, run.root, night))
        )
        mined = self._mine(found.digests)
        outcome.session_count, outcome.harvested_until = len(found.digests), found.until
        outcome.mining_notes = [*found.notes, *mined.notes]
        tasks = assign_splits(mined.tasks, night)
        for task in tasks:
            grading = {"reference_kind": task.grading, "checks": [*map(asdict, task.checks)]}
            about = {"task_id": task.id, "split": task.split, "origin": task.origin}
            self.steps.evidence.log("mine", "task_ready", **about, **grading, rubric=task.reference)
        return tasks

    def _mine(self, digests: Sequence[Digest]) -> mining.Mined:
        """Return the tasks in the sessions, or none if the budget skipped the step."""
        log, candidates = self.steps.evidence.log, Candidates()
        for digest in digests:
            new = sum(exchange.is_new for exchange in digest.exchanges)
            facts = {"n_user_prompts": new, "feedback_signals": digest.corrections}
            log("harvest", "session", session_id=digest.id, source=digest.source, **facts)
        prompts = self._mining_prompts = mining.mining_prompts(digests, self.settings)

        def ask(step: Step) -> None:
            calls = [Call("mine", p, digest.id) for p, digest in zip(prompts, digests, strict=True)]
            replies = step.ask(calls)
            self.inputs.frozen(_REPLIES, lambda: replies)

        needs_replies = prompts and not self.inputs.has(_REPLIES)
        if needs_replies and not self.steps.run(StepName(StepKind.MINING), ask, lambda: prompts):
            return mining.Mined()
        # The replies are frozen, so that a resume with another miner keeps the same tasks.
        if replies := self.inputs.frozen(_REPLIES, list):
            for digest, reply in zip(digests, replies, strict=True):
                parse_ok = mining.read_reply(digest, reply, candidates)
                exchange = {"prompt": mining.mining_prompt(digest).user, "raw_reply": reply}
                log("mine", "miner_exchange", session_id=digest.id, **exchange, parse_ok=parse_ok)
        else:
            mining.guess_tasks(digests, candidates, one_offs=False)
        for task in candidates.tasks:
            log("mine", "task_mined", task_id=task.id, task=task_to_json(task))
        for session_id, reason in candidates.dropped:
            log("mine", "dropped", session_id=session_id, reason=reason)
        return mining.best_tasks(candidates, len(digests), self.settings)

    def _recall(self) -> list[Task]:
        def nearest() -> list[Task]:
            archive = [*map(task_from_json, nights.archived(self.store, self.run.project_id))]
            return recall(self.outcome.tasks, archive, self.settings.night.recall_k)

        return self.inputs.tasks("recalled", nearest) if self.outcome.tasks else []

    def _warn_of_a_small_cap(self, documents: Documents) -> None:
        cap_tokens = self.steps.account.budget().cap
        if cap_tokens and not self.steps.account.has_begun(StepKind.CONSOLIDATION):
            tasks, root = self.outcome.tasks, self.run.root
            steps = estimate_night(
                root, tasks, documents, self.settings, cap_tokens, self._mining_prompts
            )
            if warning := small_cap_warning(steps, cap_tokens):
                journal.append(self.store, self.run.id, EventKind.WARNING, "warning", warning)

    def _score_held_out(self, main: Consolidation) -> None:
        tasks, documents = main.tasks.test, main.documents if main.accepted else main.original

        def score(step: Step) -> None:
            self.outcome.held_out = replay(step, attempts_at("test", tasks, documents))

        if tasks:
            likely = partial(likely_prompts, tasks, documents)
            self.steps.run(StepName(StepKind.HELD_OUT_TEST), score, likely)

    def _consolidate_other_skills(self, documents: Documents) -> None:
        by_skill = tasks_by_skill(self.outcome.tasks)
        for name, skill in self.inputs.skills([*by_skill], self.settings).items():
            group = Group(name, len(by_skill[name]))
            if isinstance(skill, str):
                group.reason = skill
            elif skill.is_same_file(documents.skill):
                group.reason = "the main pass edits this skill"
            else:
                work = skill_consolidation(by_skill[name], documents, skill, self.settings.night)
                self._consolidate(work, name)
                group.consolidation = work if work.baseline else None
                skipped = [replace(s, skill="") for s in self.steps.skipped if s.skill == name]
                if not work.baseline:
                    group.reason = BUDGET_REACHED
                elif skipped:
                    group.reason = f"{BUDGET_REACHED}; skipped: {', '.join(map(str, skipped))}"
            self.outcome.groups.append(group)
