"""Start a night."""

from dataclasses import dataclass
from pathlib import Path

from tallow.config.load import SETTINGS_FILE, load_settings, setting_line
from tallow.config.models import Settings
from tallow.models.choose import ROLES, bounds_output, model_settings, why_unusable
from tallow.night.inputs import Inputs, read_documents
from tallow.night.prompts import Documents
from tallow.night.tasks_file import TasksFile, read_tasks
from tallow.runs.launch import new_run, sole_run, start_run
from tallow.runs.project import Project
from tallow.store import runs
from tallow.store.database import Store
from tallow.store.runs import NIGHT, Run
from tallow.system.errors import InputError, Problem, RefusedError


@dataclass(frozen=True)
class NightPlan:
    settings: Settings
    documents: Documents
    tasks_file: TasksFile


def plan_night(project: Project, tasks_path: Path | None) -> NightPlan:
    """Reads and checks all that a night needs. Spends nothing."""
    settings = load_settings(project.root)
    tasks_path = tasks_path or default_tasks_path(project.root, settings)
    if tasks_path is None:
        raise RefusedError(
            "There is no tasks.json in the project. Name a tasks file with --tasks, "
            "or set night.tasks in tallow.toml."
        )
    tasks_file = read_night_tasks(tasks_path, settings)
    documents = read_documents(project.root, settings, tasks_file.target_skill_path)
    return NightPlan(settings, documents, tasks_file)


def default_tasks_path(root: Path, settings: Settings) -> Path | None:
    path = root / (settings.night.tasks or "tasks.json")
    return path if settings.night.tasks or path.is_file() else None


def read_night_tasks(path: Path, settings: Settings) -> TasksFile:
    is_free = all(model_settings(settings, role).backend == "mock" for role in ROLES)
    return read_tasks(path, needs_review=not is_free)


def start_night(
    store: Store, project: Project, tasks_path: Path | None = None, *, dry_run: bool = False
) -> Run:
    plan = plan_night(project, tasks_path)
    refuse_unusable_models(project, plan.settings)
    with sole_run(store, project, NIGHT) as lock:
        run = new_run(store, project, NIGHT, plan.settings, {"dry_run": dry_run})
        inputs = Inputs(project.root, runs.folder(store, run.id))
        inputs.documents(lambda: plan.documents)
        tasks = inputs.tasks("tasks", lambda: plan.tasks_file.tasks)
        summary = f"{'a dry run' if dry_run else 'a night'} on {len(tasks):,} tasks"
        return start_run(store, run, lock, summary, [*map(str, plan.tasks_file.warnings)])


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
