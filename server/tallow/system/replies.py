"""Finding JSON in a model's prose."""

import json
import re
from typing import Any

_SEARCHED_CHARS = 200_000


def last_json_object(reply: str, member: str) -> dict[str, Any] | None:
    """The last outermost object in `reply` that has `member`, fenced or not."""
    text, decoder = reply[-_SEARCHED_CHARS:], json.JSONDecoder(strict=False)
    found, end = None, 0
    for opening in re.finditer(r'\{\s*"', text):
        if opening.start() < end:
            continue
        try:
            value, end = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            continue
        if member in value:
            found = value
    return found
