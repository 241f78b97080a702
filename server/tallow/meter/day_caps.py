"""Find the day's caps on the user's own sessions. A project's never replace the user's."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tallow.config.load import SETTINGS_FILE, USER_SETTINGS_FILE, load_tables
from tallow.config.models import Settings
from tallow.meter.caps import OWN_DAY_CAPS, WHOLE_DAY_CAPS, Cap
from tallow.system.errors import InputError, Problem
from tallow.system.places import config_dir
from tallow.system.repositories import main_root

# A mistake in any other table leaves the budget in force.
_TABLES = ("usage", "limits", "prices")


@dataclass(frozen=True)
class DayCap:
    """A cap as one file sets it."""

    cap: Cap
    settings: Settings
    """What weighs and prices the spend. Its `limits` hold the cap's amount."""
    path: Path
    folder: str = ""
    """The project whose sessions it counts. Empty is everywhere."""
    stops: bool = False

    @property
    def amount(self) -> float:
        return self.cap.amount(self.settings.limits)

    @property
    def is_users(self) -> bool:
        return self.path == users_file()


@dataclass
class DayCaps:
    settings: Settings = field(default_factory=Settings)
    """The project's over the user's, as far as they can be read."""
    caps: list[DayCap] = field(default_factory=list)
    """Those that are set."""
    problems: list[Problem] = field(default_factory=list)
    """The mistakes for which a file's caps are left out."""

    @property
    def own(self) -> list[DayCap]:
        """The caps under [usage], which count only the user's own sessions."""
        return [each for each in self.caps if each.cap in OWN_DAY_CAPS]


def users_file() -> Path:
    return config_dir() / USER_SETTINGS_FILE


def settings_files(folder: Path) -> list[Path]:
    """Return every file that could set a budget for work in the folder."""
    folders = dict.fromkeys([folder, *folder.parents, *_work_trees_around(folder)])
    return [users_file(), *(each / SETTINGS_FILE for each in folders)]


def budgeted_root(folder: Path) -> Path | None:
    """Return the nearest work tree with settings, so that a submodule is no way around them."""
    roots = _work_trees_around(folder)
    return next((root for root in roots if os.path.lexists(root / SETTINGS_FILE)), None)


def find_day_caps(root: Path | None) -> DayCaps:
    """Return the caps that apply in a work tree, or with None outside any repository."""
    found = _caps_in(root)
    if root and (main := main_root(root)) != root.resolve():
        # A linked work tree has only what was committed when it was made.
        of_main = _caps_in(main)
        settings = {each.cap.setting for each in found.caps if each.folder}
        found.caps += [it for it in of_main.caps if it.folder and it.cap.setting not in settings]
        found.problems += [each for each in of_main.problems if each not in found.problems]
    return found


def _work_trees_around(folder: Path) -> Iterator[Path]:
    """Yield each work tree that holds the folder, from the nearest, and after it its main one."""
    for each in (folder, *folder.parents):
        if os.path.lexists(each / ".git"):
            yield from (each, main_root(each))


def _caps_in(root: Path | None) -> DayCaps:
    found, read = DayCaps(), dict[Path, Settings]()
    for path in (users_file(), *([root / SETTINGS_FILE] if root else [])):
        try:
            alone = load_tables([path], _TABLES)
            found.settings = load_tables([*read, path], _TABLES) if read else alone
            read[path] = alone
        except InputError as error:
            found.problems += error.problems
    for path, alone in read.items():
        folder = str(main_root(root)) if root and path != users_file() else ""
        settings = found.settings if folder else alone
        stops = "stop" in (settings.usage.mode, found.settings.usage.mode)
        for cap in OWN_DAY_CAPS:
            if amount := getattr(alone.usage, cap.setting):
                limits = settings.limits.model_copy(update={cap.setting: amount})
                with_amount = settings.model_copy(update={"limits": limits})
                found.caps.append(DayCap(cap, with_amount, path, folder, stops))
    for cap in WHOLE_DAY_CAPS:
        if cap.amount(found.settings.limits):
            path = [each for each in read if cap.setting in read[each].limits.model_fields_set][-1]
            found.caps.append(DayCap(cap, found.settings, path))
    return found
