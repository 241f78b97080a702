"""Times of day for `--until`, and a way to reach one without waiting."""

import time

from tallow.store import runs
from tallow.store.database import Store


def in_hours(hours):
    return time.strftime("%H:%M", time.localtime(time.time() + hours * 3_600))


def run_out_of_time(project):
    """Make the live run's time come now, and return its status once it has stopped."""
    with Store() as store:
        runs.set_until(store, project.status()["run"], time.time())
    return project.wait_for_state("stopped")
