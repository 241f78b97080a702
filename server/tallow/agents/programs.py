"""Finding an agent's program as the operating system will."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from tallow.agents.contract import SessionSpec
from tallow.config.models import Agent


@dataclass(frozen=True)
class Program:
    """An agent CLI, for which `command` may name another program."""

    title: str
    name: str
    npm_package: str

    def argv(self, spec: SessionSpec) -> list[str]:
        program, *arguments = spec.agent.command or (self.name,)
        return [anchored(program, spec.workdir), *arguments]

    def why_missing(self, agent: Agent, workdir: Path) -> str | None:
        program = agent.command[0] if agent.command else self.name
        if is_runnable(program, workdir):
            return None
        return (
            f"{self.title} ({program}) was not found. Install it (npm install -g "
            f"{self.npm_package}), or set `command` under [agent] in tallow.toml."
        )

    def why_not_confined(self, agent: Agent) -> str | None:
        """For an agent whose shell Tallow has no way to confine."""
        if not agent.sandbox:
            return None
        return (
            f"Tallow cannot confine the shell of {self.title}. To let it do whatever you can, "
            "set sandbox = false under [agent] in tallow.toml; or choose claude or codex."
        )


def is_runnable(program: str, workdir: Path) -> bool:
    return shutil.which(anchored(program, workdir)) is not None


def anchored(program: str, workdir: Path) -> str:
    """A name for the program that holds from any folder."""
    return str(workdir.absolute() / program) if "/" in program else program
