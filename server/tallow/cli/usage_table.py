"""Print the usage report as a table for a person to read."""

from tallow.budget.figures import short_count
from tallow.cli.for_editor import is_for_editor
from tallow.cli.output import Cell, print_table, say
from tallow.system.text import listing, one_line
from tallow.views.usage import UsageReport, UsageRow

_FIGURES = ("Input", "Output", "Cache read", "Cache write", "Weighted", "List price")
_BAR_CELLS = 12


def print_usage_table(report: UsageReport, *, everywhere: bool) -> None:
    if not report.rows:
        say("No usage found." if everywhere else "No usage found in this project. Try --all.")
        return
    columns = [name.replace("_", " ").capitalize() for name in report.grouping.columns]
    most = max(row.budget.weighted for row in report.rows)
    rows: list[list[Cell]] = [
        [*(one_line(label, 100) or "-" for label in row.labels), *_figures(row), _bar(row, most)]
        for row in report.rows
    ]
    total = ["Total", *[""] * (len(columns) - 1), *_figures(report.total), ""]
    rows.append([(text, "bold") for text in total])
    print_table([*columns, *_FIGURES, ""], rows, figures=_FIGURES)
    say(f"\n{report.total.budget}. Dollars are estimates at list prices.", "dim")
    if unpriced := report.total.dollars.unpriced:
        names = listing([one_line(name, 60) for name in unpriced])
        say(f"No price for {report.total.dollars.unpriced_tokens:,} raw tokens: {names}.", "dim")


def print_omissions(report: UsageReport) -> None:
    """Print to stderr which logs and lines could not be read, and so are not counted."""
    if skipped := report.skipped_lines:
        where = listing([f"{path} ({lines:,})" for path, lines in skipped.items()], 3)
        say(f"Unreadable lines skipped: {sum(skipped.values()):,}, in {where}", stderr=True)
    for path, cause in report.unreadable_logs.items():
        say(f"Cannot read {path}: {cause}", "yellow", stderr=True)
    if logs := report.uncounted_logs:
        what = "Not counted, as they show an agent's replies and give no usage"
        say(f"{what}: {listing(logs, 3)}", "yellow", stderr=True)


def _figures(spend: UsageRow) -> list[str]:
    usage, budget = spend.budget.usage, spend.budget
    if budget.is_unknown:
        return ["unknown"] * len(_FIGURES)
    counters = map(short_count, (usage.input, usage.output, usage.cache_read, usage.cache_write))
    return [*counters, f"{'~' * budget.estimated}{budget.weighted:,}", str(spend.dollars)]


def _bar(spend: UsageRow, most_tokens: int) -> Cell:
    if is_for_editor.get():  # Its panel is narrow, and would wrap each bar onto a line of its own.
        return ""
    whole, eighths = divmod(-(-8 * _BAR_CELLS * spend.budget.weighted // max(most_tokens, 1)), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths], "cyan"
