"""Measure a change between two git trees, and flag it. However large it is, the work is bounded."""

import os
from collections.abc import Collection, Sequence
from typing import NamedTuple

from tallow.checkouts import frameworks
from tallow.stories.flags import checks, dependencies
from tallow.stories.flags.model import Change, Flag, FlagKind, Versions, quoted
from tallow.stories.flags.weakened import weakened_tests
from tallow.system.git import Git
from tallow.system.text import listing, one_line, valid_unicode

MAX_FILE_BYTES = 1_000_000
MAX_BYTES = 10_000_000
MOST_OF_A_KIND = 10
_NO_CHECK = "No check ran, since `verify` is empty under [stories]."
_FILE_MODE = "100"


class _Entry(NamedTuple):
    path: str
    blobs: tuple[str, str]
    """The ids of its content before and after. One is empty where there is no ordinary file."""


def inspect_change(
    git: Git, before: str, after: str, verify: Sequence[str], left_out: Collection[str] = ()
) -> Change:
    """Return the size and flags of `before..after`. `verify` is the commands that checked it."""
    entries = [each for each in _entries(git, before, after) if each.path not in left_out]
    files, unread = _read(git, [each for each in entries if _is_worth_reading(each.path)])
    flags = [*weakened_tests(files), *dependencies.new_dependencies(files)]
    flags += checks.changed_files({each.path: bool(each.blobs[0]) for each in entries}, verify)
    flags += checks.changed_settings(files)
    if not verify:
        flags.append(Flag(FlagKind.NO_CHECK, None, _NO_CHECK))
    if unread:
        message = f"Too large to look through for flags: {listing([*map(quoted, unread)], 3)}."
        flags.append(Flag(FlagKind.NOT_INSPECTED, None, message))
    return Change(*_size(git, before, after, left_out), _in_order(flags))


def _is_worth_reading(path: str) -> bool:
    is_a_setting = checks.holds_settings(path) or dependencies.is_manifest(path)
    return is_a_setting or frameworks.framework_of(path) is not None


def _entries(git: Git, before: str, after: str) -> list[_Entry]:
    parts = git.run("diff-tree", "-r", "--raw", "--no-renames", "-z", before, after).split("\0")
    entries = []
    for record, path in zip(parts[:-1:2], parts[1::2], strict=True):
        old_mode, new_mode, old, new, _ = record.lstrip(":").split()
        blobs = old * old_mode.startswith(_FILE_MODE), new * new_mode.startswith(_FILE_MODE)
        entries.append(_Entry(path, blobs))
    return entries


def _read(git: Git, entries: list[_Entry]) -> tuple[list[Versions], list[str]]:
    """Return the files that fit the limits, and the paths of those that do not."""
    if not (ids := [blob for entry in entries for blob in entry.blobs if blob]):
        return [], []
    listed = git.run("cat-file", "--batch-check=%(objectsize)", stdin="\n".join([*ids, ""]))
    sizes = {
        blob: int(size) if size.isdigit() else MAX_BYTES
        for blob, size in zip(ids, listed.splitlines(), strict=True)
    }
    chosen, unread, room = [], [], MAX_BYTES
    for entry in entries:
        needed = [sizes.get(blob, 0) for blob in entry.blobs]
        if max(needed) > MAX_FILE_BYTES or sum(needed) > room:
            unread.append(entry.path)
        else:
            chosen.append(entry)
            room -= sum(needed)
    texts = _texts(git, {blob: sizes[blob] for each in chosen for blob in each.blobs if blob})
    return [Versions(path, texts[old], texts[new]) for path, (old, new) in chosen], unread


def _texts(git: Git, sizes: dict[str, int]) -> dict[str, str]:
    stdin = "".join(f"{blob}\n" for blob in sizes)
    content, texts, start = os.fsencode(git.run("cat-file", "--batch", stdin=stdin)), {"": ""}, 0
    for blob, size in sizes.items():
        start = content.index(b"\n", start) + 1
        text = content[start : start + size].decode("utf-8-sig", errors="replace")
        texts[blob] = text.replace("\r\n", "\n")
        start += size + 1
    return texts


def _size(git: Git, before: str, after: str, left_out: Collection[str]) -> tuple[int, int, int]:
    """Return the files changed, and the lines added and removed. A huge file counts as binary."""
    args = ("diff-tree", "-r", "--numstat", "-M", "-l200", "-z", before, after)
    parts = iter(git.run("-c", f"core.bigFileThreshold={MAX_FILE_BYTES}", *args).split("\0")[:-1])
    files = added_lines = removed_lines = 0
    for record in parts:
        added, removed, path = record.split("\t", 2)
        if not path:  # A rename gives its two paths as records of their own.
            _, path = next(parts), next(parts)
        if path not in left_out:
            files += 1
            added_lines += int(added) if added.isdigit() else 0
            removed_lines += int(removed) if removed.isdigit() else 0
    return files, added_lines, removed_lines


def _in_order(flags: list[Flag]) -> tuple[Flag, ...]:
    kept = []
    for kind in FlagKind:
        same = [flag for flag in flags if flag.kind == kind]
        for flag in same[:MOST_OF_A_KIND]:
            path = flag.path and valid_unicode(flag.path)
            kept.append(Flag(kind, path, one_line(flag.message, 600)))
        if more := len(same[MOST_OF_A_KIND:]):
            kept.append(Flag(kind, None, f"More files have the flag {kind}: {more:,}."))
    return tuple(kept)
