"""Two sessions of each real agent CLI at once, in linked worktrees, with one home."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tallow.agents.contract import Outcome
from tallow.budget.usage import Usage
from tallow.config.agents import Agent
from tallow.sessions.run import recount, run_session
from tests.support.agent_clis import AGENTS, agent_environment, replace_environment
from tests.support.project import SampleProject
from tests.support.provider import FakeProvider
from tests.support.sessions import Recorder, session_spec, total_of

COSTS = {"first": 100, "second": 2000}


@pytest.mark.parametrize("agent", AGENTS)
def test_each_works_in_its_own_worktree_and_is_charged_its_own_bill(
    agent, tmp_path, scratch_user, monkeypatch
):
    project, rules, specs = SampleProject(tmp_path), [], []
    for name, cost in COSTS.items():
        workdir, usage = tmp_path / "data" / name, {"input": cost, "output": 5}
        project.git("worktree", "add", "-q", "-b", name, str(workdir))
        work = {"shell": "git rev-parse --abbrev-ref HEAD > branch", "usage": usage}
        turns = [work, {"text": name, "usage": usage}]
        if agent == "opencode":
            # Looking outside the worktree needs an approval, which nobody is there to give.
            turns.insert(0, {"shell": f"cat '{project.root}/tasks.md'"})
        rules.append({"match": f"GO-{name}", "turns": turns})
        settings = Agent(**AGENTS[agent])
        specs.append(session_spec(tmp_path, settings, workdir=workdir, prompt=f"GO-{name}"))

    with FakeProvider({"rules": rules}, tmp_path / "billing.jsonl") as provider:
        environment = agent_environment(agent, scratch_user, provider.url)
        replace_environment(monkeypatch, environment | {"PWD": str(project.root)})
        recorders = [Recorder() for _ in specs]
        with ThreadPoolExecutor() as pool:
            results = list(pool.map(run_session, specs, recorders))

    assert provider.total()["input"] == 2 * sum(COSTS.values())
    for name, spec, recorder, result in zip(COSTS, specs, recorders, results, strict=True):
        assert (result.outcome, result.reply) == (Outcome.COMPLETED, name), result.cause
        assert (spec.workdir / "branch").read_text() == f"{name}\n"
        listing = ["git", "ls-files", "--others"]
        assert subprocess.check_output(listing, cwd=spec.workdir, text=True) == "branch\n"
        assert recorder.total == total_of(recount(spec)) == Usage(2 * COSTS[name], 10)
