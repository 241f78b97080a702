"""Read as much of a YAML file as is valid, so that one bad line does not hide the others.

Values stay as they are written: 010 is not 8.
"""

import re
import warnings
from collections.abc import Iterator
from itertools import pairwise

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError, YAMLWarning
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

# YAML refuses these, or takes them for line ends. A space keeps every column where it was.
_AS_SPACE = re.compile("[\x00-\x1f\x7f-\xa0\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
# A merge conflict's marker, or a row that lost its indent, would claim all the rows below it.
_INTERRUPTION = re.compile(r"[<=>|]{7}|\d\S*: +\w")
_PLAIN_ROW = re.compile(r" *+\w[\w.-]{0,200}: ++\w[\w -]*+(?:#[^:]*+)?")
_BAD_INDENT = "indent it with spaces, like its neighbours"
_MAX_DEPTH = 16
_FAILURES = (YAMLError, ValueError, OverflowError, AssertionError)


def compose(lines: list[str]) -> tuple[list[Node], dict[int, str]]:
    """Return the documents, with true positions, and why each line (from 0) was left out."""
    lines = [_AS_SPACE.sub(" ", line) for line in lines]
    try:
        return _documents(lines), {}
    except _FAILURES:
        filled = [i for i, line in enumerate(lines) if line.strip()[:1] not in ("", "#")]
    rejected = {i: "it interrupts a section" for i in filled if _INTERRUPTION.match(lines[i])}
    rejected.update(_bad_lines(lines, [i for i in filled if i not in rejected], depth=0))
    try:
        return _documents(["" if i in rejected else s for i, s in enumerate(lines)]), rejected
    except _FAILURES as error:
        mark = error.problem_mark if isinstance(error, MarkedYAMLError) else None
        return [], {**rejected, min(mark.line, len(lines) - 1) if mark else 0: _cause(error)}


def _documents(lines: list[str]) -> list[Node]:
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = _MAX_DEPTH
    with warnings.catch_warnings(action="ignore", category=YAMLWarning):
        return list(yaml.compose_all("\n".join(lines)))


def _bad_lines(lines: list[str], indexes: list[int], depth: int) -> Iterator[tuple[int, str]]:
    """Split the lines into sibling entries by their indent, and look into those that fail."""
    if not indexes:
        return
    if depth and _first_is_out_of_line([lines[index] for index in indexes]):
        yield indexes[0], _BAD_INDENT
        indexes = indexes[1:]
    indent = _indent(lines[indexes[0]])
    in_list = _is_list_item(lines[indexes[0]])
    starts = [
        position
        for position, index in enumerate(indexes)
        if _indent(lines[index]) <= indent and (in_list or not _is_list_item(lines[index]))
    ]
    for start, end in pairwise([*starts, len(indexes)]):
        head, *body = entry = indexes[start:end]
        if _indent(lines[head]) < indent:
            yield from ((index, _BAD_INDENT) for index in entry)
        elif cause := _fault(lines, entry):
            yield from _bad_lines_of_entry(lines, head, body, cause, depth)
        elif not in_list and ":" not in lines[head] and not lines[head].startswith(("---", "...")):
            yield from ((index, 'expected "key: value"') for index in entry)


def _first_is_out_of_line(lines: list[str]) -> bool:
    first, *others = map(_indent, lines)
    return len(others) > 1 and first not in others and bool(_PLAIN_ROW.fullmatch(lines[0]))


def _bad_lines_of_entry(
    lines: list[str], head: int, body: list[int], cause: str, depth: int
) -> Iterator[tuple[int, str]]:
    if depth == _MAX_DEPTH or _fault(lines, [head]):
        yield from ((index, cause) for index in [head, *body])
        return
    bad = dict(_bad_lines(lines, body, depth + 1))
    rest = [index for index in body if index not in bad]
    yield from bad.items()
    if _fault(lines, [head, *rest]):
        yield from ((index, "it does not fit under the line above it") for index in rest)


def _fault(lines: list[str], indexes: list[int]) -> str | None:
    """Return why these lines cannot stand among other entries, if they cannot."""
    if len(indexes) == 1 and _PLAIN_ROW.fullmatch(lines[indexes[0]]):
        return None  # Starting a parser for each of a long board's rows takes seconds.
    try:
        _documents([lines[index] for index in indexes])
    except _FAILURES as error:
        return _cause(error)
    if ":" in lines[indexes[0]] and not re.search(r":( |$)|^ *- ", lines[indexes[0]]):
        return "a space must follow the colon"
    return None


def _cause(error: Exception) -> str:
    if isinstance(error, MaxDepthExceededError):
        return "it is nested too deeply"
    return str(error.problem) if isinstance(error, MarkedYAMLError) else "it cannot be parsed"


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _is_list_item(line: str) -> bool:
    return line.lstrip(" ")[:2] in ("-", "- ")


def pairs(node: Node | None) -> list[tuple[Node, Node]]:
    return list(node.value) if isinstance(node, MappingNode) else []


def items(node: Node | None) -> list[Node]:
    return list(node.value) if isinstance(node, SequenceNode) else []


def member(node: Node | None, *names: str) -> Node | None:
    return next((value for key, value in pairs(node) if name_of(key) in names), None)


def text_of(node: Node | None) -> str:
    return str(node.value).strip() if isinstance(node, ScalarNode) else ""


def name_of(node: Node | None) -> str:
    return text_of(node).lower()


def texts_of(node: Node | None) -> tuple[str, ...]:
    """Return the items of a list, or of one value with commas in it."""
    texts = map(text_of, items(node)) if items(node) else text_of(node).split(",")
    return tuple(text.strip() for text in texts if text.strip())
