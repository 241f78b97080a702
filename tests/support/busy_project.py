"""A few weeks in the life of a project, for looking at the editor when it is full."""

import random
from pathlib import Path

from tallow.budget.usage import Usage
from tallow.store import proposals, questions, runs
from tallow.store.runs import State
from tallow.store.stories import Phase
from tests.support.past import claude_says

TITLES = ["Parse CSV invoices", "Round tax by line", "Export to PDF", "Retry failed emails"]
SCORES = [(0.42, 0.58), (0.58, 0.54), (0.56, 0.71), (0.71, 0.79), (0.77, 0.75), (0.79, 0.88)]
QUESTION = "Should a refund keep the original exchange rate?"


def seed_weeks(past):
    """Ends with a proposal pending, and a run that is paused on a question about T024."""
    chance = random.Random(1)

    def requests(count):
        return [
            Usage(chance.randint(500, 9000), chance.randint(200, 2500), 30_000 + 3000 * number)
            for number in range(count)
        ]

    for number, (before, after) in enumerate(SCORES):
        days_ago = 4 * (len(SCORES) - number) - 2
        past.run(hours_ago=24 * days_ago + 5)
        for story in range(chance.randint(1, 3)):
            past.story(f"T{3 * number + story + 1:03}", TITLES[story])
            past.session("develop", *requests(chance.randint(15, 40)))
        past.end()
        night = past.run("night", hours_ago=24 * days_ago - 29)
        for step in ("baseline", "reflect", "validate"):
            past.session(step, *requests(chance.randint(3, 12)))
        past.score(before, after, held_out_test={"hard": max(before, after) - 0.08})
        past.end()
    edits = {"kind": "memory", "name": "CLAUDE.md", "path": Path("CLAUDE.md"), "edits_json": "[]"}
    proposals.add(past.store, runs.get(past.store, night), **edits, confirmed=True)

    run = past.run(hours_ago=1.2, max_tokens_per_run=3_000_000)
    for number, title in enumerate(TITLES):
        past.story(f"T{20 + number:03}", title, Phase.DEFERRED if number == 2 else Phase.DONE)
        past.session("develop", *requests(chance.randint(12, 28)))
        if number in (1, 2):
            past.session("repair", *requests(chance.randint(8, 14)))
        past.session("review", *requests(chance.randint(4, 8)))
    past.story("T024", "Refunds", Phase.ESCALATED, reason=QUESTION)
    past.session("develop", *requests(11), printed=_refund_session())
    questions.ask(past.store, run, "T024", QUESTION)
    past.end(State.PAUSED, f"T024 needs you: {QUESTION}")


def _refund_session():
    def say(text):
        return {"type": "text", "text": text}

    def use(name, **given):
        return {"type": "tool_use", "id": name, "name": name, "input": given}

    failure = (
        "..........F\n"
        "FAILED tests/test_refunds.py::test_euro_refund - assert 108.40 == 109.15\n"
        "1 failed, 10 passed in 0.31s"
    )
    return claude_says(
        say("I'll look at how payments are recorded before adding refunds."),
        use("Grep", pattern="class Payment"),
        use("Read", file_path="billing/payments.py"),
        say("A refund fits as a negative payment that points at the original."),
        use("Write", file_path="billing/refunds.py"),
        use("Edit", file_path="billing/payments.py"),
        use("Write", file_path="tests/test_refunds.py"),
        use("Bash", command="pytest -q tests/test_refunds.py"),
        {"type": "tool_result", "tool_use_id": "Bash", "content": failure},
        say("The totals differ because the rate moved between the payment and the refund."),
        say(f"BLOCKED: {QUESTION}"),
    )
