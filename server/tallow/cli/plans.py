"""What a dry run would have done."""

from tallow.cli.output import print_document, print_table, say
from tallow.config.load import load_settings
from tallow.runs.project import find_project
from tallow.store.database import Store
from tallow.stories.plan import Plan
from tallow.views.documents import dry_run_document
from tallow.views.forecast import forecast_backlog


def show_plan(plan: Plan, kind: str, *, as_json: bool) -> None:
    project = find_project(plan.workspace.root)
    limits = load_settings(project.root).limits
    with Store() as store:
        forecast = forecast_backlog(store, project.id, len(plan.stories), limits)
    if as_json:
        more = {"kind": kind, "forecast": forecast.as_json()}
        print_document(dry_run_document(plan, limits) | more)
        return
    say(f"Dry run: {len(plan.stories):,} to do in {plan.workspace.backlog_name}.")
    if plan.stories:
        print_table(["Story", "Title"], [[each.key, each.title] for each in plan.stories])
        say("\n".join(forecast.lines()))
    for warning in plan.warnings:
        say(f"warning: {warning}", "yellow")
