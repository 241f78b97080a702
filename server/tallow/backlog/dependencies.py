"""Resolve the ways in which people name a story, such as "1.2" or "T010-T012", to whole keys."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from tallow.backlog.keys import leading_numbers
from tallow.backlog.model import Status, Story
from tallow.system.errors import Problem
from tallow.system.text import listing, one_line

_RANGE = re.compile(r"([a-z]+\d+)-([a-z]+\d+)")
_LIKE_A_KEY = re.compile(r"(?:story\s+)?[\w.-]+", re.IGNORECASE)
_NOTHING = ("", "-", "~", "none", "null", "n/a")
# Each takes a search of its own. The stories of further circles wait for ever all the same.
_MOST_CIRCLES_NAMED = 20


def link(path: Path, stories: Sequence[Story]) -> tuple[list[Story], list[Problem]]:
    """Return the stories with whole keys as dependencies. One in an unclear order cannot start."""
    if not any(story.depends_on for story in stories):
        return list(stories), []
    names = Names(stories)
    linked, problems = [], []
    for story in stories:
        found = {n: names.keys(n) for n in story.depends_on if n.lower() not in _NOTHING}
        unknown = [n for n, keys in found.items() if not keys and story.status is not Status.DONE]
        mistakes = [_unknown(path, story, name) for name in unknown]
        keys = [k for named in found.values() for k in named if k != story.key or len(named) == 1]
        startable = story.startable and all(m.severity == "warning" for m in mistakes)
        linked.append(replace(story, depends_on=tuple(dict.fromkeys(keys)), startable=startable))
        problems += mistakes
    circles = {key: circle for circle in _circles(linked) for key in circle}
    for index, story in enumerate(linked):
        if circle := circles.get(story.key):
            message = f"{story.key} waits for itself, in a circle of {listing(circle)}. Break it."
            problems.append(Problem(story.path or path, story.line, message))
            linked[index] = replace(story, startable=False)
    return linked, problems


class Names:
    """An index of stories by key, by the numbers that a key begins with, by epic and by range."""

    def __init__(self, stories: Sequence[Story]) -> None:
        self._keys = [story.key for story in stories]
        self._exact = set(self._keys)
        self._places = {key.lower(): index for index, key in enumerate(self._keys)}
        self._groups: dict[str, list[str]] = defaultdict(list)
        for story in stories:
            for name in _short_names(story):
                self._groups[name].append(story.key)

    def keys(self, name: str) -> list[str]:
        if name in self._exact:
            return [name]
        name = name.strip().lower()
        for spelling in (name, bare := re.sub(r"^story[\s-]+", "", name)):
            if spelling in self._places:
                return [self._keys[self._places[spelling]]]
        if (ends := _RANGE.fullmatch(bare)) and set(ends.groups()) <= self._places.keys():
            return self._keys[self._places[ends[1]] : self._places[ends[2]] + 1]
        numbers = leading_numbers(bare)
        only_numbers = len(numbers) == len(re.split(r"[.-]", bare))
        return self._groups.get("-".join(numbers if only_numbers else bare.split()), [])


def _short_names(story: Story) -> set[str]:
    numbers = leading_numbers(story.key)
    names = {"-".join(numbers[:length]) for length in range(2, len(numbers) + 1)}
    names |= {re.sub(r"[a-z]$", "", name) for name in names}
    return names | {f"epic-{story.epic.lower()}"} if story.epic else names


def _unknown(path: Path, story: Story, name: str) -> Problem:
    start = f"{story.key} depends on {one_line(name, 80)!r}, which is no story here"
    if _LIKE_A_KEY.fullmatch(name):
        return Problem(path, story.line, f"{start}. Correct it, or {story.key} cannot start.")
    return Problem(path, story.line, f"{start}, so it does not wait for that.", "warning")


def _circles(stories: Sequence[Story]) -> Iterator[list[str]]:
    graph = {story.key: story.depends_on for story in stories if story.status is not Status.DONE}
    for _ in range(_MOST_CIRCLES_NAMED):
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            circle = error.args[1][1:]
            yield circle
            graph.update(dict.fromkeys(circle, ()))
        else:
            return
