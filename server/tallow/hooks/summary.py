"""What was last counted for a session, and an estimate of what has been spent since.

An exact count loads the settings, the readers and the store, which takes ten times as long as a
hook should. So `count.py` does it in a process of its own, which also bounds every wait, and
leaves a summary. That is used until a file that it rests on changes, or a cap may be near.
"""

import json
import os
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tallow.agents.glances import Reply, UnclearError, glance
from tallow.system.places import data_dir
from tallow.system.spawning import ask_module

ANY_MODEL = ""
NOT_COUNTED = "not-counted"
_COUNT = "tallow.hooks.count"
# A log that was last written before today is not watched, so only a count notices it again.
_REFRESH_SECONDS = 60
_STALE_SECONDS = 600
_WAIT_AGAIN_SECONDS = 1
# How far an estimate may be short. Fast mode costs up to six times as much.
_TOKEN_MARGIN = 1.25
_DOLLAR_MARGIN = 6
LATE = (
    "Tallow has not finished counting today's spend, so no budget is applied for now. It may be "
    "reading your logs for the first time. If this lasts, run `tallow doctor`."
)

Stamp = list[int] | None


class Asker(NamedTuple):
    """The session that a summary is for."""

    purpose: str
    cwd: str
    agent: str
    session_id: str
    transcript: str

    def file(self, suffix: str) -> Path:
        return _todays_file(self, suffix)


class Gauge(NamedTuple):
    """One figure of spend, and how a new reply moves it."""

    name: str
    is_dollars: bool
    scope: str
    """Which logs move it: "all", "project" or "session"."""
    rates: dict[str, list[float]]
    """What a token of each of the four kinds adds, by model."""
    counted: float
    cap: float = 0
    has_unpriced: bool = False
    since: float = 0
    """The estimate of what was spent after the count."""

    @property
    def spent(self) -> float:
        return self.counted + self.since

    @property
    def has_just_passed(self) -> bool:
        return self.counted < self.cap <= self.spent

    @property
    def may_have_passed(self) -> bool:
        margin = _DOLLAR_MARGIN if self.is_dollars else _TOKEN_MARGIN
        is_open = self.cap > 0 and self.counted <= self.cap
        return is_open and self.since > 0 and self.counted + self.since * margin >= self.cap

    def after(self, replies: list[Reply]) -> "Gauge":
        since = self.since
        for _, model, counters in replies:
            rates = self.rates.get(model if self.is_dollars else ANY_MODEL)
            if rates is None and any(counters):
                raise UnclearError
            since += sum(tokens * rate for tokens, rate in zip(counters, rates or (), strict=False))
        return self._replace(since=since)


class WatchedLog(NamedTuple):
    agent: str
    path: str
    stamp: Stamp
    position: int
    scopes: list[str]
    is_database: bool


class Summary(NamedTuple):
    made_at: float
    watched: dict[str, Stamp]
    """The settings, and the folders in which new logs appear. Any change calls for a count."""
    logs: list[WatchedLog]
    gauges: list[Gauge]
    notices: dict[str, str]
    """What a session is told once, by a name for it."""
    stop: str = ""
    has_mistakes: bool = False
    """Whether a file's budgets are left out for a mistake in it."""


def estimated(asker: Asker) -> Summary | None:
    """Return the last summary with what the logs have gained, or None if only a count will do."""
    path, now = asker.file("json"), time.time()
    try:
        summary = _parse(path.read_bytes())
        if any(stamp_of(each) != stamp for each, stamp in summary.watched.items()):
            return None
        if not summary.gauges:
            return summary
        if not 0 <= now - summary.made_at < _STALE_SECONDS:
            return None
        summary = summary._replace(gauges=_with_growth(summary))
        if now - path.stat().st_mtime > _REFRESH_SECONDS:
            os.utime(path)
            ask_module(_COUNT, [json.dumps(asker)], 0)
    except (OSError, ValueError, TypeError, AttributeError, UnclearError):
        return None
    return summary


def recounted(asker: Asker, wait_seconds: float) -> Summary:
    """Return an exact summary, or one that says why there is none. A late count goes on alone."""
    failed = asker.file("failed")
    if os.path.lexists(failed):
        wait_seconds = _WAIT_AGAIN_SECONDS
    try:
        answer = ask_module(_COUNT, [json.dumps(asker)], wait_seconds)
        summary = not_counted(LATE) if answer is None else _parse(answer)
    except (OSError, ValueError, TypeError):
        summary = not_counted(
            "Tallow cannot count your spend, so no budget is applied. Run `tallow doctor`."
        )
    if NOT_COUNTED in summary.notices:
        _create(failed)
    return summary


def not_counted(message: str) -> Summary:
    return Summary(time.time(), {}, [], [], {NOT_COUNTED: message})


def is_first_telling(asker: Asker, name: str) -> bool:
    """Return True once a day for each session and name, however many hooks ask at once."""
    return _create(_todays_file([asker.agent, asker.session_id, name], "told"))


def summaries_folder() -> Path:
    return data_dir() / "summaries"


def stamp_of(path: str) -> Stamp:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return [status.st_ino, status.st_size, status.st_mtime_ns]


def _with_growth(summary: Summary) -> list[Gauge]:
    gauges = summary.gauges
    for log in summary.logs:
        # A database's new rows are in another file at first.
        if (stamp := stamp_of(log.path)) == log.stamp and not log.is_database:
            continue
        if not (stamp and log.stamp and stamp[0] == log.stamp[0]):
            raise UnclearError
        if stamp[1] <= log.stamp[1] and not log.is_database:
            raise UnclearError
        replies = glance(log.agent, log.path, log.position)
        gauges = [each.after(replies) if each.scope in log.scopes else each for each in gauges]
    return gauges


def _parse(text: bytes) -> Summary:
    stored = Summary(*json.loads(text))
    logs, gauges = map(WatchedLog._make, stored.logs), map(Gauge._make, stored.gauges)
    return stored._replace(logs=[*logs], gauges=[*gauges])


def _todays_file(key: object, suffix: str) -> Path:
    text = json.dumps(key).encode()
    name = f"{zlib.crc32(text):08x}{zlib.crc32(text[::-1]):08x}.{suffix}"
    return summaries_folder() / time.strftime("%Y-%m-%d") / name


def _create(path: Path) -> bool:
    """Create an empty file. Return False only if it was there."""
    with suppress(OSError):
        data_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            return False
    return True
