"""Interrupt a turn in the daemon that runs Codex's interactive sessions."""

import json
from pathlib import Path

from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, unix_connect

_SOCKET = "app-server-control/app-server-control.sock"
_TIMEOUT_SECONDS = 3


def interrupt(home: Path, thread_id: str, turn_id: str) -> bool:
    """Return whether the daemon ended the turn. It knows none of `exec` or `--no-daemon`."""
    # The link's own path may be longer than a socket's address can be.
    address = str((home / _SOCKET).resolve())
    try:
        with unix_connect(
            address, compression=None, open_timeout=_TIMEOUT_SECONDS, close_timeout=0
        ) as daemon:
            _ask(daemon, "initialize", {"clientInfo": {"name": "tallow", "version": "1"}})
            daemon.send(json.dumps({"method": "initialized"}))
            return _ask(daemon, "turn/interrupt", {"threadId": thread_id, "turnId": turn_id})
    except (OSError, ValueError, WebSocketException):
        return False


def _ask(daemon: ClientConnection, method: str, params: dict[str, object]) -> bool:
    """Return whether the request succeeded."""
    daemon.send(json.dumps({"id": method, "method": method, "params": params}))
    while (reply := json.loads(daemon.recv(_TIMEOUT_SECONDS))).get("id") != method:
        pass
    return "error" not in reply
