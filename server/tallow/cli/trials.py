"""Estimate a comparison, follow its run, and print its report."""

from functools import partial

from tallow.cli.follow import follow
from tallow.cli.interface import print_document
from tallow.cli.outline import draw
from tallow.cli.output import say
from tallow.cli.report import show_run
from tallow.cli.trial_tasks import search_progress
from tallow.runs.project import Project
from tallow.runs.trials import TrialPlan, Wanted, plan_trial, start_trial
from tallow.store.database import Store
from tallow.trials.gate import Verdict
from tallow.trials.wording import forecast
from tallow.views.trial import TrialView, estimate_members, trial_document, view_trial
from tallow.views.trial_report import trial_outline


def compare(
    project: Project, wanted: Wanted, *, estimate: bool, detach: bool, as_json: bool
) -> int:
    with Store() as store:
        with search_progress() as progress:
            plan = plan_trial(store, project, wanted, progress)
        is_pending = plan.evidence.verdict is Verdict.PENDING
        if is_pending:
            _say_estimate(plan, stderr=as_json)
        else:
            say("This was decided before, and is not run again.\n", "yellow", stderr=as_json)
        if estimate or not is_pending:
            _show_without_a_run(store, plan, as_json=as_json)
            return 0
        view = follow(
            store, project, partial(start_trial, plan=plan), detach=detach, stderr=as_json
        )
        if as_json or detach:
            show_run(store, view, as_json=as_json)
        else:
            draw(trial_outline(view_trial(store, view.run), view.run))
            say(f"\nLogs: {view.folder}", "dim")
    return view.exit_code


def _say_estimate(plan: TrialPlan, *, stderr: bool) -> None:
    evidence, comparison = plan.evidence, plan.evidence.comparison
    tasks, pairs = comparison.plan
    say(f"Trying {comparison.subject} on {tasks} tasks (pairs on each: {pairs}).", stderr=stderr)
    if done := len(evidence.scored()):
        say(f"It carries on from the trials that were run before ({done:,}).", stderr=stderr)
    say(forecast(evidence), stderr=stderr)


def _show_without_a_run(store: Store, plan: TrialPlan, *, as_json: bool) -> None:
    view = TrialView(store, plan.evidence, plan.settings.prices)
    if as_json:
        extras = {"estimate": estimate_members(plan.evidence), "warnings": plan.warnings}
        print_document(trial_document(view) | extras)
    elif plan.evidence.verdict is Verdict.PENDING:
        for warning in plan.warnings:
            say(f"warning: {warning}", "yellow")
        say("Nothing was spent.")
    else:
        draw(trial_outline(view, None))
