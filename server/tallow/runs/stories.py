"""Start a story run."""

from dataclasses import replace

from tallow.config.load import load_settings
from tallow.config.models import Settings
from tallow.runs.launch import new_run, sole_run, start_run
from tallow.runs.liveness import unfinished_story_run
from tallow.runs.planning import plan_run
from tallow.runs.project import Project
from tallow.store import questions, runs, stories
from tallow.store.database import Store
from tallow.store.runs import Run, RunKind, Selection
from tallow.store.stories import Phase
from tallow.stories.branch.holding import refuse_a_branch_in_use
from tallow.stories.issues.copy import fetch_issues
from tallow.stories.plan import Plan, refuse_an_unready_repository
from tallow.stories.selection import is_still_open
from tallow.stories.sessions import settle_dead_sessions
from tallow.stories.workspace import Workspace
from tallow.system.errors import RefusedError
from tallow.system.text import listing, one_line


class NothingToDoError(RefusedError):
    def __init__(self, kind: RunKind, plan: Plan) -> None:
        self.has_a_backlog = kind is RunKind.STORIES
        what = "story to run" if self.has_a_backlog else "open work to sweep"
        super().__init__(
            " ".join([f"{plan.workspace.backlog_name} has no {what}.", *plan.warnings])
        )


class UnfinishedRunError(RefusedError):
    """A new run would waste what this one has paid for. `advice` is for a terminal."""

    def __init__(self, run: Run, cause: str, advice: str) -> None:
        super().__init__(cause + advice)
        self.run, self.cause = run, cause


def start_if_there_is_work(
    store: Store, project: Project, kind: RunKind, selection: Selection
) -> Run:
    """Start a run, but no empty one. Only a script has a use for those."""
    return _start(store, project, kind, selection, None, may_be_empty=False)


def start_stories(
    store: Store, project: Project, selection: Selection, until: float | None = None
) -> Run:
    return _start(store, project, RunKind.STORIES, selection, until)


def start_sweep(
    store: Store, project: Project, max_bundles: int | None = None, until: float | None = None
) -> Run:
    return _start(store, project, RunKind.SWEEP, Selection(max_stories=max_bundles), until)


def preview_stories(project: Project, selection: Selection) -> Plan:
    """Return what a run would do, without starting it."""
    return _preview(project, RunKind.STORIES, selection)


def preview_sweep(project: Project) -> Plan:
    return _preview(project, RunKind.SWEEP, Selection())


def _preview(project: Project, kind: RunKind, selection: Selection) -> Plan:
    fetch_issues(project.root, project.id, settings := load_settings(project.root))
    with Store() as store:
        return plan_run(store, project, kind, settings, selection)[0]


def _start(
    store: Store,
    project: Project,
    kind: RunKind,
    selection: Selection,
    until: float | None,
    *,
    may_be_empty: bool = True,
) -> Run:
    settings = load_settings(project.root)
    with sole_run(store, project, kind) as lock:
        # First, since a killed agent may have left files that would make the tree look dirty.
        settle_dead_sessions(store, project_id := project.ensure_id(store))
        fetch_issues(project.root, project_id, settings)
        plan, options = plan_run(store, project, kind, settings, selection)
        if latest := unfinished_story_run(store, project):
            _refuse_to_pay_again(store, latest, plan)
            _refuse_to_abandon_a_story(store, latest, plan, settings)
        if not (plan.stories or may_be_empty):
            raise NothingToDoError(kind, plan)
        refuse_an_unready_repository(plan.workspace, settings)
        summary = f"{len(plan.stories):,} to do in {plan.workspace.backlog_name}"
        summary += f", on the branch {options.branch}" if options.branch else ""
        refuse_a_branch_in_use(store, project_id, project.root, options.branch)
        run = new_run(store, project, kind, settings, replace(options, until=until))
        return start_run(store, run, lock, summary, plan.warnings)


def _refuse_to_pay_again(store: Store, latest: Run, plan: Plan) -> None:
    """Refuse a run that would reach an open question again, or strand parked or carried work."""
    begun = stories.in_run(store, latest.id, only_unsettled=True)
    parked = {stories.get(store, each.story_id).key for each in begun if each.is_parked}
    in_the_way = parked | {story.key for story in plan.stories}
    if asked := [each for each in questions.of_run(store, latest.id) if each.key in in_the_way]:
        key, text = asked[0].key, one_line(asked[0].text)
        raise UnfinishedRunError(
            latest,
            f"Run {latest.id} has asked about {key}: {text}",
            '\n`tallow answer "..."` answers and carries on. `tallow resume` carries on too, and '
            "gives the story up if you have marked it as skipped.",
        )
    if plan.workspace.backlog == plan.workspace.database:  # It is told of a commit only afterwards.
        committing = [each for each in begun if each.phase is Phase.COMMITTING]
        own = {stories.get(store, each.story_id).key for each in committing}
        entries = [entry for each in committing for entry in each.closes]
        behind = Workspace.of(plan.workspace.root, latest.options).keys_behind(entries)
        if paid := [key for key in own | behind if is_still_open(plan.workspace.backlog, key)]:
            raise RefusedError(
                f"Run {latest.id} has paid for {listing(sorted(paid))}, and has yet to close it. "
                "`tallow resume` does so."
            )
    carried = stories.carried_in_run(store, latest.id)
    if keys := [story.key for story in plan.stories if story.key in carried]:
        raise UnfinishedRunError(
            latest,
            f"Run {latest.id} has paid for {listing(keys)}, whose work waits for later tasks.",
            " `tallow resume` carries on with it.",
        )


def _refuse_to_abandon_a_story(store: Store, latest: Run, plan: Plan, settings: Settings) -> None:
    """Offer a resume where the changes in the way are an unfinished run's paid work."""
    if not (unsettled := stories.in_run(store, latest.id, only_unsettled=True)):
        return
    try:
        folders = (runs.folder(store, latest.id) / p.worktree for p in unsettled if p.worktree)
        if worktrees := [str(folder) for folder in folders if folder.exists()]:
            raise RefusedError(
                f"Unfinished work is in {listing(worktrees, 3)}. To give it up, use "
                "`git worktree remove --force`."
            )
        refuse_an_unready_repository(plan.workspace, settings)
    except RefusedError as error:
        hint = f" Or `tallow resume` carries on with run {latest.id}, which is {latest.state}."
        raise UnfinishedRunError(latest, str(error), hint) from error
