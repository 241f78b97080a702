"""Raise a day's budget for the user's own sessions, for today or for good."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tallow.budget.units import Quantity
from tallow.config.edit import write_setting, write_users_setting
from tallow.config.load import SETTINGS_FILE
from tallow.meter.budget_status import Spender, cap_in_force, subject
from tallow.meter.caps import OWN_DAY_CAPS, Cap
from tallow.meter.day import raise_mark
from tallow.meter.day_caps import DayCap, budgeted_root, find_day_caps, users_file
from tallow.runs.amounts import read_amount
from tallow.runs.project import find_project
from tallow.store import latches
from tallow.store.database import Store
from tallow.system.errors import InputError, RefusedError
from tallow.system.files import write_atomically


class Raised(NamedTuple):
    amount: Quantity
    path: Path
    """The file whose cap it is."""


def find_own_cap(name: str | None) -> Cap | None:
    return next((cap for cap in OWN_DAY_CAPS if cap.dotted_name == name), None)


def raise_day_budget(
    folder: Path, cap: Cap, given: object, *, is_users: bool, for_today: bool
) -> Raised:
    """Set the project's cap, or the user's if asked to, or if only the user has one.

    Writing a file needs no store, so a store that is broken keeps nobody from doing it.
    """
    amount, root = read_amount(cap, given), None if is_users else budgeted_root(folder)
    found = find_day_caps(root)
    source = next((each for each in reversed(found.caps) if each.cap is cap), None)
    # A project's cap still stops its sessions when another file has a mistake.
    if found.problems and not (source and source.folder):
        raise InputError(found.problems)
    if for_today:
        if source is None:
            where = f" in {users_file()}" * is_users
            raise RefusedError(f"{cap.dotted_name} is not set{where}. Set it without --today.")
        with Store() as store:
            _replace_for_today(store, source, amount.value)
        return Raised(amount, source.path)
    if not (source or root or is_users):
        with suppress(RefusedError):
            root = find_project(folder).root
    if root is None or (source and source.is_users):
        write_users_setting(cap.dotted_name, amount.value)
        path = users_file()
    else:
        root = source.path.parent if source else root
        write_setting(root, cap.dotted_name, amount.value)
        path = root / SETTINGS_FILE
    # A raise for today replaces one value of the setting, so it ends unless that is unchanged.
    if source and source.amount == amount.value:
        with Store() as store:
            if cap_in_force(store, cap, _spender(source), source.settings.limits) != source.amount:
                _replace_for_today(store, source, source.amount)
    return Raised(amount, path)


def _replace_for_today(store: Store, source: DayCap, value: float) -> None:
    if store.is_stuck():
        raise RefusedError(store.stuck_message)
    name = subject(store, source.cap, _spender(source))
    latches.raise_cap(store, name, source.cap.setting, instead_of=source.amount, cap=value)
    write_atomically(raise_mark(store.directory), os.urandom(8).hex())


def _spender(source: DayCap) -> Spender:
    return Spender(folder=source.folder)
