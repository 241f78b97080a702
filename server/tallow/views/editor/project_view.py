"""The status bar and the diagnostics of a project, worked out from the store and its files."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from tallow.backlog.model import Status, Story
from tallow.budget.caps import BudgetStatus, Reading
from tallow.config.limits import Limits
from tallow.meter.budget_status import Spender, measure, spender_of, story_budget
from tallow.meter.caps import Cap, Per
from tallow.runs.project import Project
from tallow.store import proposals, sessions, stories
from tallow.store.database import Store
from tallow.store.runs import Run, RunKind, State
from tallow.store.stories import Phase, StoredStory
from tallow.system.errors import Problem
from tallow.views.editor.changed_settings import unapplied
from tallow.views.editor.deferrals import Deferral, dismiss_button, open_deferrals
from tallow.views.editor.history import History
from tallow.views.editor.notices import Notice
from tallow.views.editor.pauses import reason_now
from tallow.views.editor.project_files import ProjectFiles, saved_files
from tallow.views.editor.quick_fixes import (
    CapStop,
    QuickFix,
    cap_stop_fixes,
    cap_stops,
    go_on_button,
    overrun_fixes,
    raise_button,
)
from tallow.views.editor.status_bar import HIDDEN, StatusBar, status_bar
from tallow.views.editor.story_marks import done_on_its_branch
from tallow.views.forecast import burn_line, forecast_backlog
from tallow.views.run import RunView, view_run


@dataclass(frozen=True)
class Finding:
    """A problem that an editor shows as a diagnostic, with its quick fixes."""

    problem: Problem
    code: str
    fixes: Sequence[QuickFix] = ()


@dataclass(frozen=True)
class EditorView:
    status: StatusBar
    findings: list[Finding]


@dataclass(frozen=True)
class _Overrun:
    """A story, or one of its sessions, that is over a cap."""

    story: StoredStory
    cap: Cap
    budget: BudgetStatus
    message: str


def view_project(store: Store, history: History, files: ProjectFiles) -> EditorView:
    """Return what an editor shows. It is cheap if the caller keeps `history` and `files`."""
    history.catch_up(store)
    latest = history.latest_runs(store)
    if not latest and not files.are_meant_for_tallow():
        return EditorView(HIDDEN, [])
    findings = [Finding(problem, "invalid-input") for problem in files.problems()]
    overruns = [finding for _, finding in _open_overruns(store, history, latest, files)]
    deferred = [*open_deferrals(store, history.deferrals(store), files)]
    findings += [
        *_with_deferrals(overruns, deferred, files),
        *_not_applied(store, latest, files),
    ]
    stops = _cap_stops(store, latest, files)
    for stop in stops:
        line = files.setting_line(f"limits.{stop.cap.setting}")
        problem = Problem(files.settings_path, line, stop.message, "warning")
        findings.append(Finding(problem, stop.cap.kind, cap_stop_fixes(stop)))
    shown = [run for run in latest if run.state is State.RUNNING] or latest[-1:]
    rows = proposals.pending(store, history.project_id) if history.project_id else []
    views = [_view_now(store, run, files) for run in shown]
    status = status_bar(
        views,
        outlook=[line for view in views for line in _outlook(store, view, files)],
        deferred=[row.key for _, row in deferred],
        stopped_by_cap={stop.run.id for stop in stops},
        proposed={row["id"]: row["name"] for row in rows},
    )
    return EditorView(status, findings)


def offers_to_raise(store: Store, project: Project, others: Sequence[Notice] = ()) -> list[Notice]:
    """Return again each offer to raise a cap, for when its notification has gone."""
    history, files = History(project.id), saved_files(project.root)
    history.catch_up(store)
    latest = history.latest_runs(store)
    stops = _cap_stops(store, latest, files)
    offers = [Notice(stop.message, "info", [go_on_button(stop)]) for stop in stops]
    for overrun, _ in _open_overruns(store, history, latest, files):
        key, budget = overrun.story.key, overrun.budget
        if overrun.cap.scope is Per.STORY:
            button = raise_button(overrun.cap, key, budget)
            offers.append(Notice(f"{key} has spent {budget}.", "info", [button]))
    return [*offers, *others] or [Notice("No story is over its cap, and no run is held by one.")]


def highest_spend(store: Store, project: Project, cap: Cap, key: str | None) -> Reading | None:
    """Return what a story has spent or, with no key, the most that is over this cap."""
    history, files = History(project.id), ProjectFiles(project.root)
    history.catch_up(store)
    if key:
        story, run = stories.last_worked_on(store, project.id, key), history.story_run(store)
        return story_budget(store, story, files.limits_for(store, run)) if story and run else None
    latest = history.latest_runs(store)
    overruns = (overrun for overrun, _ in _open_overruns(store, history, latest, files))
    over: list[Reading] = [each.budget for each in overruns if each.cap == cap]
    over += [stop.budget for stop in _cap_stops(store, latest, files) if stop.cap == cap]
    return max(over, key=lambda budget: budget.counted, default=None)


def _view_now(store: Store, run: Run, files: ProjectFiles) -> RunView:
    """Return the run against the caps that it would go on under, which may have been raised."""
    if run.state is State.FINISHED:
        return view_run(store, run.id, only_unsettled=True)
    settings = files.settings_for(store, run)
    view = view_run(store, run.id, only_unsettled=True, under=settings)
    return replace(view, run=replace(view.run, reason=reason_now(store, view.run, settings)))


def _with_deferrals(
    overruns: list[Finding], deferred: list[tuple[Deferral, Story]], files: ProjectFiles
) -> list[Finding]:
    """Return the overruns and a warning for each deferral, which joins one that is on its line."""
    findings = [*overruns]
    places = {(each.problem.path, each.problem.line): n for n, each in enumerate(overruns)}
    for each, row in deferred:
        path = row.path or files.root / each.story.backlog
        words = f"{row.key} is deferred. {each.reason}"
        fixes = [*map(QuickFix, [*each.buttons(), dismiss_button(each.event)])]
        if (number := places.get((path, row.line))) is None:
            findings.append(
                Finding(Problem(path, row.line, words, "warning"), each.event.kind, fixes)
            )
        else:
            over = overruns[number]
            problem = replace(over.problem, message=f"{over.problem.message}. {words}")
            findings[number] = Finding(problem, over.code, [*over.fixes, *fixes])
    return findings


def _not_applied(store: Store, latest: list[Run], files: ProjectFiles) -> Iterator[Finding]:
    for found in unapplied(store, latest, files):
        line = files.setting_line(found.changes[0].name)
        problem = Problem(files.settings_path, line, found.text, "warning")
        yield Finding(problem, "setting-not-applied", [*map(QuickFix, found.buttons)])


def _outlook(store: Store, view: RunView, files: ProjectFiles) -> list[str]:
    """Return the tooltip's lines on how fast a run spends, and what its backlog will take."""
    run = view.run
    if run.kind != RunKind.STORIES:
        return []
    live = view.under_way if run.state is State.RUNNING and not view.wait else []
    lines = [line for story in live if (line := burn_line(store, story))]
    backlog = files.backlog(files.root / run.options.backlog)
    landed = done_on_its_branch(store, run, run.options.backlog)
    if to_do := sum(s.status is Status.TODO and s.key not in landed for s in backlog.stories):
        limits = files.limits_for(store, run)
        lines += forecast_backlog(store, run.project_id, to_do, limits).lines()
    return lines


def _cap_stops(store: Store, latest: list[Run], files: ProjectFiles) -> list[CapStop]:
    return [
        stop for run in latest for stop in cap_stops(store, run, files.settings_for(store, run))
    ]


def _open_overruns(
    store: Store, history: History, latest: list[Run], files: ProjectFiles
) -> Iterator[tuple[_Overrun, Finding]]:
    """Yield each overrun of a story that is not done, with its diagnostic."""
    if (run := next((run for run in latest if run.has_stories), None)) is None:
        return
    under_way = stories.unsettled_phases(store, run.id)
    at_work_on = under_way if run.state is State.RUNNING else {}
    for overrun in _overruns(store, history, files.limits_for(store, run), at_work_on):
        path, key = files.root / overrun.story.backlog, overrun.story.key
        row = files.backlog(path).find(key)
        if row and not _is_done(store, overrun.story, row.status, key in under_way):
            problem = Problem(row.path or path, row.line, overrun.message, "warning")
            at_work = run if key in under_way else None
            fixes = overrun_fixes(overrun.cap, key, overrun.budget, at_work)
            yield overrun, Finding(problem, overrun.cap.kind, fixes)


def _overruns(
    store: Store, history: History, limits: Limits, at_work_on: Collection[str]
) -> Iterator[_Overrun]:
    for cap, subject in history.warned:
        if cap.scope is Per.STORY:
            spender = Spender(story=stories.get(store, int(subject)))
        else:
            spender = spender_of(store, sessions.get(store, subject))
        if spender.story and cap.is_passed(budget := measure(store, cap, spender, limits)):
            # The advice says what happens next, which is past once the work has ended.
            goes_on = not spender.stage and spender.story.key in at_work_on
            words = cap.warning(budget, limits) if goes_on else cap.figures(budget, spender.stage)
            yield _Overrun(spender.story, cap, budget, f"{cap.title}: {spender.story.key}: {words}")


def _is_done(store: Store, story: StoredStory, status: Status, is_under_way: bool) -> bool:
    """Return whether a story is done. Its tick is not trusted while an agent works on it."""
    phase = stories.last_phase(store, story.id)
    is_left_to_a_person = phase is Phase.ESCALATED or not is_under_way
    return phase is Phase.DONE or (status is Status.DONE and is_left_to_a_person)
