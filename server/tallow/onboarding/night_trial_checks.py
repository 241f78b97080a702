"""Doctor's check of a night whose gate is trials."""

from collections.abc import Iterator
from pathlib import Path

from tallow.config.models import Settings
from tallow.night.by_trials.outlook import outlook
from tallow.night.by_trials.readiness import why_no_trials
from tallow.onboarding.check import Check
from tallow.runs.project import find_project
from tallow.store.database import Store
from tallow.system.errors import TallowError

_NAME = "night trials"


def night_trial_checks(root: Path, settings: Settings) -> Iterator[Check]:
    """A fault is only a warning, since stories run without nights."""
    if settings.night.gate_mode != "trials":
        return
    if cause := why_no_trials(root, settings):
        yield Check(_NAME, "warning", cause)
        return
    try:
        with Store() as store:
            ahead = outlook(store, find_project(root).id, root, settings)
    except TallowError as error:
        yield Check(_NAME, "warning", str(error))
        return
    more = "`tallow night --estimate` gives the cost, and `tallow trial --list` the tasks."
    detail = " ".join([*ahead.warnings, ahead.sentences[0], more])
    yield Check(_NAME, "warning" if ahead.warnings else "ok", detail)
