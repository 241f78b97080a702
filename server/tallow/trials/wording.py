"""Say in plain words what a comparison has shown, what it has not, and what it may yet cost."""

from tallow.trials.evidence import GUESSED_TOKENS, Evidence, Slot
from tallow.trials.gate import (
    BAR,
    GUARD_BAR,
    MARGIN,
    Verdict,
    can_accept_a_saving,
    fewest_tasks_to_accept,
)

_LOSS = f"a loss of {MARGIN * 100:.0f} points"


def headline(evidence: Evidence) -> str:
    old, new = (f"{evidence.passes(arm)} of {len(evidence.scored(arm))}" for arm in ("old", "new"))
    verdict = evidence.verdict.replace("_", " ").capitalize()
    return f"{verdict}: the new set-up passed {new} trials, and the old one {old}."


def findings(evidence: Evidence) -> list[str]:
    """Return a sentence each on success, on cost and on loss, and how to read the verdict."""
    standing, plan = evidence.standing, evidence.comparison.plan
    unshown = "It is not yet shown" if evidence.verdict is Verdict.PENDING else "It was not shown"
    claims = (
        (standing.passes_more, "passes more often", standing.success),
        (standing.costs_less, f"costs less in {evidence.measure}", standing.thrift),
    )
    said = [
        f"It was shown that the new set-up {claim}."
        if is_shown
        else f"{unshown} that the new set-up {claim} (evidence {wealth:.1f} of the {BAR} needed)."
        for is_shown, claim, wealth in claims
    ]
    if standing.rules_out_a_loss:
        said.append(f"In the rate of success, {_LOSS} is ruled out. A smaller one is not.")
    else:
        needed = f"evidence {standing.guard:.1f} of the {GUARD_BAR} needed"
        said.append(f"In the rate of success, {_LOSS} is not ruled out ({needed}).")
    if standing.costs_less and not standing.has_passed:
        said.append("The new set-up passed no trial that was weighed, so its saving is no gain.")
    if any(trial.tokens is None for trial in evidence.scored()):
        said.append("Some trials reported no usage, so their pairs say nothing of cost.")
    if evidence.verdict is Verdict.BETTER:
        said.append("A change with no effect gets this verdict at most one time in 20.")
    elif evidence.verdict is Verdict.NOT_SHOWN:
        said.append(
            f"It ended after {standing.tasks} of {plan.tasks} tasks. That does not show the change "
            "to be useless: a small gain takes far more trials to see."
        )
        if standing.costs_less and not can_accept_a_saving(plan):
            said.append(f"{plan.tasks} tasks are too few to accept a change for its cost alone.")
    return said


def forecast(evidence: Evidence) -> str:
    """Return what finishing a pending comparison may cost, and what that is based on."""
    most = f"A verdict takes at most {evidence.trials_left:,} more trials"
    said = [f"{most}, about {evidence.cost_to_finish}."]
    if soonest := _soonest(evidence):
        said.append(f"A clear gain could show after about {evidence.likely_cost(soonest)}.")
    if not evidence.has_history:
        said.append(
            f"This estimate has no history behind it: it supposes {GUESSED_TOKENS:,} tokens for a "
            "trial of an agent and model that have had none here."
        )
    return " ".join(said)


def _soonest(evidence: Evidence) -> list[Slot]:
    """Return the pairs that would do for a change that wins them all, before any task has bet."""
    plan = evidence.comparison.plan
    tasks = fewest_tasks_to_accept(plan) or plan.tasks
    if evidence.standing.tasks or tasks == plan.tasks:
        return []
    return [slot for slot in evidence.slots_left() if slot.task < tasks]
