"""Write a project's first tallow.toml."""

import os
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from tallow.backlog.locate import find_backlog
from tallow.config.load import SETTINGS_FILE
from tallow.config.models import Limits
from tallow.onboarding.verify_commands import likely_verify_commands
from tallow.system.errors import RefusedError, TallowError
from tallow.system.files import write_atomically

_TEMPLATE = """\
# Tallow's settings. Every key is optional; `tallow doctor` checks them.

[stories]
{backlog}
# Shell commands that must all pass before a story is committed.
{verify}

[limits]
# Caps count weighted tokens, where a cache read is a tenth of a token. 0 is no limit.
# The story cap is advisory: past it Tallow warns once, and the story continues.
max_tokens_per_story = {limits.max_tokens_per_story:_}
# To end a session that passes its cap, set the mode to "enforce".
# max_tokens_per_session = {limits.max_tokens_per_session:_}
# session_budget_mode = "{limits.session_budget_mode}"

[agent]
# name = "claude"
# sandbox = true
"""


@dataclass(frozen=True)
class InitResult:
    path: Path
    created: bool
    notes: list[str]


def init_project(root: Path) -> InitResult:
    """An existing tallow.toml is never overwritten."""
    path = root / SETTINGS_FILE
    if os.path.lexists(path):
        return InitResult(path, created=False, notes=["`tallow doctor` checks the settings."])
    backlog_line, backlog_note = _backlog(root)
    verify_line, verify_note = _verify(root)
    text = _TEMPLATE.format(backlog=backlog_line, verify=verify_line, limits=Limits())
    try:
        write_atomically(path, text)
    except OSError as error:
        raise TallowError(f"Cannot write {path}: {error.strerror}.") from error
    return InitResult(path, created=True, notes=[backlog_note, verify_note])


def _backlog(root: Path) -> tuple[str, str]:
    try:
        backlog = find_backlog(root, None).relative_to(root).as_posix()
    except RefusedError as error:
        return '# backlog = "tasks.md"', str(error)
    return _setting("backlog", backlog), f"Backlog: {backlog}"


def _verify(root: Path) -> tuple[str, str]:
    if commands := likely_verify_commands(root):
        note = f"Verify: {'; '.join(commands)} (a guess from the project's files: check it)"
        return _setting("verify", commands), note
    note = "No test command found. Set verify under [stories], or stories are committed untested."
    return '# verify = ["pytest -q"]', note


def _setting(name: str, value: str | list[str]) -> str:
    return tomlkit.dumps({name: value}).rstrip()
