"""Send one notice to one receiver. No cause of a failure quotes what the receiver said."""

import json
import re
import shutil
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tallow.notify.receivers import Receiver
from tallow.system.files import whole_input
from tallow.system.guarded import Guarded

if TYPE_CHECKING:
    from apprise import Apprise

TIMEOUT_SECONDS = 30
Tone = Literal["info", "success", "warning", "failure"]

_CANNOT_RUN = (126, 127)
_HTTP_STATUS = re.compile(r"error=(\d{3})\b")
# Apprise escapes text for HTML and Markdown, but chat services find mentions and links in any text.
_WITHOUT_MENTIONS = {"JSON", "XML", "Form", "ntfy", "E-Mail", "Gotify", "Pushover"}
_ACTS_IN_A_CHAT = re.compile(r"@(?=[\w&])|<(?=[!#@]|\w+:)|\](?=\()")
_LOADING = threading.Lock()


@dataclass(frozen=True)
class Notice:
    title: str
    body: str
    tone: Tone
    document: dict[str, object]
    """What a command gets."""


@dataclass(frozen=True)
class Failure:
    cause: str
    may_pass: bool = False
    """Whether to try again. A notice that got no answer may have arrived, so it is not."""


def send(receiver: Receiver, notice: Notice) -> Failure | None:
    if cause := why_unusable(receiver):
        return Failure(cause)
    try:
        return _run(receiver, notice) if receiver.command else _post(receiver, notice)
    except Exception as error:
        return Failure(f"Sending failed with {type(error).__name__}.", may_pass=True)


def why_unusable(receiver: Receiver) -> str | None:
    if receiver.command:
        return None if _program(receiver) else "Its program was not found, or is not executable."
    if not _apprise(receiver.address):
        return "Apprise does not know this service, or the address lacks a part."
    return None


def _program(receiver: Receiver) -> str | None:
    name = receiver.command[0]
    name = f"{Path.home()}{name[1:]}" if name.startswith("~/") else name
    return shutil.which(str(Path(receiver.folder, name)) if "/" in name else name)


def _run(receiver: Receiver, notice: Notice) -> Failure | None:
    argv, folder = [_program(receiver) or "", *receiver.command[1:]], Path(receiver.folder)
    with (
        whole_input(f"{json.dumps(notice.document)}\n".encode()) as event,
        Guarded(argv, cwd=folder, stdin=event, stdout=subprocess.DEVNULL) as program,
    ):
        code = program.wait(TIMEOUT_SECONDS)
    if code is None:
        return Failure(f"It was ended after {TIMEOUT_SECONDS} seconds.")
    return Failure(f"It exited with {code}.", code not in _CANNOT_RUN) if code else None


def _post(receiver: Receiver, notice: Notice) -> Failure | None:
    apprise, title, body = _apprise(receiver.address), notice.title, notice.body
    for service in apprise:
        service.socket_read_timeout = TIMEOUT_SECONDS
        if str(service.service_name) not in _WITHOUT_MENTIONS:
            title, body = _inert(title), _inert(body)
    started = time.monotonic()
    with apprise.notify(body, title, notice.tone, body_format="text") as result:
        if result:
            return None
        status = _HTTP_STATUS.search(" ".join(entry.message for entry in result.logs()))
    if time.monotonic() - started >= TIMEOUT_SECONDS:
        return Failure(f"It gave no answer in {TIMEOUT_SECONDS} seconds.")
    cause = f"It answered HTTP {status[1]}." if status else "It could not be reached, or refused."
    return Failure(cause, may_pass=True)


def _inert(text: str) -> str:
    return _ACTS_IN_A_CHAT.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)


def _apprise(address: str) -> "Apprise":
    """Return an Apprise with the address, or an empty one. Apprise is slow to load."""
    with _LOADING:
        from apprise import Apprise

        return Apprise(address)
