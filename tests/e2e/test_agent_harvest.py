"""From the transcripts that the real agent CLIs write to a staged proposal."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.agent_clis import (
    AGENTS,
    BY_HAND,
    SUBAGENT_CALLS,
    SUBTASK,
    agent_environment,
    by_hand,
    subagents_ending,
)
from tests.support.project import COUNTERS, read_jsonl
from tests.support.provider import FakeProvider


def test_a_night_mines_each_agents_session_once(project, scratch_user, tmp_path):
    def mined(agent):
        checks = [{"op": "contains", "arg": "Signed"}]
        tasks = [{"intent": f"Write {agent} note {n}.", "checks": checks} for n in range(3)]
        turn = {"text": {"tasks": tasks}, "usage": {"input": 9}}
        return {"system": "You mine", "match": f"typed to {agent}", "turns": [turn]}

    edits = {"edits": [{"op": "add", "content": 'End with "Signed".'}]}
    rules = [*map(mined, AGENTS), {"match": "fell short", "turns": [{"text": edits}]}]
    with FakeProvider({"rules": rules}, tmp_path / "billing.jsonl") as provider:
        environments = {
            name: agent_environment(name, scratch_user, provider.url) for name in AGENTS
        }

        def talk(agent):
            by_hand(agent, f"This was typed to {agent}.", project.root, environments[agent])

        with ThreadPoolExecutor() as pool:
            list(pool.map(talk, AGENTS))
        project.env = {name: value for env in environments.values() for name, value in env.items()}
        project.env["TALLOW_DATA_DIR"] = os.environ["TALLOW_DATA_DIR"]
        optimizer = {"backend": "openai", "name": "miner", "base_url": f"{provider.url}/v1"}
        project.configure(night={"model": {"backend": "mock"}, "optimizer": optimizer})
        project.env["TZ"] = "PST8"
        report = project.json("night")
        assert (report["n_sessions"], report["n_tasks"]) == (len(AGENTS), 3 * len(AGENTS)), (
            json.dumps(report)
        )
        assert report["staged"]
        for zone in ("JST-9", "PST8"):
            project.env["TZ"] = zone
            report = project.json("night")
            assert (report["n_sessions"], report["tokens_used"]) == (0, 0)


@pytest.mark.parametrize("agent", AGENTS)
def test_what_was_typed_is_harvested_once_across_a_subagent_a_resume_and_a_fork(
    agent, project, scratch_user, tmp_path
):
    _, *sequels = BY_HAND[agent]
    first, *later = typed = [f"Write the note number {n}." for n in range(1 + len(sequels))]
    # Codex goes on while its subagent works.
    delegating = [{"tool": SUBAGENT_CALLS[agent]}] if agent in SUBAGENT_CALLS else []
    waiting = {"after": 4242, "delay": 1} if delegating else {}
    turns = [*delegating, {"text": "Done.", "usage": {"input": 1}, **waiting}]
    subagent = [{"usage": {"input": 4242}, **subagents_ending(agent)}]
    rules = [{"match": SUBTASK, "turns": subagent}, {"match": first, "turns": turns}]
    with FakeProvider({"rules": rules}, tmp_path / "billing.jsonl") as provider:
        project.env = agent_environment(agent, scratch_user, provider.url)
        project.env["TALLOW_DATA_DIR"] = os.environ["TALLOW_DATA_DIR"]
        by_hand(agent, first, project.root, project.env)
        [session] = project.json("usage", "--by", "session")["sessions"]
        for request, sequel in zip(later, sequels, strict=True):
            by_hand(agent, request, project.root, project.env, sequel.format(session["session"]))
    assert (4242 in [bill["input"] for bill in provider.bills()]) == bool(delegating)
    tasks = project.json("harvest")["tasks"]
    found = sorted((task["intent"], len(task["source_sessions"])) for task in tasks)
    assert found == [(request, 1) for request in typed]


@pytest.mark.parametrize("agent", ["gemini", "copilot", "pi"])
def test_the_agent_reads_what_its_night_learned(agent, project, scratch_user, tmp_path):
    rule = "End every note with SIGNED."
    judged = {"reference_kind": "rule", "judge": {"checks": [{"op": "contains", "arg": "SIGNED"}]}}
    tasks = [
        {"id": f"t{n}", "intent": f"Write note {n}.", "split": split, **judged}
        for n, split in enumerate(["train"] + ["val"] * 4)
    ]
    project.write("notes.json", json.dumps({"reviewed": True, "tasks": tasks}))
    usage = {"input": 100, "output": 20, "cache_read": 300}
    edits = {"text": {"edits": [{"op": "add", "content": rule}]}, "usage": usage}
    rules = [
        {"match": "fell short", "turns": [edits]},
        *(
            {part: rule, "turns": [{"text": "SIGNED", "usage": usage}]}
            for part in ("system", "match")
        ),
    ]
    log, dump = tmp_path / "billing.jsonl", tmp_path / "sent.jsonl"
    with FakeProvider({"rules": rules}, log, dump=dump) as provider:
        project.env = agent_environment(agent, scratch_user, provider.url)
        project.env["TALLOW_DATA_DIR"] = os.environ["TALLOW_DATA_DIR"]
        night = {"tasks": "notes.json", "evolve_skill": False, "auto_adopt": True}
        project.configure(agent={**AGENTS[agent], "command": None}, night=night)
        assert project.json("night")["staged"]
        counted = project.json("usage")["usage"]
        assert {counter: counted[counter] for counter in COUNTERS} == provider.total()
        by_hand(agent, "Hello", project.root, project.env)
    assert rule in json.dumps(read_jsonl(dump)[-1]["body"])
