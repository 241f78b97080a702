"""The [notify] table. Its values hold tokens, so only digests of them are stored or shown."""

import hashlib
import json
import re
from collections.abc import Sequence
from itertools import groupby

from pydantic import Field, field_serializer

from tallow.config.source import keys_with_lines
from tallow.config.values import Argument, Table, Text
from tallow.system.files import BOM
from tallow.system.redact import MARK

TABLE = "notify"
_DIGEST = re.compile(r"digest:[0-9a-f]{16}")
_ADDRESS = re.compile(r"://[^\s\"']+")


class Notify(Table):
    command: tuple[Argument, ...] = Field(
        default=(),
        repr=False,
        title="Command",
        description="A program and its arguments. It is run for each event, which it gets as JSON "
        "on standard input.",
    )
    urls: tuple[Text, ...] = Field(
        default=(),
        repr=False,
        title="Addresses",
        description='Apprise addresses, such as "ntfy://my-topic". They hold tokens, so keep them '
        "in your own config.toml, or in the variable TALLOW_NOTIFY_URLS, which adds to these.",
    )

    @field_serializer("command", "urls")
    def _hidden(self, values: tuple[str, ...]) -> tuple[str, ...]:
        is_hidden = all(map(_DIGEST.fullmatch, values))
        return values if is_hidden else (digest(values),)


def digest(values: Sequence[str]) -> str:
    return f"digest:{hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]}"


def without_notify(settings_file: bytes) -> bytes:
    """Return the file, valid or not, with a comment that changes with [notify] in its place."""
    text = settings_file.decode(errors="surrogateescape")
    starts: dict[int, bool] = {}
    for key, line in keys_with_lines(text.removeprefix(BOM)):
        starts[line] = starts.get(line, False) or key[:1] == (TABLE,)
    marked, is_inside = [], False
    for number, written in enumerate(text.split("\n"), 1):
        is_inside = starts.get(number, is_inside)
        is_comment = written.lstrip().startswith("#")
        marked.append((is_inside, _ADDRESS.sub(f"://{MARK}", written) if is_comment else written))
    kept = []
    for is_notify, group in groupby(marked, key=lambda each: each[0]):
        lines = [written for _, written in group]
        kept += [f"# [{TABLE}] is left out of this copy ({digest(lines)})."] if is_notify else lines
    return "\n".join(kept).encode(errors="surrogateescape")
