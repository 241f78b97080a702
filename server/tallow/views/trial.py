"""A comparison's figures, and the JSON of them that scripts rely on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tallow.budget.caps import BudgetStatus
from tallow.budget.rates import OwnPrice
from tallow.budget.usage import Dollars
from tallow.meter.prices import dollars
from tallow.meter.stored_settings import stored_settings
from tallow.store import spend
from tallow.store.database import Store
from tallow.store.runs import Run
from tallow.store.trials import ArmName, Trial
from tallow.trials.comparison import ARMS, load_comparison
from tallow.trials.evidence import Evidence, evidence_of
from tallow.trials.gate import Verdict
from tallow.trials.wording import findings, headline
from tallow.views.documents import Document


class Spent(NamedTuple):
    tokens: BudgetStatus
    dollars: Dollars

    def as_json(self) -> Document:
        members = {"usage": self.tokens.as_json(), "estimated": self.tokens.estimated}
        return members | {"dollars": self.dollars.as_json()}


@dataclass(frozen=True)
class TrialView:
    store: Store
    evidence: Evidence
    prices: Sequence[OwnPrice]

    def spent(self, trials: Sequence[Trial]) -> Spent:
        scope = spend.of_sessions([trial.session_id for trial in trials])
        total, weight = spend.total(self.store, scope), self.evidence.comparison.cache_read_weight
        tokens = BudgetStatus(total.usage, weight, 0, bool(total.estimated))
        spends = (each.model_usage for each in spend.query(self.store, scope, spend.BY_MODEL))
        return Spent(tokens, Dollars(None) if tokens.is_unknown else dollars(spends, self.prices))


def view_trial(store: Store, run: Run) -> TrialView:
    evidence = evidence_of(store, run.project_id, load_comparison(store, run.options.comparison))
    return TrialView(store, evidence, stored_settings(store, run.id).prices)


def trial_document(view: TrialView, status: Document | None = None) -> Document:
    """Return the comparison over all its runs, after the `status` of the one that was asked for."""
    evidence, comparison = view.evidence, view.evidence.comparison
    standing = evidence.standing
    of_the_run = {**status, "run_usage": status["usage"]} if status else {"run": None}
    return {
        **of_the_run,
        "verdict": evidence.verdict,
        "summary": headline(evidence),
        "findings": findings(evidence),
        **view.spent(evidence.trials).as_json(),
        "arms": {arm: _arm_document(view, arm) for arm in ARMS},
        "changed_files": comparison.changed_files,
        "measure": evidence.measure,
        "evidence": {
            "tasks": standing.tasks,
            "success": standing.success,
            "cost": standing.thrift,
            "guard": standing.guard,
        },
        "estimate": estimate_members(evidence) if evidence.verdict is Verdict.PENDING else None,
        "tasks": [
            {"id": task.id, "title": task.title} | {arm: _scores(view, arm, number) for arm in ARMS}
            for number, task in enumerate(comparison.tasks)
        ],
    }


def estimate_members(evidence: Evidence) -> Document:
    cost, plan = evidence.cost_to_finish, evidence.comparison.plan
    return {
        "tasks": plan.tasks,
        "pairs_per_task": plan.pairs,
        "most_trials": evidence.trials_left,
        "weighted": cost.tokens,
        "usd": None if cost.usd is None else round(cost.usd, 6),
        "has_history": evidence.has_history,
    }


def _arm_document(view: TrialView, arm: ArmName) -> Document:
    """Return the arm's scores. Its usage is all that it was billed, for void trials too."""
    every = [trial for trial in view.evidence.trials if trial.arm == arm]
    scores, agent = _scores(view, arm, None), view.evidence.comparison.arm(arm).agent
    return {
        "agent": agent["name"],
        "model": agent["model"],
        **scores,
        **view.spent(every).as_json(),
        "scored_usage": scores["usage"],
        "void": sum(trial.state == "void" for trial in every),
    }


def _scores(view: TrialView, arm: ArmName, task: int | None) -> Document:
    scored = view.evidence.scored(arm, task)
    opened = [trial.opened_skill for trial in scored if trial.opened_skill is not None]
    return {
        "trials": len(scored),
        "passed": view.evidence.passes(arm, task),
        **view.spent(scored).as_json(),
        "opened_skill": sum(opened) if opened else None,
    }
