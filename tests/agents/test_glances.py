"""A glance at what a log has gained must come to what the real reader then counts."""

import os
from dataclasses import astuple
from pathlib import Path

import pytest

from tallow.agents.glances import UnclearError, glance
from tallow.agents.logs import Logs
from tallow.meter.index import Indexer, stamped
from tallow.store import ledger, spend
from tallow.store.database import Store
from tests.support.logs import append
from tests.support.make_corpus import Corpus
from tests.support.own_logs import claude_log, claude_reply
from tests.support.varied_logs import count, header, record, rollout, step, turn


def check(*changes):
    """After each change but the first, the two must agree."""
    glanced = 0
    with Store() as store:

        def counted():
            Indexer(store).index(stamped(Logs(os.environ).find()))
            return astuple(spend.total(store, spend.Scope("TRUE", ())).usage)

        changes[0]()
        for change in changes[1:]:
            before = counted()
            change()
            found = [
                reply[2]
                for log in Logs(os.environ).find()
                if Path(log.path).exists()
                for reply in glance(log.agent, log.path, ledger.bookmark(store, log.path).position)
            ]
            assert tuple(map(sum, zip(before, *found, strict=True))) == counted()
            glanced += sum(map(sum, found))
    assert glanced


def appending(path, *records):
    return [lambda each=each: append(path, each) for each in records]


def test_claude_code_with_its_subagents_and_compactions(tmp_path):
    corpus = Corpus(tmp_path, seed=3)
    while not corpus.totals["compaction"]:
        corpus.session()
    folder = next(tmp_path.rglob("*.record")).parent
    files = [*folder.iterdir(), next(tmp_path.rglob("agent-*.jsonl"))]

    def add(file, some):
        copy = claude_log("/p").with_name(file.name)
        copy.parent.mkdir(parents=True, exist_ok=True)
        with copy.open("ab") as log:
            log.writelines(some)

    read = {file: file.read_bytes().splitlines(keepends=True)[:60] for file in files}
    blocks = [(file, rows[n : n + 4]) for file, rows in read.items() for n in range(0, 60, 4)]
    check(lambda: None, *(lambda block=block: add(*block) for block in blocks))


@pytest.mark.parametrize("kinds", [(count,), (record, count)])
def test_codex(kinds):
    requests = [kind(nth) for nth in (1, 2, 3) for kind in kinds]
    check(*appending(rollout(), header(), turn(), *requests, count(3)))


def test_gemini_cli():
    tokens = {"input": 900, "output": 40, "cached": 500, "thoughts": 7, "tool": 3}
    replies = [{"type": "gemini", "id": name, "model": "m", "tokens": tokens} for name in "aab"]
    chat = Path.home() / ".gemini/tmp/p/chats/session-1.jsonl"
    check(*appending(chat, {"sessionId": "s"}, *replies))


def test_opencode():
    tokens = {"input": 9, "output": 5, "reasoning": 2, "cache": {"read": 70, "write": 30}}
    check(lambda: step("a"), lambda: step("b", tokens=tokens), lambda: step("c", type="text"))


def test_what_a_glance_cannot_judge_is_left_to_the_real_reader():
    step("a", version=2)
    advised = claude_reply("a", "/p")
    advised["message"]["usage"]["iterations"] = [{"type": "advisor_message", "input_tokens": 5}]
    append(claude_log("/p"), advised)
    append(claude_log("/p", "odd"), {"type": "assistant", "message": {"usage": 5}})
    append(Path.home() / ".pi/agent/sessions/p/1.jsonl", {})
    logs = [*Logs(os.environ).find()]
    assert len(logs) == 4
    for log in logs:
        with pytest.raises(UnclearError):
            glance(log.agent, log.path, 0)
