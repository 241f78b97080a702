"""Harvest outside a night: for free, and moving no checkpoint."""

from pathlib import Path

from tallow.config.load import load_settings
from tallow.config.models import Settings
from tallow.night.harvest import Harvest, harvest
from tallow.night.mining import Mined, mine_for_review
from tallow.night.tasks_file import tasks_file_text
from tallow.runs.project import Project
from tallow.store.database import Store
from tallow.system.errors import RefusedError


def harvest_to_file(
    project: Project, path: Path, lookback_hours: float | None
) -> tuple[Harvest, Mined]:
    """With no task it writes nothing."""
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
    with Store() as store:
        found = harvest(store, project.id, project.root, settings.night, lookback_hours)
    return found, mine_for_review(found, settings)
