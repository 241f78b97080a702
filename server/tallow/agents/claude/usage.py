"""Claude Code's transcripts: a file for each session, and a folder beside it for subagents."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, replace
from pathlib import Path

import msgspec

from tallow.agents.claude import PROFILE, claude_dir
from tallow.agents.logs import (
    AgentLogs,
    Log,
    Origin,
    Place,
    Reading,
    line_files,
    records_after,
)
from tallow.agents.records import Count, Tail, decode_lines, instant, records_of
from tallow.budget.usage import Request, Usage

SYNTHETIC_MODEL = "<synthetic>"
_SURE_PATH_CHARS = 90


class ClaudeLogs(AgentLogs):
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._projects = projects_dir(environment).absolute()

    def find(self, roots: Sequence[Path]) -> Iterator[Log]:
        for folder in project_folders(self._projects, roots):
            for path in line_files(folder):
                name = path[len(folder) + 1 :].partition(os.sep)[0]
                yield Log(PROFILE.name, path, name.removesuffix(".jsonl"))

    def watched_paths(self, roots: Sequence[Path]) -> list[str]:
        return [str(self._projects), *project_folders(self._projects, roots)]

    @staticmethod
    def scan(log: Log, place: Place) -> Iterator[Reading]:
        for records, reached in records_after(log, place, RECORDS):
            origin = next((Origin(log.session_id, each.cwd) for each in records if each.cwd), None)
            yield Reading(list(requests_of(records)), origin, reached)


LOGS = ClaudeLogs


class SessionReader:
    """A reader of one session's files, which need not exist yet."""

    def __init__(self, projects: Path, session_id: str) -> None:
        self._projects = projects
        self._session_id = session_id
        self._transcript: Path | None = None
        self._files: dict[Path, tuple[Tail, Holdback]] = {}

    def read(self, *, finished: bool = False) -> list[Request] | None:
        """Return the requests in the next block of each file, or None if nothing is new."""
        self._transcript = self._transcript or find_transcript(self._projects, self._session_id)
        if self._transcript is None:
            return None
        for path in session_files(self._transcript):
            if path not in self._files:
                self._files[path] = Tail(path), Holdback()
        requests, grew = [], False
        for tail, holdback in self._files.values():
            block = tail.read(finished=finished)
            grew |= bool(block)
            for request, ended in _sightings(decode_lines(block, RECORDS)):
                requests += holdback.see(request, ended=ended)
            if finished and not block:
                requests += holdback.release()
        return requests if grew or requests else None


class Holdback:
    """The reply under way in one conversation, kept back while its output is a placeholder."""

    def __init__(self) -> None:
        self._held: Request | None = None

    def see(self, request: Request, *, ended: bool) -> list[Request]:
        """Return what can be counted. A new reply shows that the one before it broke off."""
        if self._held and self._held.id == request.id:
            # The closing figures need not repeat the input.
            highest = map(max, astuple(self._held.usage), astuple(request.usage))
            request, self._held = replace(request, usage=Usage(*highest)), None
        earlier = self.release()
        if ended:
            return [*earlier, request]
        self._held = request
        return earlier

    def release(self) -> list[Request]:
        held, self._held = self._held, None
        return [held] if held else []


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


def requests_of(records: Iterable["_Record"]) -> Iterator[Request]:
    """Yield the requests. A reply comes again, counting higher, with each block of content."""
    return (request for request, _ in _sightings(records))


def _sightings(records: Iterable["_Record"]) -> Iterator[tuple[Request, bool]]:
    """Yield each request, with whether its reply had ended."""
    previous, side_model = None, ""
    for record in records:
        if record.type == "assistant" and record.message and record.message != previous:
            previous = record.message
            if request := record.message.request(instant(record.timestamp)):
                yield request, record.message.stop_reason is not None
        elif sent := record.attachment and record.attachment.sent:
            side_model = sent.model  # A side call's usage comes later, in a record that names none.
        elif (call := record.attachment and record.attachment.came) and call.usage:
            usage, timestamp = call.usage.counted(), instant(record.timestamp)
            yield Request(PROFILE.name, call.id, usage, side_model, timestamp), True


class ApiUsage(msgspec.Struct, gc=False):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None

    def counted(self) -> Usage:
        return Usage(
            input=self.input_tokens or 0,
            output=self.output_tokens or 0,
            cache_read=self.cache_read_input_tokens or 0,
            cache_write=self.cache_creation_input_tokens or 0,
        )


class ApiMessage(msgspec.Struct, gc=False):
    id: str = ""
    model: str = ""
    usage: ApiUsage | None = None
    stop_reason: str | None = None

    def request(self, timestamp: float | None = None) -> Request | None:
        """Return the request, or None for an error that Claude Code wrote in the model's place."""
        if not self.id or self.usage is None or self.model == SYNTHETIC_MODEL:
            return None
        return Request(PROFILE.name, self.id, self.usage.counted(), self.model, timestamp)


class _SideCall(msgspec.Struct):
    id: str = msgspec.field(name="requestId")
    usage: ApiUsage | None = None


class _SentCall(msgspec.Struct):
    model: str = ""


class _Attachment(msgspec.Struct):
    sent: _SentCall | None = None
    came: _SideCall | None = None


class _Record(msgspec.Struct, gc=False):
    type: str
    cwd: str | None = None
    timestamp: str | None = None
    message: ApiMessage | None = None
    attachment: _Attachment | None = None


RECORDS = msgspec.json.Decoder(_Record)
