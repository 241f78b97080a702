"""Check the day's caps where no editor or hook may be doing so."""

import logging
import os

from tallow.agents.logs import Logs
from tallow.meter.caps import WHOLE_DAY_CAPS, Per
from tallow.meter.day import read_day, start_of, warn_of_day
from tallow.meter.day_caps import find_day_caps
from tallow.meter.in_force import settings_in_force
from tallow.meter.index import Indexer, stamped
from tallow.meter.record import write_attention
from tallow.store import runs, spend
from tallow.store.database import Store
from tallow.system.errors import TallowError

logger = logging.getLogger(__name__)


def index_today(store: Store) -> None:
    since_ns, logs = start_of(spend.today(store)) * 1e9, stamped(Logs(os.environ).find())
    Indexer(store).index(each for each in logs if each[1].changed_ns >= since_ns)


def warn_run_of_day(store: Store, run_id: str) -> None:
    """Warn once if runs and the user's sessions together have passed a day cap of [limits].

    It only warns, so no fault of it halts the run or delays a stop.
    """
    try:
        settings = settings_in_force(store, run_id)
        has_a_cap = any(cap.amount(settings.limits) for cap in WHOLE_DAY_CAPS)
        if not (has_a_cap and settings.usage.watch) or runs.stop_requested(store, run_id):
            return
        run = runs.get(store, run_id)
        index_today(store)
        caps = [each for each in find_day_caps(run.root).caps if each.cap.scope is Per.WHOLE_DAY]
        if warn_of_day(store, read_day(store, caps), run.project_id, run.root, run_id):
            write_attention(store, run_id)
    except (TallowError, OSError) as error:
        logger.warning("The day's spend was not checked: %s", error)
