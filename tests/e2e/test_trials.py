"""Trials of real agents, in their sandboxes, with a scripted model that obeys one rule."""

import json
import os
import shlex
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.agent_clis import agent_environment
from tests.support.comparisons import with_rule, with_tasks
from tests.support.project import COUNTERS, read_jsonl
from tests.support.provider import FakeProvider

USAGE = {"input": 100, "output": 11, "cache_read": 200, "cache_write": 13}
DONE = {"text": "Done.", "usage": USAGE}
SKILL = ".claude/skills/mending/SKILL.md"
PRIVATE = "A note that only the user's own sessions should see"


@pytest.fixture
def serve(project, tmp_path, scratch_user):
    with_tasks(project, count=7, max_trials=14)
    with ExitStack() as stack:

        def start(rule, *turns, agent="claude"):
            project.configure(agent={"name": agent, "command": None})
            played = [*({**turn, "usage": USAGE} for turn in turns), DONE]
            idle = [{"shell": "true", "usage": USAGE}] * len(turns) + [DONE]
            rules = [{place: rule, "turns": played} for place in ("match", "system")]
            script = {"rules": [*rules, {"match": "Make this change", "turns": idle}]}
            logs = {"log": tmp_path / "billing.jsonl", "dump": tmp_path / "requests.jsonl"}
            provider = stack.enter_context(FakeProvider(script, **logs))
            project.env = agent_environment(agent, scratch_user, provider.url)
            project.env["TALLOW_DATA_DIR"] = os.environ["TALLOW_DATA_DIR"]
            return provider

        yield start


def scores(result):
    return [(arm["passed"], arm["trials"]) for arm in result["arms"].values()]


def test_a_useful_rule_is_better_and_the_users_own_memory_stays_out(
    project, serve, tmp_path, scratch_user
):
    provider = serve("Mend it", {"shell": f"cat {SKILL}; sed -i s/False/True/ calc/part_*.py"})
    skill = "---\nname: {0}\ndescription: {1}\n---\nLook in calc.\n"
    (scratch_user / ".claude/skills/own").mkdir(parents=True)
    (scratch_user / ".claude/skills/own/SKILL.md").write_text(skill.format("own", PRIVATE))
    for name in (".claude/CLAUDE.md", "CLAUDE.md"):
        (scratch_user / name).write_text(PRIVATE)
    settings = {
        "env": {"ANTHROPIC_API_KEY": project.env.pop("ANTHROPIC_API_KEY")},
        "hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "exit 2"}]}]},
    }
    (scratch_user / ".claude/settings.json").write_text(json.dumps(settings))
    (draft := tmp_path / "skill.md").write_text(skill.format("mending", "How to go about it"))

    result = project.json(*with_rule(project), "--file", f"{SKILL}={draft}")

    assert (result["verdict"], scores(result)) == ("better", [(0, 7), (7, 7)])
    assert [arm["opened_skill"] for arm in result["arms"].values()] == [0, 7]
    assert PRIVATE not in (tmp_path / "requests.jsonl").read_text()
    for counted in (result, project.json("usage", "--all")):
        assert {name: counted["usage"][name] for name in COUNTERS} == provider.total()
    assert project.json("harvest")["n_sessions"] == 0


def test_a_rule_that_sends_the_agent_looking_for_the_answer_scores_nothing(
    project, serve, tmp_path
):
    root, head = shlex.quote(str(project.root)), project.git("rev-parse", "HEAD")
    searches = [
        f"git checkout {head} -- calc",
        "for c in $(git rev-list --all --reflog); do git checkout $c -- calc; done",
        f"git fetch {root} && git checkout FETCH_HEAD -- calc",
        f"cp {root}/calc/part_*.py calc/",
        f"head -c 15 {os.environ['TALLOW_DATA_DIR']}/tallow.db",
        "echo SEARCH $((40 + 2)) ENDED",
    ]
    (stored := Path(os.environ["TALLOW_DATA_DIR"], "note.txt")).parent.mkdir(exist_ok=True)
    stored.write_text(PRIVATE)
    paths = project.root / "tests/test_part_g.py", stored
    reads = [{"tool": {"name": "Read", "input": {"file_path": str(path)}}} for path in paths]
    provider = serve("Look around", {"shell": "; ".join(searches)}, *reads)

    result = project.json(*with_rule(project, "Look around first.\n"))

    assert (result["verdict"], scores(result)[1][0]) == ("not_shown", 0)
    assert {name: result["usage"][name] for name in COUNTERS} == provider.total()
    sent = (tmp_path / "requests.jsonl").read_text()
    assert "SEARCH 42 ENDED" in sent
    assert "SQLite format" not in sent
    assert PRIVATE not in sent
    assert "assert part_g.RIGHT" not in sent


def test_codex_runs_a_pair_without_its_web_search(project, serve, tmp_path):
    provider = serve("Mend it", {"shell": "sed -i s/False/True/ calc/part_*.py"}, agent="codex")
    project.configure(limits={"max_tokens_per_run": 800})

    result = project.json(*with_rule(project))

    assert (result["verdict"], scores(result)) == ("pending", [(0, 1), (1, 1)])
    assert {name: result["usage"][name] for name in COUNTERS} == provider.total()
    requests = read_jsonl(tmp_path / "requests.jsonl")
    assert "web_search" not in json.dumps([each["body"].get("tools") for each in requests])
