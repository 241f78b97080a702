"""The steps of a night whose gate is trials: take or make the pending edit, and try it.

The edit and its trials are in the store, and belong to no one night. So a resume and the next
night carry on in the same way.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from tallow.meter.halt import halt_if_due
from tallow.night.by_trials.budget import TrialBudget, past_costs, why_no_pair_fits
from tallow.night.by_trials.draft import Draft
from tallow.night.by_trials.findings import add_trials
from tallow.night.by_trials.plans import plan_for_edit, what_changed
from tallow.night.by_trials.sources import MOST_TEACHERS, Sources
from tallow.night.by_trials.status import confirmed_edit_waits, status_of
from tallow.night.by_trials.teachers import spare_tasks
from tallow.night.cycle import Cycle
from tallow.night.edits.staging import Change
from tallow.night.report import GateAction, Report
from tallow.store import journal, nights, pending_edits
from tallow.store.journal import EventKind, Urgency
from tallow.store.pending_edits import EditState, StoredEdit
from tallow.trials.comparison import Arm, Comparison, load_comparison
from tallow.trials.evidence import Evidence
from tallow.trials.finding import find_tasks
from tallow.trials.gate import Verdict
from tallow.trials.planning import TooFewTasksError, store_comparison, todays_arm
from tallow.trials.task import TrialTask
from tallow.trials.warnings import warnings_of

_WAITS = (
    "A confirmed edit waits for `tallow adopt`. Adopting it would void another edit's trials, so "
    "none begins until it is adopted or discarded."
)
_ENDINGS: dict[Verdict, EditState] = {
    Verdict.BETTER: "accepted",
    Verdict.NOT_SHOWN: "not_shown",
    Verdict.PENDING: "pending",
}


@dataclass
class TrialNight:
    cycle: Cycle
    held_locks: tuple[int, ...]
    edit: StoredEdit | None = None
    """Its state is the one that `record` will store."""
    idle: tuple[GateAction, str] = (GateAction.REJECTED, "No new edit was found to try.")
    """What the report says if no edit is on trial."""
    notes: list[str] = field(default_factory=list)
    _has_a_plan: bool = True
    """This is False if the set-up has changed, and too few tasks are left for a new plan."""

    def run_steps(self) -> None:
        store, run = self.cycle.store, self.cycle.run
        if ended := pending_edits.ended_by(store, run.id):
            self.edit = ended
            return
        edit = pending_edits.pending(store, run.project_id)
        if edit := (edit and self._under_todays_plan(edit)) or self._new_edit():
            self.edit = self._tried(edit) if edit.state == "pending" and self._has_a_plan else edit

    def changes(self) -> list[Change]:
        if not (self.edit and self.edit.state == "accepted"):
            return []
        comparison = load_comparison(self.cycle.store, self.edit.comparison_id)
        return Draft.of(self.edit).confirmed_changes(self.cycle.run.root, comparison)

    def add_findings(self, report: Report) -> None:
        status = status_of(self.cycle.store, self.edit) if self.edit else None
        add_trials(report, status, self.idle, self.changes(), self.notes)

    def record(self) -> list[Change]:
        """Store the edit's ending, and return what to stage in the same transaction."""
        store, run = self.cycle.store, self.cycle.run
        if self.edit and self.edit.state != "pending":
            pending_edits.end(store, self.edit.id, self.edit.state, run.id)
        return self.changes() if pending_edits.ended_by(store, run.id) else []

    def _tried(self, edit: StoredEdit) -> StoredEdit:
        store = self.cycle.store
        evidence = status_of(store, edit).evidence
        if evidence.verdict is Verdict.PENDING:
            self.notes += warnings_of(self.cycle.run.root, evidence.comparison)
            evidence = self._budget.spend_on(evidence.comparison)
            if evidence.verdict is Verdict.PENDING:
                self._buys_a_pair(evidence)
        if not pending_edits.pending(store, edit.project_id):
            return replace(edit, state="discarded")
        return replace(edit, state=_ENDINGS[evidence.verdict])

    def _under_todays_plan(self, edit: StoredEdit) -> StoredEdit | None:
        """Return the edit, with a new plan if anything frozen has changed. None if it is moot."""
        store, run = self.cycle.store, self.cycle.run
        before = status_of(store, edit).evidence
        if before.verdict is Verdict.NOT_SHOWN:
            return edit
        if not (arms := Draft.of(edit).arms(run.root, self.cycle.settings)):
            self._warn(
                "The pending edit was dropped, because its rules are in the file already or those "
                f"that it changes have gone: {edit.summary}"
            )
            if run.options.dry_run:
                return replace(edit, state="outdated")
            pending_edits.end(store, edit.id, "outdated")
            return None
        comparison = self._plan(arms, json.loads(edit.taught_by))
        if not comparison or comparison.id == edit.comparison_id:
            self._has_a_plan = bool(comparison)
            return edit
        with store.write():
            comparison = store_comparison(store, run.project_id, comparison)
            pending_edits.set_comparison(store, edit.id, comparison.id)
            self._warn(
                f"{what_changed(before.comparison, comparison)}, so the edit has a new plan. "
                f"Its {len(before.scored()):,} trials under the old one do not count."
            )
        return replace(edit, comparison_id=comparison.id)

    def _new_edit(self) -> StoredEdit | None:
        store, run, settings = self.cycle.store, self.cycle.run, self.cycle.settings
        if confirmed_edit_waits(store, run.project_id):
            self.idle = GateAction.REJECTED, _WAITS
            return None
        today = todays_arm(run.root, settings)
        if not self._buys_a_pair(past_costs(store, run.project_id, settings, today)):
            self._budget.skip()
            self.idle = GateAction.BUDGET_EXHAUSTED, ""
            return None
        if spare_tasks(len(self._tasks), settings) is None:
            reason = (
                f"No edit could be confirmed on {len(self._tasks)} tasks with trials.max_trials = "
                f"{settings.trials.max_trials}, so nothing was spent. `tallow trial --list` says "
                "why other commits were dropped."
            )
            self.idle = GateAction.NO_TASKS, reason
            return None
        earlier = pending_edits.of_project(store, run.project_id)
        made = Sources(
            self.cycle, self._budget, today, self._tasks, earlier, self.notes
        ).make_edit()
        arms = made and made.draft.arms(run.root, settings)
        if not (made and arms and (comparison := self._plan(arms, made.taught_by))):
            if self.cycle.steps.skipped:
                self._buys_a_pair(past_costs(store, run.project_id, settings, today))
                self.idle = GateAction.BUDGET_EXHAUSTED, ""
            return None
        about = made.draft.summary, made.draft.to_json(), json.dumps(made.taught_by), made.source
        with store.write():
            # This night may never reach its end, and the next must not pay to mine the same.
            if (until := self.cycle.outcome.harvested_until) and not run.options.dry_run:
                nights.advance_harvest(store, run.project_id, until)
            planned = store_comparison(store, run.project_id, comparison).id
            return pending_edits.add(store, StoredEdit(0, run.project_id, run.id, *about, planned))

    def _plan(self, arms: tuple[Arm, Arm], taught_by: Sequence[str]) -> Comparison | None:
        store, project_id = self.cycle.store, self.cycle.run.project_id
        try:
            return plan_for_edit(
                store, project_id, self.cycle.settings, arms, taught_by, lambda: self._tasks
            )
        except TooFewTasksError as error:
            self._warn(f"The edit's trials cannot begin. {error}")
            return None

    def _buys_a_pair(self, evidence: Evidence) -> bool:
        cap_tokens = self.cycle.steps.account.budget().cap
        if reason := why_no_pair_fits(self.cycle.settings, cap_tokens, evidence):
            self._warn(reason)
        return not reason

    def _warn(self, message: str) -> None:
        self.notes.append(message)
        store, run_id = self.cycle.store, self.cycle.run.id
        journal.append(store, run_id, EventKind.WARNING, "warning", message, Urgency.ATTENTION)

    @cached_property
    def _budget(self) -> TrialBudget:
        return TrialBudget(self.cycle, self.held_locks)

    @cached_property
    def _tasks(self) -> Sequence[TrialTask]:
        store, run, settings = self.cycle.store, self.cycle.run, self.cycle.settings
        return find_tasks(
            store,
            run.project_id,
            run.root,
            settings,
            enough=settings.trials.max_tasks + MOST_TEACHERS,
            held_locks=self.held_locks,
            raise_if_stopped=partial(halt_if_due, store, run.id),
        ).tasks
