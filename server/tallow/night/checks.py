"""The checks of a rule judge: which can be used, and which an answer passes."""

import math
import re
from collections.abc import Sequence

import regex

from tallow.night.task import Check
from tallow.system.text import one_line

REGEX_TIMEOUT_SECONDS = 2.0
MAX_REGEX_REPEATS = 100_000

_DEMANDS = {
    "contains": 'The answer must contain "{}".',
    "not_contains": 'The answer must not contain "{}".',
    "regex": 'The answer must match the regular expression "{}".',
    "max_chars": "The answer must have at most {} characters.",
    "min_chars": "The answer must have at least {} characters.",
    "section_present": 'The answer must have a section called "{}".',
    "section_contains": 'The answer must have a Markdown heading that contains "{}".',
    "no_refusal": "The answer must not be blank or a refusal.",
    "tool_called": 'The answer must call the tool "{0}", by writing "TOOL_CALL: {0}".',
}
_LENGTH_OPS = ("max_chars", "min_chars")
_LAYOUT_OPS = (*_LENGTH_OPS, "section_present", "section_contains")
_REFUSAL = re.compile(
    r"(?:[\s>*_#-]|\d+[.)])*(?:cannot complete|(?:sorry, )?i can(?:not|'t)|i(?:'m| am) unable"
    r"|unable to complete|no can do)",
    re.IGNORECASE,
)
_MAX_REFUSAL_CHARS = 599


def passes(check: Check, answer: str, tools_called: Sequence[str] = ()) -> bool:
    """An unknown op always passes. Raises TimeoutError for a regex that takes too long."""
    text = str(check.arg)
    match check.op:
        case "contains":
            return text.lower() in answer.lower()
        case "not_contains":
            return text.lower() not in answer.lower()
        case "regex":
            return _matches(text, answer)
        case "max_chars":
            return len(answer) <= int(text)
        case "min_chars":
            return len(answer) >= int(text)
        case "section_present":
            return _has_section(text.strip().lower(), answer.lower())
        case "section_contains":
            headings = re.findall(r"(?m)^ {0,3}#{1,6}[ \t](.*)", answer)
            return any(text.casefold() in heading.casefold() for heading in headings)
        case "no_refusal":
            said = answer.strip()
            return bool(said) and not (len(said) <= _MAX_REFUSAL_CHARS and _REFUSAL.match(said))
        case "tool_called":
            written = re.search(rf"(?i)TOOL_CALL\s*:\s*{re.escape(text)}(?!\w)", answer)
            return bool(written) or text.lower() in map(str.lower, tools_called)
    return True


def demand(check: Check) -> str:
    """What a check that can fail asks for, as a sentence."""
    return _DEMANDS[check.op].format(check.arg)


def check_from_json(value: object) -> Check:
    """Raises ValueError for a check that cannot be used."""
    if not isinstance(value, dict) or not isinstance(value.get("op"), str):
        raise ValueError('a check must be an object such as {"op": "contains", "arg": "text"}')
    op, arg = value["op"].strip().lower(), value.get("arg")
    if op in _LENGTH_OPS:
        return Check(op, _length(op, arg))
    if op == "no_refusal" or op not in _DEMANDS:
        return Check(op, arg if isinstance(arg, str | int) else None)
    if isinstance(arg, bool) or not isinstance(arg, str | int | float) or not str(arg).strip():
        raise ValueError(f'the check "{op}" needs some text as its "arg"')
    if op == "regex":
        _require_usable_regex(str(arg))
    return Check(op, str(arg))


def doubts(checks: Sequence[Check]) -> list[str]:
    """What is allowed in a judge, but is probably a mistake."""
    found = [
        f'the op "{one_line(check.op, 60)}" is unknown, so its check always passes'
        for check in checks
        if check.op not in _DEMANDS
    ]
    if Check("min_chars", 0) in checks:
        found.append('"min_chars" of 0 always passes')
    if checks and all(check.op in _LAYOUT_OPS for check in checks):
        found.append("only sections and length are checked, so a wrong answer can pass")
    return found


def _matches(pattern: str, answer: str) -> bool:
    try:
        return bool(regex.search(pattern, answer, timeout=REGEX_TIMEOUT_SECONDS))
    except regex.error:
        return False


def _has_section(name: str, answer: str) -> bool:
    headings = re.findall(r"(?m)^[ \t]{0,3}#{1,6}(?=\s*(.*))", answer)
    lines = [line.strip() for line in answer.split("\n")]
    return (
        any(heading.rstrip().endswith(name) for heading in headings)
        or any(name in line and re.fullmatch(r"\*\*.*\*\*\s*:?", line) for line in lines)
        or any(re.match(rf"{re.escape(name)}\s*:", line) for line in lines)
    )


def _length(op: str, arg: object) -> int:
    try:
        number = float(str(arg))
    except ValueError:
        number = math.nan
    if not (number >= 0 and number.is_integer()):
        raise ValueError(f'the check "{op}" needs a whole number, 0 or more, as its "arg"')
    return int(number)


def _require_usable_regex(pattern: str) -> None:
    # Compiling unrolls counted repeats, which no timeout covers. Only groups can nest them.
    repeats = re.findall(r"(\)?)\{(\d+)[,}]", pattern)
    of_groups = math.prod(max(int(count), 1) for group, count in repeats if group)
    of_others = max([1, *(int(count) for group, count in repeats if not group)])
    if of_groups * of_others > MAX_REGEX_REPEATS:
        raise ValueError(f"the regex's counted repeats come to more than {MAX_REGEX_REPEATS:,}")
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"the regex does not compile: {one_line(str(error))}") from error
