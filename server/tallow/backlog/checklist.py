"""Read Markdown checklists."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from tallow.backlog.formats import Format, Row
from tallow.backlog.keys import keys_for, split_id
from tallow.backlog.model import Status, Story
from tallow.system.errors import Problem

# Only blocks matter. Without "code", a list that is indented as a whole is still a list.
_MARKDOWN = MarkdownIt("commonmark", {"maxNesting": 100}).disable(["inline", "reference", "code"])
_YAML_KEY = re.compile(r"""\s*+["']?[\w.-]++["']?:(?:\s|$)""")
# spec-kit ends its lists with a note that begins "- [P] ", which is no box.
_BOX = re.compile(r"\[[^Pp\n]\](?!\()")
_TICK = re.compile(r"^( *+(?:[-*+]|\d++[.)]) ++\[)[xX]\]", re.MULTILINE)
_ALMOST_AN_ITEM = re.compile(r"\s*+(?:(?:[-*+•]|\d++[.)])\s*+)?\[\s*+[xX]?\s*+\](?!\()")
_NUMBERED_HEADING = re.compile(r"(?:\b(?:phase|epic)\s+|^)0?(\d+(?:\.\d+)?[a-z]?)\b", re.IGNORECASE)
_NUMBERED_KEY = re.compile(r"0*(\d+)[.-]\d")
_SPEC_KIT_TAGS = re.compile(r"^(?:\[(?:P|US\d+)\]\s*)+")
_PARALLEL = re.compile(r"\[P\](?!\()", re.IGNORECASE)
_TESTS_FIRST = re.compile(r"\btests? (?:for (?:user story|us) ?\d|first\b)", re.IGNORECASE)
_DEPENDS_ON = re.compile(
    r"[(,;]\s*+depends\s++on\b:?([^()]{1,500}(?=\))|(?:[^().;\n]|\.(?=\d)){1,500})", re.IGNORECASE
)
_STEP = re.compile(r"\n[ \t]*+(?:[-*+]|\d++[.)]) \[.\]")
_RANGE_SIGN = re.compile(r"(?<=\d)\s?(?:[-\u2013\u2014]|\.\.|to|through)\s?(?=[A-Za-z]+\d)")


class Item(NamedTuple):
    start: int
    end: int
    column: int
    headings: tuple[str, ...]


class _NamedItem(NamedTuple):
    item: Item
    label: str
    key: str
    exclusive: bool
    verified_with: str | None


def read(path: Path, lines: list[str]) -> tuple[list[Row], list[Problem]]:
    entries, problems = read_entries(path, lines)
    rows = [row for row, _ in entries]
    return rows, [*problems, *story_problems(path, (row.story for row in rows))]


def read_entries(path: Path, lines: list[str]) -> tuple[list[tuple[Row, Item]], list[Problem]]:
    """Return each row with its place in the file, and the lines that are nearly items."""
    lines = _without_front_matter(lines)
    items, near_misses = _layout(path, _TICK.sub(r"\1 ]", "\n".join(lines)))
    entries = [(_row(it, tuple(lines[it.item.start : it.item.end])), it.item) for it in items]
    return entries, [*near_misses]


def story_problems(path: Path, stories: Iterable[Story]) -> Iterator[Problem]:
    for story in stories:
        if story.status is Status.SKIPPED and story.written_status.startswith("["):
            message = f"{story.written_status} is neither [ ] nor [x], so {story.key} is skipped."
            yield Problem(path, story.line, message, "warning")
        elif not story.startable:
            yield Problem(path, story.line, "This item has no text.", "warning")


def _forget() -> None:
    _layout.cache_clear()
    _row.cache_clear()


FORMAT = Format(
    read, done="[x]", example='checklist items: "- [ ] Add a login page".', forget=_forget
)


@lru_cache(maxsize=2)  # A run ticks one box after another, and a tick moves no item.
def _layout(path: Path, unticked: str) -> tuple[list[_NamedItem], list[Problem]]:
    tokens = _MARKDOWN.parse(unticked.replace("\N{NO-BREAK SPACE}", " "))
    lines = unticked.split("\n")
    items = _items(tokens, lines)
    return _named(items, lines), [*_near_misses(path, tokens, lines, items)]


def _named(items: list[Item], lines: list[str]) -> list[_NamedItem]:
    labels = [lines[item.start][item.column + 3 :].strip() for item in items]
    marks_parallel = any(map(_PARALLEL.search, labels))
    keys = keys_for(labels)
    return [
        _NamedItem(item, label, key, marks_parallel and not _PARALLEL.search(label), group)
        for item, label, key, group in zip(items, labels, keys, _groups(items, keys), strict=True)
    ]


def _groups(items: list[Item], keys: list[str]) -> Iterator[str | None]:
    """Yield each item's group: a section of tests written first, and the rest of its phase."""
    group, tests = None, tuple[str, ...]()
    for item, key in zip(items, keys, strict=True):
        if (headings := _down_to_tests(item)) and headings != tests:
            group, tests = key, headings
        elif item.headings[: len(tests) - 1] != tests[:-1]:
            group, tests = None, ()
        yield group


def _down_to_tests(item: Item) -> tuple[str, ...]:
    """Return the item's headings as far as one that announces tests written first, if one does."""
    depths = (n for n, heading in enumerate(item.headings, 1) if _TESTS_FIRST.search(heading))
    return item.headings[: next(depths, 0)]


def _without_front_matter(lines: list[str]) -> list[str]:
    """Leave out any front matter. An opening rule with no YAML key below it is not that."""
    filled = (line for line in lines[1:] if line.strip() and not line.startswith("#"))
    if lines[0].rstrip() == "---" and _YAML_KEY.match(next(filled, "")):
        for index, line in enumerate(lines[1:], start=1):
            if line.rstrip() in ("---", "..."):
                return [""] * (index + 1) + lines[index + 1 :]
    return lines


def _items(tokens: list[Token], lines: list[str]) -> list[Item]:
    items: list[Item] = []
    headings: dict[str, str] = {}
    for opening, first, second in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if opening.map is None or (items and opening.map[0] < items[-1].end):
            continue
        if opening.type == "heading_open":
            headings = {tag: text for tag, text in headings.items() if tag < opening.tag}
            headings[opening.tag] = first.content
        elif opening.type == "list_item_open" and _BOX.match(second.content):
            if second.type != "inline" or second.map is None or first.nesting != 1:
                continue
            start, end = second.map[0], opening.map[1]
            if items and _is_step_of(items[-1], start, lines):
                items[-1] = items[-1]._replace(end=end)
            else:
                items.append(Item(start, end, lines[start].index("["), tuple(headings.values())))
    return items


def _is_step_of(item: Item, start: int, lines: list[str]) -> bool:
    """Return whether an item is nested in another, even by fewer spaces than Markdown wants."""
    return start == item.end and _indent(lines[start]) >= _indent(lines[item.start]) + 2


def _indent(line: str) -> int:
    return len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())


@lru_cache(maxsize=4096)
def _row(named: _NamedItem, lines: tuple[str, ...]) -> Row:
    item, label, key, exclusive, verified_with = named
    box = lines[0][item.column : item.column + 3]
    status = {"": Status.TODO, "x": Status.DONE}.get(box[1].strip().lower(), Status.SKIPPED)
    body = textwrap.dedent("\n".join(lines)).rstrip()
    story = Story(
        key=key,
        line=item.start + 1,
        status=status,
        written_status=box,
        title=_SPEC_KIT_TAGS.sub("", split_id(label)[1]) or key,
        text=f"## {item.headings[-1]}\n\n{body}" if item.headings else body,
        epic=_epic(key, item.headings),
        startable=bool(label) or "\n" in body,
        depends_on=tuple(_dependencies(body)),
        exclusive=exclusive,
        tests_first=bool(_down_to_tests(item)),
        verified_with=verified_with,
    )
    return Row(story, (item.start, item.column))


def _dependencies(body: str) -> Iterator[str]:
    """Return the ids that an item depends on. "(depends on the weather)" is only a remark."""
    for clause in _DEPENDS_ON.findall(_STEP.split(body, maxsplit=1)[0]):
        for word in re.split(r"[\s,;&+/]+", _RANGE_SIGN.sub("-", clause)):
            if id_ := split_id(word)[0]:
                yield id_
            elif all(split_id(end)[0] for end in word.split("-")):
                yield word


def _epic(key: str, headings: tuple[str, ...]) -> str | None:
    found = [match for heading in headings if (match := _NUMBERED_HEADING.search(heading))]
    named = [match for match in found if match[0][0].isalpha()]
    best = next(iter(named[::-1] or found), None) or _NUMBERED_KEY.match(key)
    return best[1] if best else None


def _near_misses(
    path: Path, tokens: list[Token], lines: list[str], items: list[Item]
) -> Iterator[Problem]:
    """Report rows that were meant as items, but that Markdown reads as something else."""
    accounted_for = {index for item in items for index in range(item.start, item.end)}
    for token in tokens:
        if token.map and _hides_items(token, lines[token.map[1] - 1]):
            accounted_for.update(range(*token.map))
        elif token.map and token.type == "inline" and "<!--" not in token.content:
            # A mistyped item right below a good one would pass for the rest of its sentence.
            start, end = token.map
            if _indent(lines[start]) == 0:
                accounted_for -= {i for i in range(start + 1, end) if _indent(lines[i]) == 0}
    for index, line in enumerate(lines):
        if index not in accounted_for and _ALMOST_AN_ITEM.match(line):
            message = 'This is not read as a story. Write "- [ ] text", in a list of its own.'
            yield Problem(path, index + 1, message, "warning")


def _hides_items(token: Token, last_line: str) -> bool:
    """Return whether this is an unclosed fence or comment, which hides the rest of the file."""
    if token.type == "fence":
        return token.markup in last_line
    return token.type == "html_block" and "<!--" in token.content and "-->" in token.content
