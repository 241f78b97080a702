"""The usage report for programs: JSON and CSV."""

import csv
import io

from tallow.system.text import one_line
from tallow.views.usage import GROUPINGS, Grouping, Spend, UsageReport

_FORMULA_STARTS = ("=", "+", "-", "@")


def usage_document(report: UsageReport) -> dict[str, object]:
    def listed(grouping: Grouping, rows: list[Spend]) -> list[dict[str, object]]:
        return [dict(zip(grouping.columns, row.labels, strict=True)) | _spend(row) for row in rows]

    return {
        **_spend(report.total),
        "days": listed(GROUPINGS["day"], report.days),
        report.grouping.member: listed(report.grouping, report.rows),
        "skipped_lines": sum(report.skipped_lines.values()),
        "skipped_lines_by_log": report.skipped_lines,
        "unreadable_logs": report.unreadable_logs,
    }


def usage_csv(report: UsageReport) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    figures = ("requests", "list_price_usd", "unpriced_tokens", "estimated")
    writer.writerow([*report.grouping.columns, *report.total.budget.as_json(), *figures])
    for row in report.rows:
        counters, cost = row.budget.as_json().values(), row.dollars
        usd = "" if cost.usd is None else f"{cost.usd:.6f}"
        rest = row.requests, usd, cost.unpriced_tokens, int(row.budget.estimated)
        writer.writerow([*map(_as_text, row.labels), *counters, *rest])
    return text.getvalue()


def _spend(spend: Spend) -> dict[str, object]:
    return {
        "usage": spend.budget.as_json(),
        "estimated": spend.budget.estimated,
        "requests": spend.requests,
        "dollars": spend.dollars.as_json(),
    }


def _as_text(label: str) -> str:
    """Where a semicolon is the separator, a spreadsheet begins a cell after each one."""
    parts = one_line(label, 4096).split(";")
    risky = [part.lstrip(' "').startswith(_FORMULA_STARTS) for part in parts]
    return ";".join("'" * is_risky + part for is_risky, part in zip(risky, parts, strict=True))
