"""Find the events that wait to be sent, and start a sender for them. This loads quickly."""

import json
import logging
import os
import subprocess
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tallow.store import journal, latches, subscriptions
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind
from tallow.system import locks
from tallow.system.deadline import Deadline
from tallow.system.environment import ADDRESSES_VARIABLE
from tallow.system.places import config_dir
from tallow.system.posix import start_detached
from tallow.system.text import safe_name

ENDINGS = (
    EventKind.RUN_FINISHED,
    EventKind.RUN_PAUSED,
    EventKind.RUN_FAILED,
    EventKind.RUN_STOPPED,
    EventKind.RUN_INTERRUPTED,
)
# These are sent, and so is whatever an editor would show as a notification.
_KINDS = (
    *ENDINGS,
    EventKind.STORY_DEFERRED,
    EventKind.STORY_ESCALATED,
    EventKind.STORY_AWAITING_OPERATOR,
    EventKind.LIMIT_WAIT,
    EventKind.PULL_REQUEST_FAILED,
)
_STALE_SECONDS = 86_400
_JUST_NOW_SECONDS = 60
_WAIT_SECONDS = 3
_HANDED_OVER = "handed-to-a-sender"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Order:
    """What a sender is to do. It holds addresses, so it goes through a pipe and is never kept."""

    project_id: str
    root: str
    run_id: str | None = None
    """The run to follow to its end, with `receivers`. Without one the sender finds its own."""
    receivers: list[dict[str, Any]] = field(default_factory=list, repr=False)
    variable: str = field(default="", repr=False)
    after_id: int = 0


def deliver_pending(store: Store, project_id: str, root: Path) -> None:
    """Have the project's new events of no run sent. Call it after their transaction has ended.

    It does not wait, and starts nothing unless there is such an event. A
    receiver in tallow.toml is used only if a person has started a run with it, or tested it.
    """
    recent = journal.of_no_run(store, project_id, since=time.time() - _JUST_NOW_SECONDS)
    handed_id = latches.tripped_cap(store, _HANDED_OVER, project_id) or 0
    if not (new := [event.id for event in recent if event.id > handed_id]):
        return
    with store.write():
        latches.rearm(store, _HANDED_OVER, project_id)
        latches.trip(store, _HANDED_OVER, project_id, project_id, new[-1])
    variable = os.environ.get(ADDRESSES_VARIABLE, "")
    if variable or any(map(_mentions_notify, (config_dir() / "config.toml", root / "tallow.toml"))):
        order = Order(project_id, str(root), None, [], variable, new[0] - 1)
        start_sender(store, order)


def start_sender(store: Store, order: Order) -> None:
    """Start a sender. If none can start, the events wait for the next."""
    try:
        _folder(store).mkdir(mode=0o700, exist_ok=True)
        log, given = _folder(store) / "sender.log", json.dumps(asdict(order)).encode()
        start_detached("tallow.runs.sender", [str(store.directory)], log=log, locks=(), given=given)
    except (OSError, subprocess.CalledProcessError) as error:
        logger.warning("Notices cannot be sent: %s", error)


def next_event(store: Store, project_id: str, receiver: str) -> Event | None:
    since = time.time() - _STALE_SECONDS
    return subscriptions.next_unheard(store, project_id, receiver, _KINDS, since)


def receiver_lock(store: Store, project_id: str, receiver: str) -> Path:
    """Return the lock that is held while an event goes to the receiver, which keeps their order."""
    return _folder(store) / f"{safe_name(project_id)}-{receiver.rpartition(':')[2]}.lock"


def wait_for_quick_receivers(store: Store, project_id: str, scope: str) -> None:
    """Give the receivers a moment, since a CI job's processes end with its last command."""
    deadline = Deadline(_WAIT_SECONDS)
    for receiver in subscriptions.receivers(store, project_id, scope):
        lock = receiver_lock(store, project_id, receiver)
        while next_event(store, project_id, receiver) or locks.is_held(lock):
            if deadline.passed():
                return
            time.sleep(0.02)


def _folder(store: Store) -> Path:
    return store.directory / "notify"


def _mentions_notify(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and b"notify" in path.read_bytes()
    return False
