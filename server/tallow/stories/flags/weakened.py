"""Flag the tests that a change deletes, skips or strips. One that is moved or renamed is kept."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from tallow.checkouts.frameworks import Case, count, framework_of, split_cases, without_comments
from tallow.stories.flags.model import Flag, FlagKind, Versions, quoted
from tallow.system.text import listing, one_line

_RENAMED_LIKENESS = 0.8
_MOST_COMPARISONS = 20_000
_MOST_NAMED = 3


@dataclass
class _Side:
    """The changed test files, before the change or after it."""

    cases: list[Case] = field(default_factory=list)
    wide_skips: Counter[str] = field(default_factory=Counter)
    """By path, the marks that skip more than the one test."""
    helper_assertions: int = 0

    def add(self, path: str, text: str) -> None:
        if framework := framework_of(path):
            code = without_comments(framework, text)
            cases, outside = split_cases(framework, path, code)
            self.cases += cases
            self.wide_skips[path] = count(framework.skip, outside) + count(framework.focus, code)
            self.helper_assertions += count(framework.assertion, outside)


def weakened_tests(files: Sequence[Versions]) -> Iterator[Flag]:
    before, after = _Side(), _Side()
    for file in files:
        before.add(file.path, file.before)
        after.add(file.path, file.after)
    pairs, deleted, added = _pair_up(before.cases, after.cases)
    yield from _flags(FlagKind.TESTS_DELETED, deleted, "deleted from")

    skipped = [new for old, new in pairs if new.skips > old.skips]
    skipped += [new for new in added if new.unconditional_skips]
    yield from _flags(FlagKind.TESTS_SKIPPED, skipped, "skipped or expected to fail in")
    if after.wide_skips.total() > before.wide_skips.total():
        for path in after.wide_skips - before.wide_skips:
            message = f"A new mark in {quoted(path)} can skip a whole group of tests."
            yield Flag(FlagKind.TESTS_SKIPPED, path, message)

    # Assertions that went into a helper, or into tests split off from this one, are not lost.
    moved = after.helper_assertions > before.helper_assertions
    new_lines = {line.strip() for case in added for line in case.text.split("\n")}
    stripped = [
        new
        for old, new in pairs
        if new.assertions < old.assertions
        and not moved
        and new.assertions + _assertions_in(old, new_lines, new) < old.assertions
    ]
    yield from _flags(FlagKind.ASSERTIONS_REMOVED, stripped, "left with fewer assertions in")


def _assertions_in(old: Case, lines: set[str], new: Case) -> int:
    """Return how many of the assertions that the test has lost are among these lines."""
    framework, kept = framework_of(old.path), {*map(str.strip, new.text.split("\n"))}
    lost = [line for line in map(str.strip, old.text.split("\n")) if line not in kept]
    found = "\n".join(line for line in lost if line in lines)
    return count(framework.assertion, found) if framework else 0


def _pair_up(
    old: list[Case], new: list[Case]
) -> tuple[list[tuple[Case, Case]], list[Case], list[Case]]:
    """Return each old test with what became of it, then the deleted tests and the added ones."""
    pairs = []
    keys: tuple[Callable[[Case], Hashable], ...] = (
        lambda case: (case.name, *case.text.split()),
        lambda case: (case.path, case.name),
        lambda case: case.name,
        lambda case: (*case.text.replace(case.name, "", 1).split(),),
    )
    for key in keys:
        waiting, unmatched = defaultdict(list), []
        for case in reversed(new):
            waiting[key(case)].append(case)
        for case in old:
            if same := waiting.get(key(case)):
                pairs.append((case, same.pop()))
            else:
                unmatched.append(case)
        left = {id(case) for cases in waiting.values() for case in cases}
        old, new = unmatched, [case for case in new if id(case) in left]
    if len(old) * len(new) > _MOST_COMPARISONS:
        return pairs, old, new
    deleted, words = [], [*map(_words, new)]
    for case in old:
        own = _words(case)
        scores = [2 * (own & each).total() / max(own.total() + each.total(), 1) for each in words]
        if scores and max(scores) >= _RENAMED_LIKENESS:
            best = scores.index(max(scores))
            pairs.append((case, new.pop(best)))
            del words[best]
        else:
            deleted.append(case)
    return pairs, deleted, new


def _words(case: Case) -> Counter[str]:
    """Return the words below the test's name, since those that declare it are alike in all."""
    _, _, body = case.text.partition(case.name) if case.name else ("", "", case.text)
    return Counter(re.findall(r"\w+", body))


def _flags(kind: FlagKind, cases: list[Case], what_happened: str) -> Iterator[Flag]:
    by_path = defaultdict(list)
    for case in cases:
        by_path[case.path].append(quoted(one_line(case.name, 80)))
    for path, names in by_path.items():
        tests = "1 test" if len(names) == 1 else f"{len(names):,} tests"
        message = f"{tests} {what_happened} {quoted(path)}: {listing(names, _MOST_NAMED)}."
        yield Flag(kind, path, message)
