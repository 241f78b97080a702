"""A quick look at what a log has gained, for a hook, which cannot wait for the real readers.

It only estimates. Nothing that it finds is stored, and no warning or stop rests on it.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import Any

Counters = tuple[int, int, int, int]
"""Input, output, cache reads and cache writes."""
Reply = tuple[str, str, Counters]
"""A reply's id, its model ("" for the one that the session was using), and its counters."""

_MOST_BYTES = 2 << 20
# A reply may be logged more than once, so the last ones that were counted are read again.
_OVERLAP_BYTES = 1 << 16


class UnclearError(Exception):
    """Only the real reader can say what the log has gained."""


def glance(agent: str, path: str, position: int) -> list[Reply]:
    """Return what was spent after the position of a log's bookmark. Raises UnclearError."""
    try:
        found: list[Reply] = import_module(f"{__package__}.{agent}.glance").glance(path, position)
    except (ImportError, OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise UnclearError from error
    return found


def glance_at_lines(
    path: str, position: int, marks: tuple[bytes, ...], replies: Callable[[Any], Iterable[Reply]]
) -> list[Reply]:
    """Glance at a file of JSON lines. `replies` is given the records that have one of the marks."""
    start = max(0, position - _OVERLAP_BYTES)
    with open(path, "rb") as file:  # noqa: PTH123
        file.seek(start)
        counted, new = file.read(position - start), file.read(_MOST_BYTES)
    if len(new) == _MOST_BYTES or not path.endswith((".jsonl", ".jsonl.record")):
        raise UnclearError

    def highest(lines: list[bytes]) -> dict[str, Reply]:
        found = sorted(replies(_records(lines, marks)), key=lambda reply: reply[2])
        return {reply[0]: reply for reply in found}

    if not (later := highest(new.split(b"\n"))):
        return []
    earlier = highest(counted.split(b"\n")[bool(start) :])
    return [_beyond(reply, earlier.get(reply[0])) for reply in later.values()]


def counters(usage: Any, *names: str) -> Counters:
    first, second, third, fourth = (max(0, int(usage.get(name) or 0)) for name in names)
    return first, second, third, fourth


def _records(lines: list[bytes], marks: tuple[bytes, ...]) -> Iterator[Any]:
    return (json.loads(line) for line in lines if any(mark in line for mark in marks))


def _beyond(reply: Reply, counted: Reply | None) -> Reply:
    if counted is None:
        return reply
    first, second, third, fourth = (
        max(0, a - b) for a, b in zip(reply[2], counted[2], strict=True)
    )
    return reply[0], reply[1], (first, second, third, fourth)
