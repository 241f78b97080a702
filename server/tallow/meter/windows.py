"""Keep the latest reading of each subscription window, in a small file of its own.

A status line uses this many times a minute, so it loads next to nothing and waits for no lock.
"""
# ruff: noqa: PTH103, PTH105, PTH108, PTH110, PTH118, PTH123, PTH208

import json
import os
import time

FIVE_HOURS = 300
WEEK = 10_080
_FOLDER = "windows"
# A provider may name one reset a little differently from reply to reply.
_SAME_RESET_SECONDS = 120
_DAY_SECONDS = 86_400


class Window:
    """How much of one window of a subscription was used, when an agent last said."""

    def __init__(
        self,
        agent: str,
        minutes: int,
        percent: float,
        resets_at: float,
        seen_at: float,
        limit_id: str = "",
        login: str = "",
    ) -> None:
        self.agent = agent
        self.minutes = minutes
        """The window's length, which tells the week from the five hours."""
        self.percent = percent
        self.resets_at = resets_at
        self.seen_at = seen_at
        self.limit_id = limit_id
        """Which of the plan's limits it is, such as one model's. The plan's own has no id."""
        self.login = login
        """Which other account of the agent it belongs to. The user's usual one has no name."""

    def percent_at(self, now: float) -> float | None:
        """Return the use, or None once the window has reset, since nothing is known of the next."""
        return self.percent if now < self.resets_at else None


def save_window(data_dir: str | os.PathLike[str], window: Window, *, is_dated: bool = True) -> None:
    """Keep the reading, unless it is impossible or a newer one is kept. Raises OSError.

    A reading that is not dated may be an old one shown again, as by the status line of an idle
    session. It replaces only one of an earlier window, or a lower one of the same.
    """
    if not _is_possible(window):
        return
    name = f"{window.agent}\0{window.login}\0{window.limit_id}".encode(errors="replace")[:100].hex()
    folder = os.path.join(data_dir, _FOLDER)
    path = os.path.join(folder, f"{name}-{window.minutes}.json")
    if (kept := _read(path)) and not _replaces(window, kept, is_dated=is_dated):
        return
    os.makedirs(folder, mode=0o700, exist_ok=True)
    draft = os.path.join(folder, f"{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "w", encoding="utf-8") as file:
            json.dump(vars(window), file)
        os.replace(draft, path)
    except OSError:
        if os.path.exists(draft):
            os.unlink(draft)
        raise


def saved_windows(data_dir: str | os.PathLike[str]) -> list[Window]:
    """Return every kept reading, by agent and then from the shortest window to the longest."""
    folder = os.path.join(data_dir, _FOLDER)
    try:
        names = [name for name in os.listdir(folder) if name.endswith(".json")]
    except OSError:
        return []
    found = filter(None, (_read(os.path.join(folder, name)) for name in names))
    return sorted(found, key=lambda each: (each.agent, each.login, each.limit_id, each.minutes))


def current_window(data_dir: str | os.PathLike[str], agent: str, minutes: int) -> Window | None:
    """Return the reading of the plan's own window, or None if none is known or it has reset."""
    for each in saved_windows(data_dir):
        if (each.agent, each.minutes, each.limit_id, each.login) == (agent, minutes, "", ""):
            return each if time.time() < each.resets_at else None
    return None


def _replaces(new: Window, kept: Window, *, is_dated: bool) -> bool:
    if is_dated or new.seen_at < kept.seen_at:
        return new.seen_at >= kept.seen_at
    if abs(new.resets_at - kept.resets_at) > _SAME_RESET_SECONDS:
        return new.resets_at > kept.resets_at
    return new.percent > kept.percent


def _is_possible(window: Window) -> bool:
    """Return whether the figures can be true. One that is not could hold a run back for ever."""
    now = time.time()
    try:
        return (
            all(isinstance(each, str) for each in (window.agent, window.limit_id, window.login))
            and isinstance(window.minutes, int)
            and 0 < window.minutes <= 53 * WEEK
            and 0 <= window.percent <= 1_000
            and 0 < window.seen_at <= now + _SAME_RESET_SECONDS
            and 0 < window.resets_at <= now + window.minutes * 60 + _DAY_SECONDS
        )
    except TypeError:
        return False


def _read(path: str) -> Window | None:
    try:
        with open(path, encoding="utf-8") as file:
            fields = json.load(file)
        figures = (fields[name] for name in ("minutes", "percent", "resets_at", "seen_at"))
        minutes, percent, resets_at, seen_at = figures
        names = fields["limit_id"], fields["login"]
        window = Window(fields["agent"], minutes, percent, resets_at, seen_at, *names)
    except (OSError, ValueError, TypeError, KeyError):
        return None
    return window if _is_possible(window) else None
