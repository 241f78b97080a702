"""What the session loop needs to know of one kind of agent."""

import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path
from typing import IO, ClassVar

import msgspec

from tallow.agents import Profile, cli_profiles, load
from tallow.agents.activity import CallReader
from tallow.agents.contract import AgentSettings, Outcome, SessionResult, SessionSpec
from tallow.agents.records import Record, Tail, decode_lines
from tallow.agents.steps import GuessedSteps, StepReader, Steps
from tallow.agents.troubles import Repeats, provider_trouble
from tallow.budget.usage import Request
from tallow.budget.windows import WindowUse
from tallow.system.text import file_tail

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
        """Return a file with the system prompt, which may not fit in argv, and an empty folder."""
        folder = self.spec.folder.absolute()
        system = system if system.strip() else PLAIN_SYSTEM_PROMPT
        (folder / "system.md").write_bytes(system.encode(errors="replace"))
        (folder / "empty").mkdir(exist_ok=True)
        return folder / "system.md", folder / "empty"

    def link_login(self, users: Path, private: Path, names: Sequence[str]) -> None:
        """Give a private settings folder the files of the user's that hold their login."""
        private.mkdir(parents=True, exist_ok=True)
        for file in (self.spec.workdir.absolute() / users / name for name in names):
            if file.exists() and not (private / file.name).exists():
                (private / file.name).symlink_to(file)


def launches(spec: SessionSpec) -> list[Launch]:
    numbered = (Launch(spec, number) for number in count(1))
    return list(takewhile(lambda launch: launch.prompt.exists(), numbered))


def opening_events(spec: SessionSpec, decoder: msgspec.json.Decoder[Record]) -> Iterator[Record]:
    """Yield what each launch printed first, such as the agent's own id, the latest first."""
    for launch in reversed(launches(spec)):
        yield from decode_lines(Tail(launch.stdout).read(), decoder)


class Adapter(ABC):
    """One launch of an agent. Making it starts nothing, so it can read a dead one's logs."""

    profile: ClassVar[Profile]
    calls: ClassVar[type[CallReader]]
    steps: ClassVar[type[StepReader]]

    def __init__(self, launch: Launch) -> None:
        self._launch, self._spec = launch, launch.spec
        self._stdout = Tail(launch.stdout)
        self._repeats = Repeats(launch.spec, self.calls)
        self._printed_steps = Steps(launch.stdout, self.steps())
        self._guessed_steps = Steps(launch.stdout, GuessedSteps())
        self.answered = False
        """Whether a model has begun a reply in this launch, with or without its usage."""

    @classmethod
    def why_unavailable(cls, agent: AgentSettings, workdir: Path) -> str | None:
        """Return what a person has to install or set first. It spends nothing."""
        program = agent.command[0] if agent.command else agent.name
        if not is_runnable(program, workdir):
            return (
                f"{cls.profile.title} ({program}) was not found. Install it (npm install -g "
                f"{cls.profile.npm_package}), or set `command` under [agent] in tallow.toml."
            )
        return " ".join(cls._unusable_settings(agent)) or None

    @classmethod
    def _unusable_settings(cls, agent: AgentSettings) -> Iterator[str]:
        if agent.sandbox and not cls.profile.has_sandbox:
            confined = " or ".join(each.name for each in cli_profiles() if each.has_sandbox)
            yield (
                f"Tallow cannot confine the shell of {cls.profile.title}. To let it do whatever "
                f"you can, set sandbox = false under [agent] in tallow.toml; or choose {confined}."
            )

    @staticmethod
    def can_resume(spec: SessionSpec) -> bool:
        """Return whether an earlier launch left a conversation that can be carried on."""
        return False

    @staticmethod
    def leftovers(workdir: Path, since: float = 0) -> list[Path]:
        """Return the files that the agent's sandbox leaves in the project if it is killed."""
        return []

    @abstractmethod
    def invocation(self) -> AbstractContextManager[Invocation]:
        """Return how to start the agent, in a context that lasts as long as its process.

        With `spec.one_shot`, a CLI has its tools, project files and transcript turned off.
        """

    @abstractmethod
    def look(self, *, finished: bool) -> list[Request] | None:
        """Return the requests in the next part of the agent's logs, or None if nothing is new."""

    @abstractmethod
    def result(self, exit_code: int) -> SessionResult: ...

    def new_steps(self) -> list[str]:
        """Return the conversation of each step that has begun since the last call."""
        steps = self._printed_steps.new()
        return steps if self._printed_steps.has_any else self._guessed_steps.new()

    def new_windows(self) -> list[WindowUse]:
        """Return what `look` has read of a subscription's windows since the last call."""
        return []

    def unlogged(self) -> Request | None:
        """Return what only the agent's closing totals hold. Ask once `look` has read all."""
        return None

    def ask_to_wrap_up(self) -> None:  # noqa: B027
        """Ask the agent to finish. Most read nothing after the prompt, and cannot be asked."""

    def fatal_error(self) -> SessionResult | None:
        """Return a reason, seen in the logs, not to wait for the agent to exit."""
        return self._repeats.ending([self._launch.stdout])

    def tidy(self) -> None:
        """Remove what the agent would have removed itself, had it not been killed."""
        if self._spec.agent.sandbox:
            for path in self.leftovers(self._spec.workdir, self._launch.prompt.stat().st_mtime):
                path.unlink(missing_ok=True)

    def _program(self) -> list[str]:
        return program_of(self._spec.agent, self._spec.workdir)

    def _model_option(self) -> list[str]:
        return ["--model", model] if (model := self._spec.agent.model) else []

    def _failed(self, cause: str) -> SessionResult:
        """Return a failure. One before any reply is not the story's fault, and uses no attempt."""
        return SessionResult(Outcome.FAILED if self.answered else Outcome.UNAVAILABLE, cause=cause)

    def _describe_exit(self, exit_code: int) -> str:
        last_words = file_tail(self._launch.stderr, STDERR_TAIL_BYTES).strip()
        ending = f": {last_words}" if last_words else "."
        return f"{self.profile.title} exited with code {exit_code}{ending}"

    def _provider_trouble(self, said: str) -> SessionResult:
        return provider_trouble(self.profile.title, said, self.profile.key_advice)


def adapter_class(agent: str) -> type[Adapter]:
    found: type[Adapter] = load(agent, "launch").ADAPTER
    return found


def program_of(agent: AgentSettings, workdir: Path) -> list[str]:
    program, *arguments = agent.command or (agent.name,)
    return [_anchored(program, workdir), *arguments]


def is_runnable(program: str, workdir: Path) -> bool:
    return shutil.which(_anchored(program, workdir)) is not None


def _anchored(program: str, workdir: Path) -> str:
    """Return a name for the program that holds from any folder."""
    return str(workdir.absolute() / program) if "/" in program else program
