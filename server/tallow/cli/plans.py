"""What a dry run would have done."""

from tallow.cli.output import print_document, print_table, say
from tallow.config.load import load_settings
from tallow.stories.plan import Plan
from tallow.views.documents import dry_run_document


def show_plan(plan: Plan, kind: str, *, as_json: bool) -> None:
    if as_json:
        limits = load_settings(plan.workspace.root).limits
        print_document(dry_run_document(plan, limits) | {"kind": kind})
        return
    say(f"Dry run: {len(plan.stories):,} to do in {plan.workspace.backlog_name}.")
    if plan.stories:
        print_table(["Story", "Title"], [[each.key, each.title] for each in plan.stories])
    for warning in plan.warnings:
        say(f"warning: {warning}", "yellow")
