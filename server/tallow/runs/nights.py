"""Plan and start a night, or harvest its tasks beforehand."""

import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from tallow.config.load import SETTINGS_FILE, load_settings, setting_line
from tallow.config.models import Settings
from tallow.models.choose import ROLES, bounds_output, model_settings, why_unusable
from tallow.night.by_trials.readiness import why_no_trials
from tallow.night.edits.documents import Documents, portable_path, read_documents
from tallow.night.folder import UNREVIEWED, Inputs
from tallow.night.tasks.files import (
    DEFAULT_NAME,
    TasksFile,
    is_another_tools,
    read_tasks,
    tasks_file_text,
)
from tallow.night.tasks.harvest import Harvest, harvest
from tallow.night.tasks.mining import Mined, mine_for_review
from tallow.night.tasks.reviews import note_reviews, without_withheld
from tallow.runs.launch import new_run, sole_run, start_run
from tallow.runs.project import Project
from tallow.store import reviews, runs
from tallow.store.database import Store
from tallow.store.runs import Run, RunKind, RunOptions
from tallow.system.errors import InputError, Problem, RefusedError
from tallow.system.files import write_atomically
from tallow.system.git import Git
from tallow.system.places import data_dir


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
            if not tasks_file.is_reviewed:
                inputs.frozen(UNREVIEWED, lambda: True)
        if plan.settings.night.gate_mode == "trials":
            subject = "trials of one edit"
        summary = f"{'a dry run' if dry_run else 'a night'} on {subject}"
        return start_run(store, run, lock, summary, plan.warnings)


def plan_night(project: Project, tasks_path: Path | None) -> NightPlan:
    """Read and check all that a night needs. No model is called."""
    settings = load_settings(project.root)
    tasks_path = tasks_path or default_tasks_path(project.root, settings)
    if project.id:
        sends_sessions = tasks_path is None and _sends_text(settings)
        with Store() as store:
            note_reviews(store, project.id, project.root, needs_review=sends_sessions)
    if tasks_path is None:
        warning = f"{DEFAULT_NAME} is another tool's file, so tasks are mined from sessions."
        warnings = [warning] if (project.root / DEFAULT_NAME).is_file() else []
        return NightPlan(settings, read_documents(project.root, settings), None, warnings)
    tasks_file = read_night_tasks(tasks_path, settings)
    documents = read_documents(project.root, settings, tasks_file.target_skill_path)
    return NightPlan(settings, documents, tasks_file, [*map(str, tasks_file.warnings)])


def default_tasks_path(root: Path, settings: Settings) -> Path | None:
    if settings.night.tasks:
        return root / settings.night.tasks
    path = root / DEFAULT_NAME
    return path if path.is_file() and not is_another_tools(path) else None


def read_night_tasks(path: Path, settings: Settings) -> TasksFile:
    return read_tasks(path, needs_review=_sends_text(settings))


def refuse_to_resume(store: Store, project: Project, run: Run, settings: Settings) -> None:
    """Refuse if the night cannot go on under today's settings."""
    if _sends_text(settings) and Inputs(run.root, runs.folder(store, run.id)).has(UNREVIEWED):
        raise RefusedError(
            f"The tasks of night {run.id} were not reviewed, so only the mock may replay them. "
            "Review the file, and start another night."
        )
    refuse_unusable_models(project, settings)


def _sends_text(settings: Settings) -> bool:
    """Return whether tasks' text may leave the machine, as it does in a rule that is on trial."""
    backends = {model_settings(settings, role).backend for role in ROLES}
    return backends != {"mock"} or settings.night.gate_mode == "trials"


def refuse_unusable_models(project: Project, settings: Settings) -> None:
    if settings.night.gate_mode == "trials" and (cause := why_no_trials(project.root, settings)):
        raise RefusedError(cause)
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
    project: Project,
    path: Path,
    lookback_hours: float | None,
    *,
    may_replace: bool = False,
    is_private: bool = False,
) -> tuple[Harvest, Mined]:
    """Write a tasks file for a person to review, unless no task is found.

    What was taken out of a file that it replaces stays out, and a copy of that file is kept.
    """
    if lookback_hours is not None and not lookback_hours >= 0:
        raise RefusedError("--lookback-hours takes a number of hours, or 0 for all.")
    replaces = may_replace and path.is_file()
    if not replaces and (path.exists() or path.is_symlink()):
        raise RefusedError(f"{path} exists, and is left alone. Name a new file with --output.")
    settings = load_settings(project.root)
    found, mined = free_harvest(project, settings, lookback_hours, obeys_reviews=replaces)
    if mined.tasks:
        path.parent.mkdir(parents=True, exist_ok=True)
        if is_private:
            found = replace(found, notes=(*found.notes, *_keep_out_of_git(project.root, path)))
        text = tasks_file_text(mined.tasks, project=project.root.name, reviewed=False)
        if replaces:
            found = replace(found, notes=(*found.notes, _keep_a_copy(path)))
            write_atomically(path, text)
        else:
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        with Store() as store:
            name, ids = portable_path(project.root, path), [task.id for task in mined.tasks]
            reviews.offer(store, project.ensure_id(store), name, ids)
    return found, mined


def _keep_out_of_git(root: Path, path: Path) -> list[str]:
    """Have git ignore the file, whose private requests a story would commit, and say so."""
    root, path = root.resolve(), path.resolve()
    if not path.is_relative_to(root):
        return []
    git, name = Git(root), path.relative_to(root).as_posix()
    if git.is_tracked(name) or git.is_ignored(name):
        return []
    git.ignore_locally(name)
    return [f"git now ignores {name} in this clone. To share it, add it with `git add -f`."]


def _keep_a_copy(path: Path) -> str:
    """Copy the file out of the project, where it could be committed, and say where it is."""
    (folder := data_dir() / "replaced").mkdir(mode=0o700, exist_ok=True)
    copy = shutil.copy(path, tempfile.mkdtemp(dir=folder))
    return f"The earlier {path.name} is kept as {copy}"


def free_harvest(
    project: Project, settings: Settings, hours: float | None = None, *, obeys_reviews: bool = False
) -> tuple[Harvest, Mined]:
    """Harvest and guess at tasks. No model is called, and the next night still reads it all."""
    with Store() as store:
        found = harvest(store, project.id, project.root, settings.night, hours)
        if obeys_reviews and project.id:
            note_reviews(store, project.id, project.root, needs_review=False)
            found = without_withheld(store, project.id, found)
    return found, mine_for_review(found, settings)
