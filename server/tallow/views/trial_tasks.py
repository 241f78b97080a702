"""The page of a project's trial tasks, and of why each other commit gives none."""

from collections.abc import Iterator

from tallow.runs.delivery.report_outline import Block, Heading, Output, Paragraph, Table
from tallow.system.text import one_line
from tallow.trials.finding import Found
from tallow.trials.gate import FEWEST_TASKS


def tasks_outline(found: Found, max_tasks: int) -> Iterator[Block]:
    count, commits = len(found.tasks), len(found.tasks) + len(found.dropped)
    yield Heading(1, "Trial tasks")
    said = [f"Tasks: {count:,}. Commits looked at: {commits:,}. No model was called."]
    said += [f"A verdict needs at least {FEWEST_TASKS}."] * (count < FEWEST_TASKS)
    said += ["The search ended at trials.max_tasks."] * (count >= max_tasks)
    yield Paragraph(" ".join(said))
    if found.tasks:
        figures = ["Tests to fix", "To keep"]
        rows = [
            [one_line(t.title, 100), f"{len(t.fail_to_pass):,}", f"{len(t.pass_to_pass):,}", t.id]
            for t in found.tasks
        ]
        yield Table(["Request", *figures, "Task"], rows, figures)
    if fault := next((each for each in found.dropped if each.output), None):
        yield Heading(2, "A command failed")
        yield Paragraph(f"Check trials.test and trials.setup. For {fault.commit[:12]} it printed:")
        yield Output(fault.output)
    if found.dropped:
        yield Heading(2, "Commits that give no task")
        rows = [[one_line(d.subject, 60), d.reason, d.commit[:12]] for d in found.dropped]
        yield Table(["Subject", "Why", "Commit"], rows, [])
