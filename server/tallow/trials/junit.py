"""Read which tests passed from a JUnit XML report, which the code under test may have written."""

from enum import IntEnum
from pathlib import Path
from xml.parsers import expat

_MOST_BYTES = 64 << 20


class Outcome(IntEnum):
    """How a test ended. Where two share an id, the greater counts."""

    PASSED = 0
    SKIPPED = 1
    FAILED = 2


_MARKS = {"skipped": Outcome.SKIPPED, "failure": Outcome.FAILED, "error": Outcome.FAILED}
# GoogleTest and CTest say it in an attribute.
_STATUSES = {"notrun": Outcome.SKIPPED, "disabled": Outcome.SKIPPED, "fail": Outcome.FAILED}


class ReportError(Exception):
    """The message says what the test command did, as in "wrote no report"."""


def read_report(path: Path, root: Path) -> dict[str, Outcome]:
    """Return each test's outcome by an id that is the same in any checkout."""
    if path.is_symlink() or not path.is_file():
        raise ReportError("wrote no report")
    if path.stat().st_size > _MOST_BYTES:
        raise ReportError(f"wrote a report of more than {_MOST_BYTES >> 20} MB")
    outcomes: dict[str, Outcome] = {}
    open_tests: list[str] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        outcome = _MARKS.get(tag)
        if tag == "testcase":
            names = (attributes.get("classname"), attributes.get("name"))
            open_tests.append("::".join(filter(None, names)).replace(str(root), "."))
            outcome = _STATUSES.get(attributes.get("status", ""), Outcome.PASSED)
        if open_tests and outcome is not None:
            outcomes[open_tests[-1]] = max(outcome, outcomes.get(open_tests[-1], outcome))

    def end(tag: str) -> None:
        if tag == "testcase":
            open_tests.pop()

    def refuse_entities(*_: object) -> None:
        raise ReportError("wrote a report that declares entities")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.EntityDeclHandler = refuse_entities
    try:
        parser.Parse(path.read_bytes(), True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise ReportError(f"wrote a report that is not XML ({error})") from error
    return outcomes
