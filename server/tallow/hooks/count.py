"""The process that counts a session's spend exactly, and prints and saves its summary."""

import json
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

from tallow.agents.logs import Log, Logs, may_be_within
from tallow.hooks.gauges import Gauges
from tallow.hooks.summary import (
    NOT_COUNTED,
    Asker,
    Stamp,
    Summary,
    WatchedLog,
    not_counted,
    stamp_of,
    summaries_folder,
)
from tallow.meter.day import raise_mark, read_day, runs_sessions, start_of, warn_of_day
from tallow.meter.day_caps import DayCaps, budgeted_root, find_day_caps, settings_files
from tallow.meter.index import Indexer, stamped
from tallow.meter.own_sessions import started_by_runs
from tallow.runs.project import project_id_if_any
from tallow.store import ledger, spend
from tallow.store.database import Store, StoreError
from tallow.system import locks
from tallow.system.errors import TallowError
from tallow.system.places import data_dir
from tallow.system.repositories import main_root
from tallow.system.spawning import end_after
from tallow.system.text import one_line

_OPENING_SECONDS = 20
_SCANNING_SECONDS = 600
_TURN_SECONDS = 6
_LOCKED_SECONDS = 2


def main() -> None:
    end_after(_OPENING_SECONDS)
    asker = Asker(*json.loads(sys.argv[1]))
    try:
        summary = summarise(asker)
    except locks.LockBusyError:
        return  # An earlier count is still reading logs, and the asker has stopped waiting.
    except (TallowError, OSError) as error:
        opening = "Tallow is not counting your spend, so no budget is applied."
        summary = not_counted(f"{opening} {one_line(str(error))}")
    text = json.dumps(summary).encode()
    with suppress(OSError):
        _save(asker, summary, text)
    sys.stdout.buffer.write(text)
    sys.stdout.flush()


def summarise(asker: Asker) -> Summary:
    cwd = Path(os.path.realpath(asker.cwd))
    # Each stamp is taken before its file is read, so that no change falls between the two.
    sources = [*settings_files(cwd), raise_mark(data_dir()), __file__]
    watched = {str(path): stamp_of(str(path)) for path in sources}
    root = budgeted_root(cwd)
    found = find_day_caps(root)
    notices = {
        f"mistake {path}": f"Tallow is not counting your spend against any budget in this file: "
        f"{one_line(str(problem))}"
        for path, problem in {each.path: each for each in reversed(found.problems)}.items()
    }
    summary = Summary(time.time(), watched, [], [], notices, has_mistakes=bool(notices))
    if not found.caps and asker.purpose == "hook":
        return summary
    with Store() as store:
        if started_by_runs(store, [f"{asker.agent}:{asker.session_id}"]):
            return summary._replace(notices={})
        with locks.hold(store.directory / f"{asker.purpose}.lock", timeout_seconds=_TURN_SECONDS):
            end_after(_SCANNING_SECONDS)
            _give_up_when_locked(store)
            return _with_spend(store, summary, asker, found, root or cwd)


def _with_spend(
    store: Store, summary: Summary, asker: Asker, found: DayCaps, root: Path
) -> Summary:
    today, project = spend.today(store), main_root(root)
    monday = today - timedelta(days=today.weekday())
    is_for_a_hook, key = asker.purpose == "hook", f"{asker.agent}:{asker.session_id}"
    stamps, folders = _index(store, asker, today if is_for_a_hook else monday)
    not_own, logs = runs_sessions(store, monday), []
    for log, stamp in stamps.items():
        mark = ledger.bookmark(store, log.path)
        session = f"{log.agent}:{mark.session_id or log.session_id}"
        if log.is_database or session not in not_own:
            scopes = ["all", *["session"] * (session == key)]
            scopes += ["project"] * (log.is_database or may_be_within(mark.folder, [project]))
            logs.append(
                WatchedLog(log.agent, log.path, stamp, mark.position, scopes, log.is_database)
            )

    budgets, measure = read_day(store, found.caps), Gauges(store)
    passed = [each for each in budgets if each.is_passed]
    notices = {each.latch: f"Tallow: {each.message}" for each in passed}
    notices |= {each.unpriced: f"Tallow: {each.unpriced}" for each in budgets if each.unpriced}
    if notices:
        warn_of_day(store, budgets, project_id_if_any(root), project)
    gauges = [*map(measure.of_budget, budgets)]
    if not is_for_a_hook:
        gauges += measure.of_scope("session", spend.of_session(key), "session", found.settings)
        for name, day in (("today", today), ("week", monday)):
            scope = spend.of_own_sessions(day, "", not_own)
            gauges += measure.of_scope(name, scope, "all", found.settings)
    stop = "\n".join(notices[each.latch] for each in passed if each.stops)
    watched, notices = summary.watched | folders, summary.notices | notices
    return summary._replace(watched=watched, logs=logs, gauges=gauges, notices=notices, stop=stop)


def _index(store: Store, asker: Asker, since: date) -> tuple[dict[Log, Stamp], dict[str, Stamp]]:
    """Index the logs that can hold spend since that day, however many older ones are unread.

    Return the stamps of those that may be live, and of the folders where new ones would appear.
    """
    logs, first, today = Logs(os.environ), start_of(since), start_of(spend.today(store))
    beside = _folders_beside(asker.transcript, asker.session_id) if asker.transcript else ()
    folders = {path: stamp_of(path) for path in (*logs.watched_paths(()), *beside)}
    needed, live = [], {}
    for log, stamp in stamped(logs.find()):
        is_askers = asker.session_id and log.session_id == asker.session_id
        if is_askers or log.path == asker.transcript or stamp.changed_ns >= first * 1e9:
            needed.append((log, stamp))
            if is_askers or log.path == asker.transcript or stamp.changed_ns >= today * 1e9:
                live[log] = stamp_of(log.path)
                folders.pop(log.path, None)
    for log in live:
        if log.session_id and not log.is_database:
            for path in _folders_beside(log.path, log.session_id):
                folders.setdefault(path, stamp_of(path))
    Indexer(store).index(stamped(log for log, _ in needed))
    return live, folders


def _folders_beside(log: str, session_id: str) -> Iterator[str]:
    """Yield a log's folder, and any there of its session's name, which holds subagents' logs."""
    folder = Path(log).parent
    yield str(folder)
    if Path(session_id).name == session_id and session_id not in ("", ".."):
        yield from (path for path, _, _ in os.walk(folder / session_id))


def _give_up_when_locked(store: Store) -> None:
    seconds = iter(range(1, _LOCKED_SECONDS))

    def while_locked() -> None:
        if next(seconds, None) is None:
            raise StoreError(store.stuck_message)

    store.while_locked = while_locked


def _save(asker: Asker, summary: Summary, text: bytes) -> None:
    path = asker.file("json")
    if NOT_COUNTED in summary.notices:
        path.unlink(missing_ok=True)
        return
    if not path.parent.exists():
        data_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        for old in sorted(summaries_folder().iterdir())[:-2]:
            shutil.rmtree(old, ignore_errors=True)
        path.parent.mkdir(exist_ok=True)
    # It is not synced, as a summary that is lost is only counted again.
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_bytes(text)
    draft.replace(path)
    asker.file("failed").unlink(missing_ok=True)


if __name__ == "__main__":
    main()
    os._exit(0)  # The asker waits for the end, and tidying the modules up takes a while.
