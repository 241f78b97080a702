"""Check the receivers of [notify], and send them a test if asked."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tallow.config.load import SETTINGS_FILE, USER_SETTINGS_FILE
from tallow.notify.receivers import Receiver, find_receivers, table_in
from tallow.notify.sending import Notice, send, why_unusable
from tallow.notify.subscribing import subscribe_to_project
from tallow.onboarding.check import Check
from tallow.runs.project import find_project
from tallow.store.database import Store
from tallow.system.environment import ADDRESSES_VARIABLE
from tallow.system.errors import TallowError
from tallow.system.git import Git
from tallow.system.places import config_dir

_NAME = "notify"
_TEST = "This is a test. Tallow can reach you here."


def notify_checks(root: Path, *, send_a_test: bool) -> Iterator[Check]:
    receivers = find_receivers(root, os.environ.get(ADDRESSES_VARIABLE, ""))
    elsewhere = f"{config_dir() / USER_SETTINGS_FILE}, or the variable {ADDRESSES_VARIABLE}"
    if send_a_test and not receivers:
        yield Check(_NAME, "error", f"There is nobody to tell. Put an address in {elsewhere}.")
    elif send_a_test:
        with ThreadPoolExecutor(len(receivers)) as pool:
            yield from pool.map(lambda receiver: _test(receiver, root), receivers)
        with suppress(TallowError), Store() as store:
            subscribe_to_project(store, find_project(root).ensure_id(store), root)
    else:
        yield from map(_look_at, receivers)
    if table_in(root / SETTINGS_FILE).urls and _is_tracked(root):
        advice = (
            f"git tracks {SETTINGS_FILE}, so whoever can read the repository can use its "
            f"notify.urls. Move them to {elsewhere}."
        )
        yield Check(_NAME, "warning", advice)


def _look_at(receiver: Receiver) -> Check:
    if cause := why_unusable(receiver):
        return Check(_NAME, "error", f"{receiver.name}: {cause}")
    return Check(_NAME, "ok", f"{receiver.name} (not tried; --notify sends a test)")


def _test(receiver: Receiver, root: Path) -> Check:
    event = {"ts": time.time(), "kind": "test", "message": _TEST, "id": None, "run": None}
    document: dict[str, object] = {**event, "project": root.name, "root": str(root)}
    if failure := send(receiver, Notice(f"Tallow, {root.name}: test", _TEST, "info", document)):
        return Check(_NAME, "error", f"{receiver.name}: {failure.cause}")
    return Check(_NAME, "ok", f"{receiver.name} took a test notice.")


def _is_tracked(root: Path) -> bool:
    with suppress(TallowError):
        return Git(root).is_tracked(SETTINGS_FILE)
    return False
