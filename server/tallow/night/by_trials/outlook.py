"""Say what the next night would do and cost with trials as its gate. Nothing is run or spent."""

import json
from dataclasses import dataclass
from pathlib import Path

from tallow.config.models import Settings
from tallow.night.by_trials.budget import pair_tokens, past_costs, why_no_pair_fits
from tallow.night.by_trials.draft import Draft
from tallow.night.by_trials.plans import plan_for_edit, what_changed
from tallow.night.by_trials.sources import MOST_TEACHERS
from tallow.night.by_trials.status import EditStatus, confirmed_edit_waits, pending_status
from tallow.store.database import Store
from tallow.trials.evidence import evidence_of
from tallow.trials.planning import TooFewTasksError, todays_arm


@dataclass(frozen=True)
class Outlook:
    makes_an_edit: bool
    pair_tokens: int
    has_history: bool
    trials_left: int
    tokens_to_finish: int
    sentences: list[str]
    warnings: list[str]


def outlook(store: Store, project_id: str | None, root: Path, settings: Settings) -> Outlook:
    warnings: list[str] = []
    status = pending_status(store, project_id)
    status = status and _under_todays_plan(store, root, settings, status, warnings)
    waits = not status and confirmed_edit_waits(store, project_id)
    today = todays_arm(root, settings)
    evidence = status.evidence if status else past_costs(store, project_id, settings, today)
    pair, cap_tokens = pair_tokens(evidence), settings.limits.max_tokens_per_night
    if status:
        left, tokens = evidence.trials_left, evidence.cost_to_finish.tokens
        said = [status.in_brief, *status.edit.summary.split("\n"), *status.sentences]
    elif waits:
        left, tokens = 0, 0
        said = ["A confirmed edit waits for `tallow adopt`. Until then a night spends nothing."]
    else:
        left, tokens = settings.trials.max_trials, settings.trials.max_trials // 2 * pair
        basis = "by earlier trials here" if evidence.has_history else "by a guess, as none has run"
        said = [
            "No edit is on trial, so a night first makes one. With nothing else to learn from, it "
            f"runs up to {2 * MOST_TEACHERS} trials of today's set-up for that.",
            f"A verdict then takes at most {left:,} trials, about {tokens:,} weighted tokens "
            f"{basis}.",
        ]
    if too_small := why_no_pair_fits(settings, cap_tokens, evidence):
        warnings.append(too_small)
    elif cap_tokens and left:
        pairs = max(cap_tokens // max(pair, 1), 1)
        said.append(
            f"Pairs of trials in a night: about {pairs:,}, at {pair:,} weighted tokens each under "
            f"max_tokens_per_night ({cap_tokens:,}). Nights to a verdict: up to about "
            f"{-(-left // (2 * pairs)):,}."
        )
    return Outlook(not (status or waits), pair, evidence.has_history, left, tokens, said, warnings)


def _under_todays_plan(
    store: Store, root: Path, settings: Settings, status: EditStatus, warnings: list[str]
) -> EditStatus | None:
    edit, before = status.edit, status.evidence.comparison
    if not (arms := Draft.of(edit).arms(root, settings)):
        warnings.append("The pending edit no longer fits its file, so the next night drops it.")
        return None
    try:
        now = plan_for_edit(
            store, edit.project_id, settings, arms, json.loads(edit.taught_by), lambda: before.tasks
        )
    except TooFewTasksError as error:
        warnings.append(str(error))
        return status
    if now.id != before.id:
        warnings.append(f"{what_changed(before, now)}, so the next night starts a new plan.")
    return EditStatus(edit, evidence_of(store, edit.project_id, now))
