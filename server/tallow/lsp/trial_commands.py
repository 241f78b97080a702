"""The editor's way to list trial tasks, choose a comparison, see its cost and start it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from tallow.agents import cli_profiles
from tallow.config.edit import write_setting
from tallow.config.load import SETTINGS_FILE, load_settings
from tallow.config.models import Settings
from tallow.config.trials import EXAMPLE_TEST
from tallow.lsp.context import Result
from tallow.lsp.refusals import refusal
from tallow.lsp.window import Window
from tallow.night.edits.documents import portable_path, read_documents
from tallow.night.edits.staging import pending
from tallow.onboarding.toolchains import likely_trial_command
from tallow.runs.delivery.report_markdown import written
from tallow.runs.liveness import live_runs
from tallow.runs.project import Project
from tallow.runs.trials import TrialPlan, Wanted, plan_trial, start_trial
from tallow.store import runs
from tallow.store.database import Store
from tallow.system.errors import InputError, RefusedError, TallowError
from tallow.system.files import write_atomically
from tallow.system.git import Git
from tallow.system.text import listing
from tallow.trials.finding import find_tasks
from tallow.trials.gate import Verdict
from tallow.trials.instructions import instruction_files, is_instruction
from tallow.trials.planning import LIST_ADVICE, TooFewTasksError
from tallow.trials.wording import forecast, headline
from tallow.views.buttons import Button, ListTasks, OpenFile, RunTrial, Stop
from tallow.views.editor.dialogs import Confirm, Input, Option, Pick, Working
from tallow.views.editor.notices import Notice
from tallow.views.editor.rows import start_time
from tallow.views.report import PAGE
from tallow.views.trial import TrialView
from tallow.views.trial_report import trial_outline
from tallow.views.trial_tasks import tasks_outline

_TITLE = "Trial"
_MOST_DRAFTS = 30
_LIST = Button("List the tasks", ListTasks())
_STOP = Button("Stop", ListTasks(stop=True))


class _StoppedError(Exception):
    """The user stopped the search for tasks, or closed the window."""


class _BusyError(Exception):
    """The window is already searching."""


def carry_out(
    store: Store, project: Project, wanted: RunTrial | ListTasks, window: Window
) -> Sequence[Result]:
    if isinstance(wanted, ListTasks) and wanted.stop:
        window.search.stop.set()
        return []
    try:
        if question := _settle_test_command(project, wanted, window):
            return [question]
        wanted = replace(wanted, test=None)
        if isinstance(wanted, ListTasks):
            return [_list_tasks(store, project, wanted, window)]
        return _question(store, project, wanted) or _try(store, project, wanted, window)
    except _StoppedError:
        text = "The search for tasks is stopped. What it found is kept."
        return [Notice(text, buttons=[Button("Go on", wanted)])]
    except _BusyError:
        return [
            Notice("Tasks are being looked for already.", buttons=[Button("Try again", wanted)])
        ]
    except TooFewTasksError as error:
        settings = Button(f"Open {SETTINGS_FILE}", OpenFile(SETTINGS_FILE))
        return [Notice(str(error).removesuffix(LIST_ADVICE).strip(), "error", [_LIST, settings])]
    except TallowError as error:
        return [refusal(project, error, wanted, "trials.test")]


def _settle_test_command(
    project: Project, wanted: RunTrial | ListTasks, window: Window
) -> Result | None:
    """Write the test command if one is given, and ask for one if the project has none."""
    prompt = "A command that runs the test files {tests} and writes JUnit XML to {report}."
    prompt += f" It is saved in {SETTINGS_FILE}."
    box = Input("Trials: test command", prompt, replace(wanted, test=None), "test")
    if not wanted.test:
        if load_settings(project.root).trials.test:
            return None
        return replace(box, value=likely_trial_command(project.root) or EXAMPLE_TEST)
    if question := window.save_first([project.root / SETTINGS_FILE], Button("Go On", wanted)):
        return question
    try:
        write_setting(project.root, "trials.test", wanted.test)
    except InputError as error:
        return replace(box, value=wanted.test, problem=error.problems[0].message)
    return None


def _list_tasks(store: Store, project: Project, wanted: ListTasks, window: Window) -> Path:
    settings = load_settings(project.root)
    with _searching(window) as progress:
        found = find_tasks(
            store,
            project.id,
            project.root,
            settings,
            afresh=wanted.afresh,
            raise_if_stopped=lambda: _raise_if_stopped(window),
            progress=progress,
        )
    text = written(tasks_outline(found, settings.trials.max_tasks))
    return _page(store, project, "trial-tasks.md", text)


def _question(store: Store, project: Project, wanted: RunTrial) -> list[Result]:
    """Return what has yet to be asked. An empty member is one that the user chose to fill in."""
    root, settings = project.root, load_settings(project.root)
    if wanted == RunTrial():
        return [Pick(_TITLE, "Compare today's set-up with…", [*_subjects(store, project)])]
    if wanted.file == "":
        memory = str(portable_path(root, read_documents(root, settings).memory.path))
        names = dict.fromkeys([memory, *instruction_files(root)])
        options = [Option(Button(name, replace(wanted, file=name))) for name in names]
        return [Pick(_TITLE, "Which file would change?", options)]
    if wanted.file and not wanted.without and wanted.draft is None:
        prompt = f"Which text should be tried as {wanted.file}?"
        return [Pick(_TITLE, prompt, [*_drafts(root, wanted)])]
    if wanted.draft == "":
        prompt = f"The path of the text to try as {wanted.file}."
        return [Input(_TITLE, prompt, replace(wanted, draft=None), "draft")]
    if wanted.model == "":
        prompt = f"The model to try in place of {settings.agent.model or 'the default one'}."
        return [Input(_TITLE, prompt, replace(wanted, model=None), "model")]
    if wanted.agent == "":
        return [Pick(_TITLE, "Which agent?", [*_agents(settings, wanted)])]
    return []


def _subjects(store: Store, project: Project) -> Iterator[Option]:
    waiting = pending(store, project.id) if project.id else []
    for run in dict.fromkeys(proposal.run_id for proposal in waiting):
        files = listing([each.name for each in waiting if each.run_id == run], 3)
        about = f"{files}, from the night of {start_time(runs.get(store, run))}"
        yield Option(Button("A pending proposal", RunTrial(proposal=run)), about)
    yield Option(Button("Another text for a file", RunTrial(file="")), "memory file or skill")
    yield Option(Button("Another model", RunTrial(model="")))
    yield Option(Button("Another agent", RunTrial(agent="")))
    yield Option(_LIST, "runs past commits' tests, and calls no model")


def _drafts(root: Path, wanted: RunTrial) -> Iterator[Option]:
    """Yield the Markdown files that were changed last, since a draft is likely one of them."""
    listed = Git(root).run("ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.md")
    names = {name for name in listed.split("\0") if (root / name).is_file()} - {wanted.file}
    newest = sorted(names, key=lambda name: (is_instruction(name), -(root / name).stat().st_mtime))
    for name in newest[:_MOST_DRAFTS]:
        yield Option(Button(name, replace(wanted, draft=name)))
    yield Option(Button("Another path…", replace(wanted, draft="")))
    if (root / str(wanted.file)).exists():
        yield Option(Button(f"No {wanted.file} at all", replace(wanted, without=True)))


def _agents(settings: Settings, wanted: RunTrial) -> Iterator[Option]:
    for agent in cli_profiles():
        if agent.name != settings.agent.name:
            yield Option(Button(agent.title, replace(wanted, agent=agent.name)))


def _try(store: Store, project: Project, wanted: RunTrial, window: Window) -> list[Result]:
    if live := next((run for run in live_runs(store, project) if run.is_trial), None):
        return [Notice("A trial is running already.", buttons=[Button("Stop it", Stop(live.id))])]
    if bool(wanted.draft) + wanted.without != bool(wanted.file):
        raise RefusedError("`file` goes with one of `draft` and `without`.")
    draft = project.root / Path(wanted.draft).expanduser() if wanted.draft else None
    read = [path for path in (draft, wanted.file and project.root / wanted.file) if path]
    if question := window.save_first(read, Button("Go On", wanted)):
        return [question]
    files = [f"{wanted.file}={draft or ''}"] if wanted.file else []
    change = Wanted(files, wanted.model, wanted.agent, wanted.proposal)
    with _searching(window) as progress:
        plan = plan_trial(store, project, change, progress, lambda: _raise_if_stopped(window))
    if plan.evidence.verdict is not Verdict.PENDING:
        view = TrialView(store, plan.evidence, plan.settings.prices)
        page = _page(store, project, PAGE, written(trial_outline(view, None)))
        return [Notice(f"This was decided before. {headline(plan.evidence)}"), page]
    if wanted.confirmed == _terms(plan):
        start_trial(store, project, plan)
        return []
    if progress.has_told:
        # By now the user may be typing elsewhere, and Enter would answer a modal question.
        text = "The search for tasks has ended. Nothing is spent until you start the trial."
        return [Notice(text, buttons=[Button("Show the estimate", wanted)])]
    return [_estimate(plan, wanted)]


def _terms(plan: TrialPlan) -> str:
    """Return what a confirmation holds for. A file, a setting or a new commit may change it."""
    comparison = plan.evidence.comparison
    return f"{comparison.digest} {comparison.plan.tasks}x{comparison.plan.pairs}"


def _estimate(plan: TrialPlan, wanted: RunTrial) -> Confirm:
    evidence, comparison = plan.evidence, plan.evidence.comparison
    lines = [forecast(evidence), *plan.warnings]
    if done := len(evidence.scored()):
        lines.insert(0, f"It carries on from the trials that were run before ({done:,}).")
    lines.append("Nothing is spent until you start it. You can stop it, and resume it later.")
    start = Button("Start the Trial", replace(wanted, confirmed=_terms(plan)))
    return Confirm(f"Try {comparison.subject} on {comparison.plan.tasks} tasks?", lines, [start])


@dataclass
class _Progress:
    """Tells the window of each commit whose tests are run."""

    window: Window
    has_told: bool = False

    def __call__(self, seen: int, commits: int, tasks: int) -> None:
        text = f"Commit {seen + 1:,} of {commits:,}, with {tasks:,} found. No model is called."
        self.window.tell(Working("Looking for tasks", text, _STOP, is_first=not self.has_told))
        self.has_told = True


@contextmanager
def _searching(window: Window) -> Iterator[_Progress]:
    if not window.search.under_way.acquire(blocking=False):
        raise _BusyError
    progress = _Progress(window)
    try:
        window.search.stop.clear()
        yield progress
    finally:
        window.search.under_way.release()
        if progress.has_told:
            window.tell(Working("", "", _STOP))


def _raise_if_stopped(window: Window) -> None:
    if window.search.stop.is_set():
        raise _StoppedError


def _page(store: Store, project: Project, name: str, text: str) -> Path:
    path = store.directory / "pages" / project.ensure_id(store) / name
    write_atomically(path, text)
    return path
