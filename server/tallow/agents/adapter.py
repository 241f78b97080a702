"""What the session loop needs to know of one kind of agent."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path
from typing import IO, Protocol, TypeVar

import msgspec

from tallow.agents.contract import Outcome, SessionResult, SessionSpec
from tallow.budget.usage import Request
from tallow.config.models import Agent
from tallow.system.text import file_tail
from tallow.transcripts.tail import Tail, decode_lines

Event = TypeVar("Event")

STDERR_TAIL_BYTES = 2_000
# Given an empty system prompt, an agent fails or sends its own long one.
PLAIN_SYSTEM_PROMPT = "Answer the user."


@dataclass(frozen=True)
class Invocation:
    argv: Sequence[str]
    stdin: IO[bytes] | int
    environment: Mapping[str, str] = field(default_factory=dict)
    workdir: Path | None = None
    """Where to run, if not in the session's own working folder."""


@dataclass(frozen=True)
class Launch:
    """One start of an agent's process. A resumed session has several, each with its own files."""

    spec: SessionSpec
    number: int

    @property
    def prompt(self) -> Path:
        return self.spec.folder / f"prompt-{self.number}.md"

    @property
    def stdout(self) -> Path:
        return self.spec.folder / f"stdout-{self.number}.log"

    @property
    def stderr(self) -> Path:
        return self.spec.folder / f"stderr-{self.number}.log"

    def printed_bytes(self) -> int:
        return self.stdout.stat().st_size + self.stderr.stat().st_size

    def open_input(self, text: str) -> IO[bytes]:
        file = tempfile.TemporaryFile(dir=self.spec.folder)  # noqa: SIM115
        file.write(text.encode(errors="replace"))
        file.seek(0)
        return file

    def prepare_one_shot(self, system: str) -> tuple[Path, Path]:
        """A file with the system prompt, which may not fit in argv, and an empty working folder."""
        folder = self.spec.folder.absolute()
        system = system if system.strip() else PLAIN_SYSTEM_PROMPT
        (folder / "system.md").write_bytes(system.encode(errors="replace"))
        (folder / "empty").mkdir(exist_ok=True)
        return folder / "system.md", folder / "empty"

    def describe_exit(self, program: str, exit_code: int) -> str:
        last_words = file_tail(self.stderr, STDERR_TAIL_BYTES).strip()
        ending = f": {last_words}" if last_words else "."
        return f"{program} exited with code {exit_code}{ending}"


def launches(spec: SessionSpec) -> list[Launch]:
    numbered = (Launch(spec, number) for number in count(1))
    return list(takewhile(lambda launch: launch.prompt.exists(), numbered))


def opening_events(spec: SessionSpec, decoder: msgspec.json.Decoder[Event]) -> Iterator[Event]:
    """What each launch printed first, the latest launch first. An agent's own id is there."""
    for launch in reversed(launches(spec)):
        yield from decode_lines(Tail(launch.stdout).read(), decoder)


class Adapter(Protocol):
    """One launch of an agent. Making it starts nothing, so it can read a dead one's logs."""

    def __init__(self, launch: Launch) -> None: ...

    @property
    def answered(self) -> bool:
        """Whether a model has begun a reply in this launch, with or without its usage."""

    @staticmethod
    def why_unavailable(agent: Agent, workdir: Path) -> str | None:
        """What a person has to install or set first. Spends nothing."""

    @staticmethod
    def can_resume(spec: SessionSpec) -> bool: ...

    def invocation(self) -> AbstractContextManager[Invocation]:
        """How to start the agent. The context lasts as long as its process.

        With `spec.one_shot`, a CLI has its tools, project files and transcript turned off.
        """

    def look(self, *, finished: bool) -> list[Request] | None:
        """Read a bounded amount more of the agent's logs. None: there was nothing new."""

    def ask_to_wrap_up(self) -> None:
        """Does nothing where the agent cannot be asked."""

    def fatal_error(self) -> SessionResult | None:
        """A reason, seen in the logs, not to wait for the agent to exit."""

    def tidy(self) -> None:
        """Remove what the agent would have removed itself, had it not been killed."""

    def result(self, exit_code: int) -> SessionResult: ...


def provider_error(adapter: Adapter, cause: str) -> SessionResult:
    """An agent that fails before any reply is not the story's fault, so it uses no attempt."""
    return SessionResult(Outcome.FAILED if adapter.answered else Outcome.UNAVAILABLE, cause=cause)
