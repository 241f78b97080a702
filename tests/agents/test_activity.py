"""outputs/ holds what each real CLI printed for the same four scripted turns."""

from pathlib import Path

import pytest

from tallow.agents.activity import Entry, narrate

OUTPUTS = Path(__file__).with_name("outputs")
CLIS = ["claude", "codex", "opencode", "gemini", "copilot", "pi"]
STEPS = [
    ("command", "echo hi | tee thing.txt"),
    ("output", "hi"),
    ("edit", "/project/note.txt"),
    ("command", "ls missing"),
    ("output", "No such file"),
    ("words", "All done, and tested."),
]


@pytest.mark.parametrize("agent", CLIS)
def test_every_cli_tells_the_same_story(agent):
    entries = narrate(agent, (OUTPUTS / f"{agent}.jsonl").read_bytes())
    for entry, (kind, text) in zip(entries, STEPS, strict=True):
        assert entry.kind == kind
        assert text in entry.text


@pytest.mark.parametrize("agent", CLIS)
def test_torn_and_foreign_lines_are_passed_over(agent):
    whole = (OUTPUTS / f"{agent}.jsonl").read_bytes()
    noisy = b'n": 1}\n[]\n\xff\n{"type": 7}\n' + whole + b'{"type": "assist'
    assert narrate(agent, noisy) == narrate(agent, whole)


def test_a_command_agents_words_are_all_but_its_usage():
    printed = b'Looking.\n{"usage": {"input": 1}}\n{"usage": {}, "text": "Done."}\n'
    assert narrate("command", printed) == [Entry("words", "Looking."), Entry("words", "Done.")]
