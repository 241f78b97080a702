"""Codex's rollouts: a file for each thread, in a folder for each day. A subagent is a thread."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from importlib import import_module
from pathlib import Path

import msgspec

from tallow.agents.codex import PROFILE, codex_dir
from tallow.agents.codex.rollout import RECORDS, Record, Thread, origin_in
from tallow.agents.codex.windows import windows_in
from tallow.agents.logs import (
    AgentLogs,
    HeaderFilter,
    Log,
    Origin,
    Place,
    Reading,
    decode_block,
    log_files,
    records_after,
)
from tallow.agents.records import BLOCK_BYTES, MAX_LINE_BYTES, Tail, decode_lines
from tallow.budget.usage import Request
from tallow.budget.windows import WindowUse

# Codex compresses a rollout that has been idle for a week.
_COMPRESSED = ".jsonl.zst"
_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_THREAD_ID_CHARS = 36


class CodexLogs(AgentLogs):
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._sessions = sessions_dir(environment).absolute()
        self._filter = HeaderFilter(origin_of)

    def find(self, roots: Sequence[Path]) -> Iterator[Log]:
        for folder in (self._sessions, self._sessions.with_name("archived_sessions")):
            for path in log_files(str(folder), (".jsonl", _COMPRESSED)):
                if self._filter.keeps(path, roots):
                    yield Log(PROFILE.name, path)

    def watched_paths(self, roots: Sequence[Path]) -> list[str]:
        return [str(self._sessions / time.strftime("%Y/%m/%d"))]

    @staticmethod
    def scan(log: Log, place: Place) -> Iterator[Reading]:
        is_compressed = log.path.endswith(_COMPRESSED)
        blocks = _unpacked_records(log) if is_compressed else records_after(log, place, RECORDS)
        thread = None
        for records, reached in blocks:
            thread = thread or msgspec.json.decode(reached.context or "{}", type=Thread)
            requests = list(thread.requests(records))
            context = msgspec.json.encode(thread).decode()
            place, windows = reached._replace(context=context), windows_in(records, thread)
            yield Reading(requests, origin_in(records), place, windows)


LOGS = CodexLogs


class SessionReader:
    """A reader of the rollouts of one session, which began no earlier than `since`."""

    def __init__(self, sessions: Path, session_id: str, since: float) -> None:
        self._sessions = sessions
        self._session_id = session_id
        self._since = since
        self._origins: dict[Path, Origin] = {}
        self._tails: dict[Path, Tail] = {}
        self._threads: defaultdict[Path, Thread] = defaultdict(Thread)
        self.windows: list[WindowUse] = []

    def read(self, *, finished: bool = False) -> list[Request] | None:
        """Return the requests in the next block of each file, or None if nothing is new."""
        requests: list[Request] = []
        grew = False
        for path in self.files():
            block = self._tails.setdefault(path, Tail(path)).read(finished=finished)
            grew |= bool(block)
            records = [*decode_lines(block, RECORDS)]
            requests += self._threads[path].requests(records)
            self.windows += windows_in(records, self._threads[path])
        return requests if grew else None

    def files(self) -> list[Path]:
        for path in _rollouts_since(self._sessions, self._since):
            if path not in self._origins and (origin := origin_of(path)):
                self._origins[path] = origin
        return self.known_files()

    def known_files(self) -> list[Path]:
        """Return the rollouts found so far, without looking for more."""
        family, found = {self._session_id}, []
        # An older subagent names only its parent. Files are named for their time and thread.
        for path, origin in sorted(self._origins.items()):
            if origin.session_id in family:
                family.add(path.stem[-_THREAD_ID_CHARS:])
                found.append(path)
        return found


def sessions_dir(environment: Mapping[str, str]) -> Path:
    return codex_dir(environment) / "sessions"


def _rollouts_since(sessions: Path, since: float) -> Iterator[Path]:
    """Yield the rollouts since then, with a day to spare, as Codex may use another time zone."""
    first = datetime.fromtimestamp(since, UTC).date()
    for days in range(-1, abs(datetime.now(UTC).date() - first).days + 2):
        yield from (sessions / f"{first + timedelta(days):%Y/%m/%d}").glob("rollout-*.jsonl")


def origin_of(rollout: Path) -> Origin | None:
    return origin_in(decode_lines(next(blocks_of(rollout), b""), RECORDS))


def blocks_of(rollout: Path) -> Iterator[bytes]:
    """Yield all of a rollout, plain or compressed, in blocks of whole lines."""
    if not rollout.name.endswith(_COMPRESSED):
        tail = Tail(rollout)
        yield from iter(lambda: tail.read(finished=True), b"")
        return
    zstd = import_module(_ZSTD)  # Most reports open no such file, and need not load it.
    try:
        with zstd.open(rollout) as file:
            while block := file.read(BLOCK_BYTES):
                yield block + file.readline(MAX_LINE_BYTES)
    except (zstd.ZstdError, EOFError) as error:
        raise OSError(str(error)) from error


def _unpacked_records(log: Log) -> Iterator[tuple[list[Record], Place]]:
    """Yield a compressed rollout's records from its start, since it never grows."""
    skipped = 0
    yield [], Place()
    for block in blocks_of(Path(log.path)):
        records, refused = decode_block(block, RECORDS)
        skipped += refused
        yield records, Place(skipped=skipped)
