"""From the provider's reply that takes a story past its cap to the diagnostic at an LSP client."""

import os
import statistics

from tests.support.agent_clis import claude_environment
from tests.support.lsp_client import lsp_session
from tests.support.provider import FakeProvider

TARGET_P95_MS = 300
CAP_TOKENS = 10_000
KEYS = [f"T{number:03}" for number in range(1, 43)]
PLACES = ("first", "middle", "last")


async def test_the_diagnostic_follows_the_reply_within_the_target(project, tmp_path, scratch_user):
    project.commit({"tasks.md": "".join(f"- [ ] {key} Add a file\n" for key in KEYS)})
    project.configure(
        limits={"max_tokens_per_story": CAP_TOKENS},
        # A story that is done has no diagnostic, so each must last long enough to show one.
        stories={"verify": ["sleep 1"], "review": False},
        agent={"name": "claude", "command": None},
    )
    rules = [session_of(key, number % len(PLACES)) for number, key in enumerate(KEYS)]
    with FakeProvider({"rules": rules}, tmp_path / "bill.jsonl") as provider:
        env = claude_environment(scratch_user, provider.url)
        env["TALLOW_DATA_DIR"] = os.environ["TALLOW_DATA_DIR"]
        async with lsp_session(project.root, env=env) as editor:
            await editor.execute("tallow.run")
            shown = [await editor.until(lambda key=key: first_shown(editor, key)) for key in KEYS]
            await editor.until(lambda: "finished" in editor.status.text)

    replied = [bill["ts"] for bill in provider.bills() if bill["input"] > CAP_TOKENS]
    recorded = [event["ts"] for event in project.events("token-budget-exceeded")]
    whole = milliseconds(replied, shown)
    print(f"\nLoad average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    report("reply to diagnostic", whole)
    for number, place in enumerate(PLACES):
        report(f"  on a session's {place} reply", whole[number :: len(PLACES)])
    report("reply to the store", milliseconds(replied, recorded))
    report("store to diagnostic", milliseconds(recorded, shown))
    assert p95(whole) <= TARGET_P95_MS


def session_of(key, costly_turn):
    turns = [{"shell": f"touch {key}.txt"}, {"shell": "ls"}, {"text": "Done."}]
    for number, turn in enumerate(turns):
        turn["usage"] = {"input": 2 * CAP_TOKENS if number == costly_turn else 100, "output": 20}
        turn["delay"] = 0.3
    return {"match": f"story {key} ", "turns": turns}


def first_shown(editor, key):
    for arrived_at, _, diagnostics in editor.published:
        if any(key in diagnostic.message for diagnostic in diagnostics):
            return arrived_at
    return None


def milliseconds(starts, ends):
    return [1000 * (end - start) for start, end in zip(starts, ends, strict=True)]


def p95(samples):
    return statistics.quantiles(samples, n=20, method="inclusive")[-1]


def report(name, samples):
    figures = {"p50": statistics.median(samples), "p95": p95(samples), "max": max(samples)}
    shown = "  ".join(f"{label} {value:4.0f} ms" for label, value in figures.items())
    print(f"{name:32} n={len(samples):<3} {shown}")
