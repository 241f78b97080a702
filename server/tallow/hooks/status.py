"""Find out whether each agent has the hooks, and runs them."""

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tallow.agents import Profile
from tallow.agents.hooking import hooks_of
from tallow.agents.logs import Logs
from tallow.config.load import SETTINGS_FILE, USER_SETTINGS_FILE, load_settings
from tallow.hooks import calls
from tallow.hooks.commands import STATUS_LINE
from tallow.hooks.install import has_ours, is_in_use, plan_installation, read_settings
from tallow.meter.index import Indexer, stamped
from tallow.store import sessions
from tallow.store.database import Store
from tallow.system.errors import TallowError
from tallow.system.places import config_dir
from tallow.system.text import local_time

OUTDATED = (
    "The hooks are incomplete, or name another Tallow or data directory than this one. "
    "Run `tallow hooks install` again."
)


@dataclass(frozen=True)
class AgentStatus:
    agent: Profile
    path: Path
    is_installed: bool
    has_status_line: bool = False
    last_call_at: float | None = None
    problems: tuple[str, ...] = ()
    """Why it skips the hooks, or may."""


def agent_statuses(agents: Sequence[Profile], folder: Path) -> list[AgentStatus]:
    return [_status(agent, folder) for agent in agents]


def mismatch(statuses: Sequence[AgentStatus], folder: Path) -> str | None:
    """Return advice if there are hooks and no cap in this folder, or a cap and no hooks."""
    try:
        usage = load_settings(folder).usage
    except TallowError as error:
        return f"The settings have a mistake. {error}"
    if not (usage.max_tokens_per_day or usage.max_usd_per_day):
        if not any(each.is_installed for each in statuses):
            return None
        return (
            "The hooks have no cap to apply here. Set max_tokens_per_day or max_usd_per_day under "
            f"[usage] in {config_dir() / USER_SETTINGS_FILE}, or in a project's {SETTINGS_FILE}."
        )
    if bare := [each.agent for each in statuses if not each.is_installed and is_in_use(each.agent)]:
        outcome = "stops" if usage.mode == "stop" else "warns you inside"
        titles = " or ".join(agent.title for agent in bare)
        return f"[usage] has a cap, but nothing {outcome} {titles}. Run `tallow hooks install`."
    return None


def _status(agent: Profile, folder: Path) -> AgentStatus:
    path = hooks_of(agent.name).file(os.environ).absolute()
    try:
        text = read_settings(path) or ""
    except (TallowError, OSError) as error:
        return AgentStatus(agent, path, False, problems=(str(error),))
    if not has_ours(text):
        return AgentStatus(agent, path, False)
    last_call_at, failure = calls.latest(agent.name)
    problems = [f"The last call failed, and let the agent go on: {failure}"] if failure else []
    try:
        problems += _problems(agent, folder, last_call_at)
    except TallowError as error:
        problems.append(str(error))
    return AgentStatus(agent, path, True, STATUS_LINE in text, last_call_at, tuple(problems))


def _problems(agent: Profile, folder: Path, last_call_at: float | None) -> Iterator[str]:
    plan = plan_installation(agent)
    if plan.is_needed:
        yield OUTDATED
    yield from hooks_of(agent.name).reasons_to_skip(os.environ, folder)
    if installed_at := plan.receipt.installed_at:
        yield from _unhooked_sessions(agent, max(installed_at, last_call_at or 0))


def _unhooked_sessions(agent: Profile, since: float) -> Iterator[str]:
    """Yield a sentence if sessions that have never called a hook have spent since then."""
    with Store() as store:
        Indexer(store).index(
            stamped(log for log in Logs(os.environ).find() if log.agent == agent.name)
        )
        recent = sessions.own_since(store, Path("/"), max(since, time.time() - calls.KEPT_SECONDS))
    its = [each for each in recent if each.agent == agent.name]
    if found := [each for each in its if not calls.has_called(agent.name, each.agents_id)]:
        count = f"{len(found):,} sessions" if found[1:] else "A session"
        when = local_time(found[0].latest_at)
        yield (
            f"{count} spent without calling the hooks, as late as {when}. "
            "Restart a session that is older than the hooks, and use no flag that turns hooks off."
        )
