"""Plan and start a night, or harvest its tasks beforehand."""

from dataclasses import dataclass
from pathlib import Path

from tallow.config.load import SETTINGS_FILE, load_settings, setting_line
from tallow.config.models import Settings
from tallow.models.choose import ROLES, bounds_output, model_settings, why_unusable
from tallow.night.edits.documents import Documents, read_documents
from tallow.night.folder import Inputs
from tallow.night.tasks.files import (
    DEFAULT_NAME,
    TasksFile,
    read_tasks,
    tasks_file_text,
    why_not_for_nights,
)
from tallow.night.tasks.harvest import Harvest, harvest
from tallow.night.tasks.mining import Mined, mine_for_review
from tallow.runs.launch import new_run, sole_run, start_run
from tallow.runs.project import Project
from tallow.store import runs
from tallow.store.database import Store
from tallow.store.runs import Run, RunKind, RunOptions
from tallow.system.errors import InputError, Problem, RefusedError


@dataclass(frozen=True)
class NightPlan:
    settings: Settings
    documents: Documents
    tasks_file: TasksFile | None
    """This is None for a night that mines its tasks."""
    warnings: list[str]


def start_night(
    store: Store, project: Project, tasks_path: Path | None = None, *, dry_run: bool = False
) -> Run:
    plan = plan_night(project, tasks_path)
    refuse_unusable_models(project, plan.settings)
    with sole_run(store, project, RunKind.NIGHT) as lock:
        run = new_run(store, project, RunKind.NIGHT, plan.settings, RunOptions(dry_run=dry_run))
        inputs = Inputs(project.root, runs.folder(store, run.id))
        inputs.documents(lambda: plan.documents)
        subject = "this project's sessions"
        if tasks_file := plan.tasks_file:
            subject = f"{len(inputs.tasks('tasks', lambda: tasks_file.tasks)):,} tasks"
        summary = f"{'a dry run' if dry_run else 'a night'} on {subject}"
        return start_run(store, run, lock, summary, plan.warnings)


def plan_night(project: Project, tasks_path: Path | None) -> NightPlan:
    """Read and check all that a night needs. No model is called."""
    settings = load_settings(project.root)
    tasks_path = tasks_path or default_tasks_path(project.root, settings)
    if tasks_path is None:
        unused = project.root / DEFAULT_NAME
        why = why_not_for_nights(unused) if unused.is_file() else None
        warnings = [f"{DEFAULT_NAME} {why}, so tasks are mined from sessions."] if why else []
        return NightPlan(settings, read_documents(project.root, settings), None, warnings)
    tasks_file = read_night_tasks(tasks_path, settings)
    documents = read_documents(project.root, settings, tasks_file.target_skill_path)
    return NightPlan(settings, documents, tasks_file, [*map(str, tasks_file.warnings)])


def default_tasks_path(root: Path, settings: Settings) -> Path | None:
    if settings.night.tasks:
        return root / settings.night.tasks
    path = root / DEFAULT_NAME
    return path if path.is_file() and not why_not_for_nights(path) else None


def read_night_tasks(path: Path, settings: Settings) -> TasksFile:
    is_free = all(model_settings(settings, role).backend == "mock" for role in ROLES)
    return read_tasks(path, needs_review=not is_free)


def refuse_unusable_models(project: Project, settings: Settings) -> None:
    for role in ROLES:
        if settings.limits.night_budget_mode == "strict" and not bounds_output(settings, role):
            message = (
                f'The "{model_settings(settings, role).backend}" backend cannot bound a reply\'s '
                'length, so "strict" could not keep its promise. Use an API backend, or "step".'
            )
            line = setting_line(project.root, "limits.night_budget_mode")
            raise InputError([Problem(project.root / SETTINGS_FILE, line, message)])
        if cause := why_unusable(settings, role, project.root):
            raise RefusedError(cause)


def harvest_to_file(
    project: Project, path: Path, lookback_hours: float | None
) -> tuple[Harvest, Mined]:
    """Write a tasks file for a person to review, unless no task is found."""
    if lookback_hours is not None and not lookback_hours >= 0:
        raise RefusedError("--lookback-hours takes a number of hours, or 0 for all.")
    if path.exists() or path.is_symlink():
        raise RefusedError(f"{path} exists, and is left alone. Name a new file with --output.")
    found, mined = free_harvest(project, load_settings(project.root), lookback_hours)
    if mined.tasks:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(tasks_file_text(mined.tasks, project=project.root.name, reviewed=False))
    return found, mined


def free_harvest(
    project: Project, settings: Settings, lookback_hours: float | None = None
) -> tuple[Harvest, Mined]:
    """Harvest and guess at tasks. No model is called, and the next night still reads it all."""
    with Store() as store:
        found = harvest(store, project.id, project.root, settings.night, lookback_hours)
    return found, mine_for_review(found, settings)
