"""Work out what a story run or a sweep would do, in the user's checkout or on its own branch."""

from dataclasses import replace

from tallow.config.models import Settings
from tallow.runs.delivery.forges import find_remote, require_program
from tallow.runs.project import Project
from tallow.store.database import Store
from tallow.store.runs import RunKind, RunOptions, Selection
from tallow.stories.branch.choice import choose_branch
from tallow.stories.branch.holding import preview
from tallow.stories.plan import NO_UV, Plan, plan_stories, plan_sweep
from tallow.stories.workspace import Workspace
from tallow.system.errors import TallowError


def plan_run(
    store: Store, project: Project, kind: RunKind, settings: Settings, selection: Selection
) -> tuple[Plan, RunOptions]:
    """Return the plan, and the options of a run that follows it. This spends nothing."""
    template, is_sweep = settings.stories.branch, kind == RunKind.SWEEP
    # What is selected may depend on stories that are done only on the branch.
    plan = (
        plan_sweep(project.root, settings)
        if is_sweep
        else plan_stories(project.root, settings, Selection() if template else selection)
    )
    checkout = plan.workspace
    options = RunOptions(checkout.backlog_name, checkout.stories_name, selection)
    if not template or not checkout.git.has_commit():
        return plan, options
    branch = choose_branch(store, project.id, checkout, template)
    options = replace(options, branch=branch.name, base=branch.base)
    backlog = checkout.stories_name if is_sweep else checkout.backlog_name
    named = settings.stories.model_copy(update={"backlog": backlog})
    settings = settings.model_copy(update={"stories": named})
    with preview(store, project.id, checkout, branch) as home:
        there = (
            plan_sweep(home.root, settings)
            if is_sweep
            else plan_stories(home.root, settings, selection)
        )
    warnings = [each.replace(str(home.root), str(checkout.root)) for each in there.warnings]
    warnings += [NO_UV] if there.stories and NO_UV in plan.warnings else []
    if settings.stories.pull_request != "off" and (cause := why_no_pull_request(checkout, options)):
        warnings.append(cause)
    return Plan(checkout, there.stories, [*dict.fromkeys(warnings)]), options


def why_no_pull_request(checkout: Workspace, options: RunOptions) -> str | None:
    try:
        require_program(find_remote(checkout.git, options.branch, options.base))
    except TallowError as error:
        return str(error)
    return None
