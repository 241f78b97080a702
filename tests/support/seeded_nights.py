"""Many whole nights on a world of chance, in processes that give way to other work."""

import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from tests.support.nights import FlatRateModel, SampleNight, world_tasks

# The store syncs every reply to disk, which would take most of the time.
TMPFS = "/dev/shm"


def seeded_reports(chance, count):
    with ProcessPoolExecutor(initializer=partial(os.nice, 10)) as pool:
        return list(pool.map(partial(_report, chance), range(count), chunksize=10))


def _report(chance, seed):
    with tempfile.TemporaryDirectory(dir=TMPFS) as folder:
        os.environ["TALLOW_DATA_DIR"] = f"{folder}/data"
        model, tasks = FlatRateModel(chance, seed), world_tasks(24, 16)
        night = SampleNight(Path(folder), tasks, model=model, concurrency=1, evidence_log=False)
        with night.store:
            return night.go()
