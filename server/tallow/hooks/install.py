"""Install Tallow's hooks in the user's agents, and remove them."""

import os
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from tallow.agents import Profile, cli_profiles
from tallow.agents.hooking import CommandHooks, Hooks, PluginHooks, hooks_of
from tallow.hooks import settings
from tallow.hooks.commands import STATUS_LINE, call_command, is_ours
from tallow.hooks.receipts import receipts_file
from tallow.system.errors import RefusedError
from tallow.system.files import read_text, write_atomically
from tallow.system.json_file import MAX_BYTES, JsonFile
from tallow.system.places import data_dir
from tallow.system.text import listing


class Receipt(msgspec.Struct):
    """What a removal needs to leave a file as it was. Without it, only ours is still removed."""

    installed_at: float = 0
    is_removed: bool = False
    made: list[str] = []
    """The file and the folders that were not there before, the innermost first."""
    blank: str | None = None
    """The text of a file that held no settings."""
    originals: settings.Originals = {}


@dataclass(frozen=True)
class Change:
    agent: Profile
    path: Path
    before: str | None
    """The file's text. None means that there is no file."""
    after: str | None
    receipt: Receipt

    @property
    def is_needed(self) -> bool:
        return self.before != self.after


def hookable_agents(names: Sequence[str] = ()) -> list[Profile]:
    """Return the agents with these names, or all that have hooks."""
    known = {each.name: each for each in cli_profiles() if each.has_hooks}
    for name in names:
        if name.lower() not in known:
            raise RefusedError(f"Tallow has hooks for {', '.join(known)}; not for {name!r}.")
    return [known[name] for name in dict.fromkeys(map(str.lower, names or known))]


def agents_in_use() -> list[Profile]:
    found = [each for each in hookable_agents() if is_in_use(each)]
    if not found:
        titles = listing([each.title for each in hookable_agents()])
        raise RefusedError(f"None of these was found: {titles}. Name one with --agent.")
    return found


def is_in_use(agent: Profile) -> bool:
    """Return whether it is on PATH or, as when only an editor starts it, has settings."""
    return bool(shutil.which(agent.name)) or hooks_of(agent.name).folder(os.environ).is_dir()


def takes_a_status_line(agent: Profile) -> bool:
    hooks = hooks_of(agent.name)
    return isinstance(hooks, CommandHooks) and bool(hooks.status_line_key)


def install(agents: Sequence[Profile], *, status_line: bool) -> list[Change]:
    """Install the hooks in every one of the agents or, if a file is refused, in none."""
    if status_line and not any(map(takes_a_status_line, agents)):
        raise RefusedError("--statusline is for Claude Code, which is not among these agents.")
    changes = [plan_installation(each, status_line=status_line) for each in agents]
    for change in _writable(changes):
        change.receipt.installed_at = time.time()
        _keep(change, change.receipt)
        write_atomically(change.path, change.after or "")
    return changes


def remove(agents: Sequence[Profile]) -> list[Change]:
    changes = [*map(plan_removal, agents)]
    for change in _writable(changes):
        if change.after is not None:
            write_atomically(change.path, change.after)
        else:
            change.path.resolve().unlink()
            for folder in change.receipt.made[1:]:
                with suppress(OSError):
                    Path(folder).rmdir()
        with suppress(OSError):
            _keep(change, Receipt(is_removed=True))
    return changes


def were_removed(agent: Profile) -> bool:
    """Return whether the hooks were removed. A session that was open then may still call them."""
    path = hooks_of(agent.name).file(os.environ).absolute()
    return _receipts(agent).get(str(path), Receipt()).is_removed and not has_ours(
        read_settings(path)
    )


def plan_installation(agent: Profile, *, status_line: bool = False) -> Change:
    hooks, path, before = _read(agent)
    receipt = _receipts(agent).get(str(path)) if has_ours(before) else None
    if receipt is None:
        receipt = Receipt(made=[str(each) for each in (path, *path.parents) if not each.exists()])
    if isinstance(hooks, PluginHooks):
        if before and not has_ours(before):
            raise RefusedError(f"{path} is not Tallow's. Give it another name, and try again.")
        return Change(agent, path, before, hooks.source(call_command(agent.name)), receipt)
    assert isinstance(hooks, CommandHooks)
    file = JsonFile(path, allows_comments=hooks.allows_comments)
    if file.is_blank:
        receipt.blank = before or ""
    settings.add_hooks(file, agent.name, hooks, receipt.originals)
    if (key := hooks.status_line_key) and (status_line or settings.has_status_line(file, key)):
        settings.add_status_line(file, key, receipt.originals)
    return Change(agent, path, before, file.text, receipt)


def read_settings(path: Path) -> str | None:
    return read_text(path, max_bytes=MAX_BYTES) if path.exists() else None


def has_ours(text: str | None) -> bool:
    """Return whether a file's text names a command of ours, even if it cannot be parsed."""
    return is_ours(text) or STATUS_LINE in (text or "")


def plan_removal(agent: Profile) -> Change:
    hooks, path, before = _read(agent)
    receipt = _receipts(agent).get(str(path), Receipt())
    if not has_ours(before):
        return Change(agent, path, before, before, receipt)
    if not isinstance(hooks, CommandHooks):
        return Change(agent, path, before, None, receipt)
    file = JsonFile(path, allows_comments=hooks.allows_comments)
    if hooks.status_line_key:
        settings.remove_status_line(file, hooks.status_line_key, receipt.originals)
    settings.remove_hooks(file, receipt.originals)
    after: str | None = file.text
    if receipt.blank is not None and file.text.removeprefix(receipt.blank).strip() == "{}":
        after = None if receipt.made else receipt.blank
    return Change(agent, path, before, after, receipt)


def _read(agent: Profile) -> tuple[Hooks, Path, str | None]:
    hooks = hooks_of(agent.name)
    path = hooks.file(os.environ).absolute()
    return hooks, path, read_settings(path)


def _writable(changes: list[Change]) -> list[Change]:
    """Return the changes that are needed, having checked that each can be made."""
    needed = [change for change in changes if change.is_needed]
    for change in needed:
        target = change.path.resolve()
        folder = next(each for each in target.parents if each.exists())
        is_locked = target.exists() and not target.stat().st_mode & 0o222
        if is_locked or not os.access(folder, os.W_OK):
            raise RefusedError(f"{target} is read-only, so nothing was changed.")
    return needed


def _keep(change: Change, receipt: Receipt) -> None:
    data_dir().mkdir(0o700, parents=True, exist_ok=True)
    receipts = _receipts(change.agent) | {str(change.path): receipt}
    write_atomically(receipts_file(change.agent.name), msgspec.json.encode(receipts))


def _receipts(agent: Profile) -> dict[str, Receipt]:
    """Return the receipts by the file's path, since a user may have several folders of settings."""
    try:
        return msgspec.json.decode(receipts_file(agent.name).read_bytes(), type=dict[str, Receipt])
    except (OSError, msgspec.DecodeError):
        return {}
