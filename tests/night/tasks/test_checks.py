import json
from pathlib import Path

import pytest

from tallow.night.tasks.judges import check_from_json, check_warnings, passes
from tallow.night.tasks.task import Check

CASES = json.loads((Path(__file__).parent / "samples/judge-cases.json").read_text())


def test_every_recorded_case_gives_its_verdict():
    def verdict(check, response, tools_called=()):
        return passes(Check(**check), response, tools_called)

    assert len(CASES) == 64
    assert [case for case in CASES if verdict(*list(case.values())[:-1]) != case["passes"]] == []


@pytest.mark.parametrize(
    "check",
    [
        "contains",
        {"arg": "x"},
        {"op": "contains"},
        {"op": "contains", "arg": " "},
        {"op": "contains", "arg": ["x"]},
        {"op": "regex", "arg": "(open"},
        {"op": "regex", "arg": "(a{9999}){9999}"},
        *({"op": "max_chars", "arg": arg} for arg in (-1, True, 1.5, "many", None, "inf", "nan")),
    ],
)
def test_an_unusable_check_is_refused(check):
    with pytest.raises(ValueError, match=r"check|regex"):
        check_from_json(check)


@pytest.mark.parametrize("arg", [3, "3", 3.0])
def test_a_length_is_any_whole_number(arg):
    assert check_from_json({"op": "Max_Chars", "arg": arg}) == Check("max_chars", 3)


def test_checks_that_prove_little_are_doubted():
    assert len(check_warnings([Check("min_chars", 0)])) == 2
    assert check_warnings([Check("min_chars", 1), Check("contains", "x")]) == []
