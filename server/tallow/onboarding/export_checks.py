"""Say how the export last went. It sends nothing."""

from collections.abc import Iterator

from tallow.config.export import Export
from tallow.meter.export.exporter import missing_extra
from tallow.onboarding.check import Check
from tallow.store import exports
from tallow.store.database import Store
from tallow.system.text import local_time

_NAME = "export"


def export_checks(settings: Export) -> Iterator[Check]:
    if not settings.endpoint:
        return
    with Store() as store:
        last = exports.exporter(store)
    succeeded_at = last.succeeded_at if last else None
    success = f"It last succeeded at {local_time(succeeded_at)}." if succeeded_at else ""
    if last and last.failed_at:
        failure = f"It failed at {local_time(last.failed_at)}. {last.failure}"
        outlook = "Nothing is lost; `tallow export` tries again."
        yield Check(_NAME, "warning", f"{failure}\n{success or 'It never succeeded.'} {outlook}")
    elif success:
        yield Check(_NAME, "ok", f"To {settings.host}. {success}")
    else:
        advice = f"Nothing has gone to {settings.host} yet. Try `tallow export`."
        yield Check(_NAME, "warning", missing_extra() or advice)
