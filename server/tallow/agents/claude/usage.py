"""Claude Code's transcripts: a file for each session, and a folder beside it for subagents."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import ge
from pathlib import Path

import msgspec

from tallow.agents.claude import PROFILE, claude_dir
from tallow.agents.claude.replies import ApiMessage, ApiUsage, ModelTotal, cost_reports
from tallow.agents.logs import (
    AgentLogs,
    Log,
    Origin,
    Place,
    Reading,
    log_files,
    records_after,
)
from tallow.agents.records import Tail, decode_lines, instant, records_of
from tallow.budget.usage import Request

_SURE_PATH_CHARS = 90


class ClaudeLogs(AgentLogs):
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._projects = projects_dir(environment).absolute()

    def find(self, roots: Sequence[Path]) -> Iterator[Log]:
        for folder in project_folders(self._projects, roots):
            for path in log_files(folder, (".jsonl", ".jsonl.record")):
                name = path[len(folder) + 1 :].partition(os.sep)[0]
                yield Log(PROFILE.name, path, name.removesuffix(".jsonl"))

    def watched_paths(self, roots: Sequence[Path]) -> list[str]:
        return [str(self._projects), *project_folders(self._projects, roots)]

    @staticmethod
    def scan(log: Log, place: Place) -> Iterator[Reading]:
        for records, reached in records_after(log, place, RECORDS):
            origin = next((Origin(log.session_id, each.cwd) for each in records if each.cwd), None)
            yield Reading(requests_of(records), origin, reached)


LOGS = ClaudeLogs


class SessionReader:
    """A reader of one session's files, which need not exist yet."""

    def __init__(self, projects: Path, session_id: str) -> None:
        self._projects = projects
        self._session_id = session_id
        self._transcript: Path | None = None
        self._files: dict[Path, tuple[Tail, _Holdback]] = {}
        self.reply_ids: dict[str, str] = {}
        """The id of the reply that each record is part of, by its uuid. Empty for other records."""

    def read(self, *, finished: bool = False) -> list[Request] | None:
        """Return the requests in the next block of each file, or None if nothing is new."""
        self._transcript = self._transcript or find_transcript(self._projects, self._session_id)
        if self._transcript is None:
            return None
        for path in session_files(self._transcript):
            if path not in self._files:
                self._files[path] = Tail(path), _Holdback()
        requests, grew = [], False
        for tail, holdback in self._files.values():
            block = tail.read(finished=finished)
            grew |= bool(block)
            records = list(decode_lines(block, _LIVE_RECORDS))
            self.reply_ids |= {each.uuid: each.reply_id() for each in records if each.uuid}
            for reported, ended in _sightings(records):
                requests += holdback.see(reported, ended=ended)
            if finished and not block:
                requests += holdback.release()
        return requests if grew or requests else None


class _Holdback:
    """The reply under way in one file, kept back while its output is a placeholder."""

    def __init__(self) -> None:
        self._held: list[Request] = []

    def see(self, requests: list[Request], *, ended: bool) -> list[Request]:
        """Return what can be counted. A new reply shows that the one before it broke off."""
        earlier = [held for held in self.release() if held.id != requests[0].id]
        if ended:
            return earlier + requests
        self._held = requests
        return earlier

    def release(self) -> list[Request]:
        held, self._held = self._held, []
        return held


def projects_dir(environment: Mapping[str, str]) -> Path:
    return claude_dir(environment) / "projects"


def find_transcript(projects: Path, session_id: str) -> Path | None:
    """Return the session's file, found by id alone since its folder's name may be a hash."""
    return next(projects.glob(f"*/{glob.escape(session_id)}.jsonl"), None)


def project_folders(projects: Path, roots: Iterable[Path]) -> list[str]:
    """Return the folders that may be of work under the roots, or all if there are no roots.

    A folder is named after the cwd, with its punctuation changed and a long one cut.
    """
    starts = tuple(_letters(str(root)[:_SURE_PATH_CHARS]) for root in roots) or ""
    names = glob.glob("*", root_dir=projects)  # noqa: PTH207 - A path for each name costs more.
    return [f"{projects}/{name}" for name in names if _letters(name).startswith(starts)]


def _letters(name: str) -> str:
    return re.sub("[^A-Za-z0-9]", "", name).lower()


def session_files(transcript: Path) -> list[Path]:
    """Return all of a session's files. Only a file that ends in .record shows compaction."""
    found = (transcript.with_suffix("") / "subagents").rglob("*.jsonl*")
    return [transcript, *(path for path in found if path.name.endswith((".jsonl", ".record")))]


def has_conversation(transcript: Path) -> bool:
    """Return whether there is anything to resume. A session killed as it started has nothing."""
    return any(record.type == "user" for record in records_of(transcript, RECORDS))


def requests_of(records: Iterable["_Record"]) -> list[Request]:
    """Return the requests. A reply that goes on in a later block comes again, counting higher."""
    return [request for requests, _ in _sightings(records) for request in requests]


def _sightings(records: Iterable["_Record"]) -> Iterator[tuple[list[Request], bool]]:
    """Yield the requests that each reply or total reports, with whether the reply had ended."""
    side_model, timestamp = "", None
    for record in _without_repeats(records):
        timestamp = instant(record.timestamp) or timestamp
        if message := record.message:
            requests = message.requests(record.reply_id(), timestamp)
        elif sent := record.attachment and record.attachment.sent:
            side_model = sent.model  # A side call's usage comes later, in a record that names none.
            continue
        elif call := record.attachment and record.attachment.came:
            side_call = ApiMessage(model=side_model, usage=call.usage)
            requests = side_call.requests(call.id or f"call:{record.timestamp}", timestamp)
        elif record.model_usage and not record.has_unknown_model_cost:
            requests = cost_reports(record.model_usage, timestamp)
        else:
            continue
        if requests:
            yield requests, message is None or message.stop_reason is not None


def _without_repeats(records: Iterable["_Record"]) -> list["_Record"]:
    """Return the records that may report usage. A reply has one for each block of its content."""
    kept: list[_Record] = []
    last = None
    for record in records:
        if record.type != "assistant":
            if record.attachment or record.model_usage:
                kept.append(record)
        elif last and last.absorbs(record):
            continue
        else:
            kept.append(last := record)
    return kept


class _SideCall(msgspec.Struct):
    id: str | None = msgspec.field(default=None, name="requestId")
    usage: ApiUsage | None = None


class _SentCall(msgspec.Struct):
    model: str = ""


class _Attachment(msgspec.Struct):
    sent: _SentCall | None = None
    came: _SideCall | None = None


class _Record(msgspec.Struct, gc=False, rename="camel"):
    type: str
    cwd: str | None = None
    timestamp: str | None = None
    message: ApiMessage | None = None
    request_id: str | None = None
    request_ref: str | None = None
    attachment: _Attachment | None = None
    # cost-state
    model_usage: dict[str, ModelTotal] | None = None
    has_unknown_model_cost: bool = False

    def reply_id(self) -> str:
        return self.message.reply_id(self.request_id or self.request_ref) if self.message else ""

    def absorbs(self, later: "_Record") -> bool:
        """Take the figures of a later record of the same reply. Return whether that was done."""
        if self.request_id != later.request_id or self.request_ref != later.request_ref:
            return False
        ours, its = self.message, later.message
        if ours == its:
            return True
        if not (ours and ours.usage and its and its.usage and self.reply_id() == later.reply_id()):
            return False
        if not all(map(ge, its.usage.counters(), ours.usage.counters())):
            return False
        self.message = its
        return True


class _LiveRecord(_Record):
    uuid: str | None = None


RECORDS = msgspec.json.Decoder(_Record)
_LIVE_RECORDS = msgspec.json.Decoder(_LiveRecord)
