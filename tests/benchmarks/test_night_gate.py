"""How often the gate is fooled by a useless edit, and how often it keeps a good one."""

from collections import Counter
from statistics import fmean

import pytest

from tests.support.nights import CALL
from tests.support.seeded_nights import seeded_reports

NIGHTS = 400


@pytest.mark.parametrize(
    ("chance", "least", "most"),
    [((0.5, 0.5), 0, 0.015), ((0.5, 0.95), 0.935, 1), ((0.5, 0.7), 0.38, 1)],
    ids=["useless", "strong", "modest"],
)
def test_the_share_of_nights_that_accept(chance, least, most):
    reports = seeded_reports(chance, NIGHTS)
    accepted = fmean(report["accepted"] for report in reports)
    whole = fmean(report["usage"]["raw"] for report in reports)
    confirming = fmean(
        sum(step["raw"] for step in report["steps"] if step["step"].startswith("final validation"))
        for report in reports
    )
    print(f"\nchance {chance}: accepted on {accepted:.1%} of {NIGHTS} nights")
    print(f"  {dict(Counter(report['gate_action'] for report in reports))}")
    print(
        f"  confirmation: {confirming / CALL:.0f} of {whole / CALL:.0f} calls a night, "
        f"{confirming / whole:.0%} of the tokens"
    )
    assert least <= accepted <= most
