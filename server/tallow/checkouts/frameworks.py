"""How each language writes a test, a skip and an assertion, and the tests that a file holds.

Patterns stand in for parsers, so that a file with a syntax error is still read. They look only a
bounded way ahead, so their time grows with the file and no faster.
"""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Framework:
    paths: str
    """Matches the files that a test runner collects."""
    test: str
    """Matches the start of a test. Its last group to match is the test's name."""
    skip: str
    assertion: str
    comment: str = r"^[ \t]*+(?://.*|/\*(?s:.*?)(?:\*/|\Z))"
    conditional_skip: str = r"(?!)"
    """Matches a skip that depends on the platform or the like, which a new test may well have."""
    focus: str = r"(?!)"
    """Matches a mark that makes the runner skip every other test."""


@dataclass(frozen=True)
class Case:
    """One test, with its marks and its body."""

    path: str
    name: str
    text: str
    skips: int
    unconditional_skips: int
    assertions: int


_CALL = r"(?:\.\w++)*+"
_TITLE = r"""(?:"((?:[^"\\\n]|\\.){0,300})"|'((?:[^'\\\n]|\\.){0,300})'|`([^`]{0,300})`)"""
_TABLE = r"(?:\((?s:(?!\n[ \t]*+(?:[xf]?it|x?test)\b).){0,10000}?\)|`[^`]{0,10000}+`)"
_FRAMEWORKS = (
    Framework(
        paths=r"(?:^|/)(?:test[^/]*|[^/]*_tests?|conftest)\.py$",
        test=r"^[ \t]*+(?:async +)?def +(test\w*)",
        skip=r"\bmark\.(?:skip|skipif|xfail)\b|\bpytest\.(?:skip|xfail|importorskip)\("
        r"|@(?:unittest\.)?(?:skip|skipIf|skipUnless|expectedFailure)\b|\bskipTest\("
        r"|\braise +(?:unittest\.)?SkipTest\b|\b__test__ *= *False",
        conditional_skip=r"\bmark\.skipif\b|\bpytest\.(?:skip|importorskip)\(|\bskipTest\("
        r"|@(?:unittest\.)?skip(?:If|Unless)\b",
        assertion=r"^[ \t]*+assert\b(?! +(?:True|1) *(?:$|[,#]))|\b_?assert\w++\("
        r"|\bpytest\.(?:raises|warns|fail|deprecated_call)\(|\bself\.fail\(",
        comment=r"^[ \t]*+#.*|'''(?s:.*?)'''|\"\"\"(?s:.*?)\"\"\"",
    ),
    Framework(
        paths=r"(?:[._-](?:test|spec|cy)(?:-d)?|(?:^|/)(?:(?:__tests__|tests?|spec)/.*|test))"
        r"\.[cm]?[jt]sx?$",
        test=rf"^[ \t]*+(?:[xf]?it|x?test|Deno\.test)(?!\.(?:describe|step)){_CALL}{_TABLE}??"
        rf"\(\s*+{_TITLE}",
        skip=r"\b(?:it|test|describe|suite|context)(?:\.\w+){0,2}?"
        r"\.(?:skip|skipIf|runIf|todo|failing|fails|fixme)\b|\bx(?:it|test|describe) *\("
        r"|\b(?:this|t|ctx|context)\.skip\(|\{ *(?:skip|todo): *(?:true|['\"])",
        conditional_skip=r"\.(?:skipIf|runIf)\b|\b(?:this|t|ctx)\.skip\(",
        focus=r"\b(?:it|test|describe|suite|context)\.only\b|^[ \t]*+f(?:it|describe)\(",
        assertion=r"\bexpect(?!\(true\)\.toBe\(true\))\w*+(?:\.\w+)?[(<]|\bassert\w*+(?:\.\w++){0,4}\("
        r"|\.should\b|\bt\.(?:is|not|true|false|truthy|falsy|ok|like|regex|snapshot"
        r"|\w{0,12}(?:[eE]qual|[tT]hrows)\w*)\(",
    ),
    Framework(
        paths=r"_test\.go$",
        test=r"^func +(?:\([^)\n]*+\) *)?((?:Test(?!Main\b)|Fuzz|Example)\w*)\(",
        skip=r"\.Skip(?:f|Now)?\(|\bgo:build +ignore\b",
        conditional_skip=r"^\t\t+\w+\.Skip",
        assertion=r"\bt\.(?:Error|Fatal|Fail)\w*\(|\b(?:assert|require)\w*+(?:\.\w+)?\(",
        comment=r"^[ \t]*+(?://(?!go:build).*|/\*(?s:.*?)(?:\*/|\Z))",
    ),
    Framework(
        paths=r"\.rs$",
        test=r"^[ \t]*+#\[(?:\w+::)?(?:test|rstest)\b(?s:(?!#\[test\]).){0,1000}?\bfn +(\w+)",
        skip=r"#\[ignore\b|#\[cfg_attr\([^\]]{0,200}\bignore\b",
        conditional_skip=r"#\[cfg_attr\([^\]]{0,200}\bignore\b",
        assertion=r"\b(?:prop_)?assert\w*+(?:!(?!\(true\))|\()|#\[should_panic",
    ),
    Framework(
        paths=r"(?:(?:Tests?|IT|Spec)|(?:^|/)(?:Test\w*|src/\w*[tT]est/.*))\.(?:java|kt)$",
        test=r"^[ \t]*+@(?:[\w.]+\.)?(?:Test|ParameterizedTest|RepeatedTest|TestFactory)\b"
        r"(?s:(?!@Test\b).){0,1000}?\b(?:void|fun|\w+<\w+>) +(?:(\w+)|`([^`\n]+)`) *\("
        r"|^[ \t]*+public +void +(test\w*)\(",
        skip=r"@(?:[\w.]+\.)?(?:Disabled\w*|Ignore\b)|\benabled *= *false|\bassume[A-Z]\w*\(",
        conditional_skip=r"@Disabled[A-Z]|\bassume[A-Z]\w*\(",
        assertion=r"\b(?:assert(?!True\(true\))\w*+|verify\w*+|fail) *[({<]|^[ \t]*+assert ",
    ),
    Framework(
        paths=r"(?:_spec|_test|(?:^|/)test_\w*)\.rb$",
        test=rf"^[ \t]*+(?:(?:x?it|x?specify|test)[ (]+{_TITLE}|def +(test_\w*))",
        skip=r"^[ \t]*+(?:x(?:it|specify|describe|context)|skip|pending)\b",
        conditional_skip=r"^[ \t]*+skip\b.{0,200}\b(?:if|unless)\b",
        assertion=r"\b(?:expect *[({]|is_expected\b|(?:assert|refute)\w*+[ (])",
        comment=r"^[ \t]*+#.*",
    ),
)
_MARK = ("@", "#[")
_CLOSER = (")", "]", "}", "{", "end")
_MOST_MARK_LINES = 300


def framework_of(path: str) -> Framework | None:
    return next((each for each in _FRAMEWORKS if re.search(each.paths, path)), None)


def count(pattern: str, text: str) -> int:
    return len(re.findall(pattern, text, re.MULTILINE))


def without_comments(framework: Framework, text: str) -> str:
    """Return the code alone, so that a test which is commented out counts as gone."""
    return re.sub(framework.comment, "", text, flags=re.MULTILINE)


def split_cases(framework: Framework, path: str, code: str) -> tuple[list[Case], str]:
    """Return a file's tests, and all of its code that is outside them."""
    found = [*re.finditer(framework.test, code, re.MULTILINE)]
    floors = [0, *(match.end() for match in found)]
    starts = [_first_mark(code, m.start(), floor) for m, floor in zip(found, floors, strict=False)]
    cases, outside = [], [code[: starts[0]] if starts else code]
    for match, start, limit in zip(found, starts, [*starts[1:], len(code)], strict=False):
        end = _end_of_body(code, match, limit)
        text = code[start:end]
        skips = count(framework.skip, text)
        always = max(0, skips - count(framework.conditional_skip, text))
        name = match[match.lastindex or 0]
        cases.append(Case(path, name, text, skips, always, count(framework.assertion, text)))
        outside.append(code[end:limit])
    return cases, "".join(outside)


def _first_mark(code: str, start: int, floor: int) -> int:
    """Return where the decorators or attributes above the test at `start` begin."""
    indent, first, position = _indent(code[start : start + 200]), start, start
    for _ in range(_MOST_MARK_LINES):
        if position <= floor:
            break
        above = code.rfind("\n", 0, position - 1) + 1
        line, position = code[above:position], above
        if _indent(line) == indent and line.lstrip().startswith(_MARK) and above >= floor:
            first = above
        elif line.strip() and _indent(line) <= indent and not line.lstrip().startswith((")", "]")):
            break
    return first


def _end_of_body(code: str, header: re.Match[str], limit: int) -> int:
    """Return where the test ends: at the first line that is neither indented nor closes it."""
    indent, position = _indent(header[0]), header.end()
    first, *lines = code[position:limit].split("\n")
    position += len(first) + 1
    for line in lines:
        if line.strip() and _indent(line) <= indent and not line.lstrip().startswith(_CLOSER):
            break
        position += len(line) + 1
    return min(position, limit)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))
