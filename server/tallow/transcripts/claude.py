"""Claude Code's transcripts: a file a session, and a folder beside it for its subagents."""

import glob
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import msgspec

from tallow.budget.usage import Request, Usage
from tallow.transcripts.counts import Count
from tallow.transcripts.holdback import Holdback
from tallow.transcripts.records import instant
from tallow.transcripts.tail import Tail, decode_lines

SOURCE = "claude"
SYNTHETIC_MODEL = "<synthetic>"
_SURE_PATH_CHARS = 90


class SessionReader:
    """Follows one session's files, which need not exist yet."""

    def __init__(self, projects: Path, session_id: str) -> None:
        self._projects = projects
        self._session_id = session_id
        self._transcript: Path | None = None
        self._files: dict[Path, tuple[Tail, Holdback]] = {}

    def read(self, *, finished: bool = False) -> list[Request] | None:
        """The requests in the next block of each file. None: no file has anything new."""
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


def claude_dir(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def projects_dir(environment: Mapping[str, str]) -> Path:
    return claude_dir(environment) / "projects"


def find_transcript(projects: Path, session_id: str) -> Path | None:
    """By id alone: the folder's name is a lossy, and when long a hashed, form of the cwd."""
    return next(projects.glob(f"*/{glob.escape(session_id)}.jsonl"), None)


def project_folders(projects: Path, roots: Iterable[Path]) -> list[str]:
    """Those that may be of work under the roots, or with no roots all.

    A folder is named after the cwd, with its punctuation changed and a long one cut.
    """
    starts = tuple(_letters(str(root)[:_SURE_PATH_CHARS]) for root in roots) or ""
    names = glob.glob("*", root_dir=projects)  # noqa: PTH207 - A path for each name costs more.
    return [f"{projects}/{name}" for name in names if _letters(name).startswith(starts)]


def _letters(name: str) -> str:
    return re.sub("[^A-Za-z0-9]", "", name).lower()


def session_files(transcript: Path) -> list[Path]:
    """Compaction is recorded only in subagents/model-calls/calls.jsonl.record."""
    found = (transcript.with_suffix("") / "subagents").rglob("*.jsonl*")
    return [transcript, *(path for path in found if path.name.endswith((".jsonl", ".record")))]


def has_conversation(transcript: Path) -> bool:
    """A session that was killed as it started leaves bookkeeping, and nothing to resume."""
    tail = Tail(transcript)
    while block := tail.read(finished=True):
        if any(record.type == "user" for record in decode_lines(block, RECORDS)):
            return True
    return False


def requests_of(records: Iterable["_Record"]) -> Iterator[Request]:
    """A reply is written once a content block, so the same id comes again, counting higher."""
    return (request for request, _ in _sightings(records))


def _sightings(records: Iterable["_Record"]) -> Iterator[tuple[Request, bool]]:
    """Each with whether its reply had ended."""
    previous, side_model = None, ""
    for record in records:
        if record.type == "assistant" and record.message and record.message != previous:
            previous = record.message
            if request := record.message.request(instant(record.timestamp)):
                yield request, record.message.stop_reason is not None
        elif sent := record.attachment and record.attachment.sent:
            side_model = sent.model  # A side call's usage comes later, in a record that names none.
        elif (call := record.attachment and record.attachment.came) and call.usage:
            yield (
                Request(
                    SOURCE, call.id, call.usage.counted(), side_model, instant(record.timestamp)
                ),
                True,
            )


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
        """None for the error messages that Claude Code writes in the model's place."""
        if not self.id or self.usage is None or self.model == SYNTHETIC_MODEL:
            return None
        return Request(SOURCE, self.id, self.usage.counted(), self.model, timestamp)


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
