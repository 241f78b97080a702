"""What the charts leave out, so that spend which is not known is never read as none."""

from collections.abc import Iterator

from tallow.meter.index import Indexer, stamped
from tallow.meter.watcher import Coverage
from tallow.runs.project import Project
from tallow.store import ledger
from tallow.store.database import Store
from tallow.store.runs import LANES
from tallow.store.spend import of_run, total
from tallow.system.repositories import main_root
from tallow.system.text import listing, one_line
from tallow.views.editor.rows import recent_runs, run_name
from tallow.views.usage import uncounted_logs

_NAMED = 3


def gaps_document(store: Store, project: Project, coverage: Coverage | None) -> dict[str, object]:
    """Return how far the logs are read, and what is not counted. None is a watch that is off."""
    gaps = [*_in_logs(store, project, coverage), *_in_runs(store, project)]
    return {"progress": _progress(store, coverage), "gaps": [one_line(gap, 1_000) for gap in gaps]}


def _progress(store: Store, coverage: Coverage | None) -> str:
    if not (coverage and coverage.is_behind):
        return ""
    if not coverage.logs:
        return "Looking for your agents' logs…"
    done = len(coverage.logs) - len(Indexer(store).unread(stamped(coverage.logs)))
    return f"Reading your agents' logs: {done:,} of {len(coverage.logs):,}. The figures may rise."


def _in_logs(store: Store, project: Project, coverage: Coverage | None) -> Iterator[str]:
    if coverage is None:
        yield "Your own sessions are not being counted, as watch = false under [usage]."
        return
    if coverage.failure:
        yield f"Your own sessions are not being counted: {coverage.failure}"
    paths = {log.path for log in coverage.logs}
    if errors := [f"{path} ({why})" for path, why in coverage.unreadable.items() if path in paths]:
        yield f"Logs that cannot be read are not counted: {listing(errors, _NAMED)}"
    if skipped := {path: n for path, n in ledger.skipped_lines(store).items() if path in paths}:
        where = listing([f"{path} ({lines:,})" for path, lines in skipped.items()], _NAMED)
        yield f"Lines that cannot be read are not counted: {where}"
    if coverage.is_behind:
        return
    if silent := uncounted_logs(store, [*coverage.logs], [main_root(project.root)]):
        yield f"Logs with replies and no usage are not counted: {listing(silent, _NAMED)}"


def _in_runs(store: Store, project: Project) -> Iterator[str]:
    runs = [run for lane in LANES for run in recent_runs(store, project, lane)]
    spent = ((run, total(store, of_run(run.id))) for run in runs)
    if unknown := [run_name(run) for run, each in spent if each.estimated and not each.usage.raw]:
        yield f"Runs whose agent reported no usage are not counted: {listing(unknown, _NAMED)}"
