"""Check everything a run needs, without starting one or spending a token."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tallow.agents.session import why_unavailable
from tallow.backlog.files import read_backlog
from tallow.backlog.locate import find_backlog
from tallow.backlog.model import Status
from tallow.config.load import SETTINGS_FILE, load_settings
from tallow.config.models import Agent, Settings
from tallow.onboarding.verify_commands import likely_verify_commands
from tallow.store.database import Store
from tallow.system.errors import TallowError
from tallow.system.git import Git, GitError

_MOST_PROBLEMS_SHOWN = 5


@dataclass(frozen=True)
class Check:
    name: str
    level: Literal["ok", "warning", "error"]
    detail: str


def examine(cwd: Path) -> list[Check]:
    """A check that depends on a failed one is left out."""
    root, checks = _repository(cwd)
    try:
        settings = load_settings(root)
    except TallowError as error:
        checks.append(Check("settings", "error", str(error)))
    else:
        checks += [_settings(root), _backlog(root, settings), _verify(root, settings)]
        checks += _agent(root, settings.agent)
    return [*checks, _data_directory()]


def _repository(cwd: Path) -> tuple[Path, list[Check]]:
    if not shutil.which("git"):
        return cwd, [Check("git", "error", "git was not found. Install it, or add it to PATH.")]
    checks = []
    try:
        checks.append(Check("git", "ok", Git(cwd).run("--version")))
        root = Path(Git(cwd).run("rev-parse", "--show-toplevel"))
    except GitError as error:
        advice = f"Run Tallow inside a git repository, or make one with `git init`. ({error})"
        return cwd, [*checks, Check("repository", "error", advice)]
    git = Git(root)
    return root, [*checks, Check("repository", "ok", str(root)), _commit(git), _identity(git)]


def _commit(git: Git) -> Check:
    if git.has_commit():
        return Check("first commit", "ok", f"HEAD is {git.head()[:8]}")
    advice = 'There is none yet. Make one: git add . && git commit -m "Start"'
    return Check("first commit", "error", advice)


def _identity(git: Git) -> Check:
    if git.has_identity():
        return Check("identity", "ok", git.run("var", "GIT_AUTHOR_IDENT").rsplit(" ", 2)[0])
    advice = (
        'git does not know who commits. Run: git config user.name "Your Name" && '
        "git config user.email you@example.com"
    )
    return Check("identity", "error", advice)


def _settings(root: Path) -> Check:
    if (root / SETTINGS_FILE).exists():
        return Check("settings", "ok", SETTINGS_FILE)
    return Check("settings", "ok", f"No {SETTINGS_FILE}; `tallow init` writes one.")


def _backlog(root: Path, settings: Settings) -> Check:
    try:
        backlog = read_backlog(find_backlog(root, settings.stories.backlog))
    except TallowError as error:
        return Check("backlog", "error", str(error))
    to_do = sum(story.startable and story.status is Status.TODO for story in backlog.stories)
    lines = [f"{backlog.path.relative_to(root)}: {to_do:,} of {len(backlog.stories):,} to do"]
    lines += map(str, backlog.problems[:_MOST_PROBLEMS_SHOWN])
    if len(backlog.problems) > _MOST_PROBLEMS_SHOWN:
        lines.append(f"`tallow backlog` lists all {len(backlog.problems):,} problems.")
    if not backlog.stories:
        return Check("backlog", "error", "\n".join(lines))
    if not to_do:
        lines.append("Add a story to give Tallow something to start.")
    return Check("backlog", "warning" if len(lines) > 1 else "ok", "\n".join(lines))


def _verify(root: Path, settings: Settings) -> Check:
    if settings.stories.verify:
        return Check("verify", "ok", f"{'; '.join(settings.stories.verify)} (not run)")
    example = ", ".join(f'"{command}"' for command in likely_verify_commands(root) or ["make test"])
    advice = (
        "With no verify commands, stories are committed untested. "
        f"Set them under [stories] in {SETTINGS_FILE}, such as verify = [{example}]"
    )
    return Check("verify", "warning", advice)


def _agent(root: Path, agent: Agent) -> Iterator[Check]:
    if cause := why_unavailable(agent.model_copy(update={"sandbox": False}), root):
        yield Check("agent", "error", cause)
        return
    program = agent.command[0] if agent.command else agent.name
    yield Check("agent", "ok", f"{program} is installed")
    if agent.name == "command":
        yield Check("sandbox", "ok", "None: a command agent is your own program.")
    elif not agent.sandbox:
        advice = "The agent's shell can do whatever you can. Set sandbox = true under [agent]."
        yield Check("sandbox", "warning", advice)
    elif cause := why_unavailable(agent, root):
        yield Check("sandbox", "error", cause)
    else:
        yield Check("sandbox", "ok", "The agent's shell will be confined.")


def _data_directory() -> Check:
    try:
        with Store() as store, store.write():
            return Check("data directory", "ok", str(store.directory))
    except TallowError as error:
        return Check("data directory", "error", str(error))
    except OSError as error:
        return Check("data directory", "error", f"{error}. TALLOW_DATA_DIR chooses another folder.")
