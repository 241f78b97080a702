"""Work out what a story run or a sweep would do, in the user's checkout or on its own branch."""

from collections.abc import Iterator
from dataclasses import replace

from tallow.backlog.choice import choice_of
from tallow.backlog.locate import Search, has_work
from tallow.checkouts.remotes import find_remote, require_program
from tallow.config.models import Prompts, Settings
from tallow.runs.project import Project
from tallow.store.database import Store
from tallow.store.runs import RunKind, RunOptions, Selection
from tallow.stories.branch.choice import Branch, choose_branch, unmerged_branch
from tallow.stories.branch.holding import preview
from tallow.stories.branch.reading import reader_for
from tallow.stories.plan import NO_UV, Plan, plan_stories, plan_sweep
from tallow.stories.workspace import Workspace
from tallow.system.errors import TallowError


def plan_run(
    store: Store, project: Project, kind: RunKind, settings: Settings, selection: Selection
) -> tuple[Plan, RunOptions]:
    """Return the plan, and the options of a run that follows it. This spends nothing."""
    search = Search(project.root, settings.stories.backlog)
    search.ask_its_database()
    plan, options = _plan_and_options(store, project, search, kind, settings, selection)
    if kind == RunKind.STORIES and (note := _of_other_backlogs(project, search, settings, plan)):
        plan = replace(plan, warnings=[note, *plan.warnings])
    return plan, options


def _of_other_backlogs(project: Project, search: Search, settings: Settings, plan: Plan) -> str:
    """Return why this backlog is taken, if another has work that the user may have meant."""
    if search.configured and plan.stories:
        return ""
    choice = choice_of(search, reader_for(project.root, project.id, settings, search.read))
    is_planned = choice.chosen.name == plan.workspace.backlog_name
    return str(choice) if is_planned and any(each.to_do for each in choice.others) else ""


def _plan_and_options(
    store: Store,
    project: Project,
    search: Search,
    kind: RunKind,
    settings: Settings,
    selection: Selection,
) -> tuple[Plan, RunOptions]:
    template, root = settings.stories.branch, project.root
    # What is selected may depend on stories that are done only on the branch.
    plan = _plan(search, kind, settings, Selection() if template else selection)
    checkout = plan.workspace
    options = RunOptions(checkout.backlog_name, checkout.stories_name, selection)
    if not checkout.git.has_commit():
        return plan, options
    if not template:
        if plan.stories and (left := unmerged_branch(store, project.id, checkout)):
            warning = f"{left.name} has unmerged work, which a run with no branch may do again."
            plan = replace(plan, warnings=[*plan.warnings, warning])
        return plan, options
    branch = choose_branch(store, project.id, checkout, template)
    *earlier, last = _to_choose_from(checkout, kind, search)
    checkout = next((e for e in earlier if _has_work_on(store, project, e, branch)), last)
    options = replace(options, backlog=checkout.backlog_name, branch=branch.name, base=branch.base)
    backlog = checkout.stories_name if kind == RunKind.SWEEP else checkout.backlog_name
    # The templates are the checkout's, where they have been read.
    on_the_branch = settings.model_copy(update={"prompts": Prompts()})
    with preview(store, project.id, checkout, branch) as home:
        there = _plan(named := Search(home.root, backlog), kind, on_the_branch, selection)
        is_all_done = plan.stories and not has_work(home.backlog, named.read)
    warnings = [each.replace(str(home.root), str(root)) for each in there.warnings]
    warnings += [NO_UV] if there.stories and NO_UV in plan.warnings else []
    if is_all_done:
        warnings.append(f"What {options.backlog} has to do was done by a run on its own branch.")
    warnings += _warn_of_the_branch(checkout, options, settings)
    held_back = [each.replace(str(home.root), str(root)) for each in there.held_back]
    return Plan(checkout, there.stories, [*dict.fromkeys(warnings)], held_back), options


def _plan(search: Search, kind: RunKind, settings: Settings, selection: Selection) -> Plan:
    if kind == RunKind.SWEEP:
        return plan_sweep(search, settings)
    return plan_stories(search, settings, selection)


def _to_choose_from(checkout: Workspace, kind: RunKind, search: Search) -> list[Workspace]:
    """Return the checkout with each backlog that may be meant, as some are done on a branch."""
    if kind == RunKind.SWEEP or search.configured:
        return [checkout]
    names = (path.relative_to(search.root) for path in search.found if has_work(path, search.read))
    return [Workspace(checkout.root, name.as_posix()) for name in names] or [checkout]


def _has_work_on(store: Store, project: Project, checkout: Workspace, branch: Branch) -> bool:
    with preview(store, project.id, checkout, branch) as home:
        return has_work(home.backlog)


def _warn_of_the_branch(
    checkout: Workspace, options: RunOptions, settings: Settings
) -> Iterator[str]:
    git, branch, base = checkout.git, options.branch, options.base
    if base != (current := git.branch()):
        yield f"{branch} follows {base}, as an earlier run did, and not {current or 'your HEAD'}."
    if settings.stories.pull_request == "off":
        return
    try:
        remote = find_remote(git, branch, base)
        require_program(remote)
    except TallowError as error:
        yield str(error)
        return
    if git.run("for-each-ref", "--count=1", f"refs/remotes/{remote.name}"):
        tip = (base and git.tip_of(base)) or "HEAD"
        if unpushed := int(git.run("rev-list", "--count", tip, "--not", "--remotes", "--")):
            commits = "a commit" if unpushed == 1 else f"{unpushed:,} commits"
            yield f"Pushing {branch} also publishes {commits} of yours on {base or 'HEAD'}."
