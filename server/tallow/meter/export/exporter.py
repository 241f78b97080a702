"""One export. It is also the entry point of those that start by themselves.

Every value is a running total, and is stored before it is sent. So a send may be repeated, and a
process may die at any line, with nothing lost and nothing counted twice.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from tallow.agents.logs import Logs
from tallow.config.load import USER_SETTINGS_FILE, load_user_settings
from tallow.config.models import Settings
from tallow.config.notify import digest
from tallow.meter.export.background import export_folder, has_extra, remember_python
from tallow.meter.export.counters import count_what_is_new, risen
from tallow.meter.index import Indexer, stamped
from tallow.store import exports
from tallow.store.database import Store
from tallow.store.exports import Series
from tallow.system import locks
from tallow.system.errors import RefusedError, TallowError
from tallow.system.places import config_dir

_SERIES_A_REQUEST = 1_000
# A collector may take a value and then lose it, so each goes with every export for this long.
_REPEAT_SECONDS = 86_400
_WAIT_SECONDS = 120


def export(
    store: Store, *, by_hand: bool, read_logs: bool = True, everything: bool = False
) -> tuple[str, int]:
    """Send what the collector lacks. Return its host, and how many series were sent."""
    settings = load_user_settings()
    if not settings.export.endpoint:
        raise RefusedError(
            "The export is off. To turn it on, give your collector's address as endpoint under "
            f"[export] in {config_dir() / USER_SETTINGS_FILE}."
        )
    try:
        with locks.hold(export_folder(store.directory) / "lock", timeout_seconds=_WAIT_SECONDS):
            try:
                sent = _export(store, settings, by_hand, read_logs, everything)
            except TallowError as error:
                exports.note(store, failed_at=time.time(), failure=str(error))
                raise
            exports.note(store, succeeded_at=time.time(), failed_at=None, failure="")
    except locks.LockBusyError:
        raise TallowError("Another export is still under way. Try again later.") from None
    return settings.export.host, sent


def missing_extra() -> str | None:
    advice = f"Install Tallow as tallow[otlp], in place of the one in {sys.prefix}."
    return None if has_extra() else f"The export needs OpenTelemetry, which is an extra. {advice}"


def _export(
    store: Store, settings: Settings, by_hand: bool, read_logs: bool, everything: bool
) -> int:
    if cause := missing_extra():
        raise TallowError(cause)
    from tallow.meter.export import otlp

    remember_python(store.directory)
    exporter = exports.ensure_exporter(store)
    if read_logs or exporter.counted_at is None:
        Indexer(store).index(stamped(Logs(os.environ).find()))
    count_what_is_new(store, settings)

    # A shell, an editor and cron have different variables, and a resource that changed with them
    # would be several, each with the whole total.
    resource, given = json.loads(exporter.resource or "{}"), otlp.resource_from_environment()
    if given and (by_hand or not resource):
        resource = given
    address = digest([settings.export.url])
    with store.write():
        if everything or address != exporter.collector:
            exports.mark_all_unsent(store)
        exports.note(store, collector=address, resource=json.dumps(resource))
    resource |= {"service.name": "tallow", "service.instance.id": exporter.instance_id}
    return _publish(store, otlp.Collector(settings.export, resource).send)


def _publish(store: Store, send: Callable[[Sequence[Series]], None]) -> int:
    def deliver(series: Sequence[Series]) -> None:
        for start in range(0, len(series) or 1, _SERIES_A_REQUEST):
            send(some := series[start : start + _SERIES_A_REQUEST])
            exports.save(store, [each._replace(is_sent=True) for each in some if not each.is_sent])

    # The old values go first, a new series' zero among them. A backend measures a rise between
    # two samples, and would miss one that came with a series' first sample, or after a long gap.
    deliver(series := exports.open_series(store, time.time() - _REPEAT_SECONDS))
    if rising := [*risen(series)]:
        exports.save(store, rising)
        deliver(rising)
    return len(series)


if __name__ == "__main__":
    # The store has the cause of a failure, for `tallow doctor`.
    with suppress(TallowError), Store(Path(sys.argv[1])) as _store:
        export(_store, by_hand=False, read_logs="--read-logs" in sys.argv)
        sys.exit(0)
    sys.exit(1)
