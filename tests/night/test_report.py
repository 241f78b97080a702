"""The samples were written by a release, and are never edited."""

import json
from pathlib import Path

import pytest

from tallow.night.report import GateAction, read_report, report_page

RELEASED = Path(__file__).parent / "samples/released-report.json"


def test_a_released_report_opens_and_is_written_out_the_same():
    report = read_report(RELEASED)
    assert report.gate_action is GateAction.ACCEPTED
    assert json.dumps(report.as_json(), indent=2) + "\n" == RELEASED.read_text(encoding="utf-8")
    reworded = {
        "0.000 of 1 tasks": "0 of 1 tasks",
        "Nothing changes until you run `tallow adopt`": "Proposed for adoption: tallow-learned",
    }
    page = RELEASED.with_suffix(".md").read_text(encoding="utf-8")
    for old, new in reworded.items():
        page = page.replace(old, new)
    assert report_page(report) == page


def test_a_report_from_a_folder_whose_name_is_not_utf_8_opens(tmp_path):
    path = tmp_path / "report.json"
    path.write_text(json.dumps(json.loads(RELEASED.read_bytes()) | {"project": "/caf\udce9"}))
    assert read_report(path).as_json()["project"] == "/caf\udce9"


@pytest.mark.parametrize("content", [None, b"", b"[]", b'{"run": 1}', b"\xff{"])
def test_a_missing_or_damaged_report_is_no_report(tmp_path, content):
    path = tmp_path / "report.json"
    if content is not None:
        path.write_bytes(content)
    assert read_report(path) is None
