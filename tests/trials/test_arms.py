"""What the arms of a comparison are made of, and how its run gets on with others."""

import pytest

from tallow.config.agents import Agent
from tallow.night.edits.documents import Document
from tallow.night.edits.learned import Edit
from tallow.night.edits.staging import Change, stage
from tallow.runs.project import find_project
from tallow.store import runs
from tallow.store.database import Store
from tallow.trials.trial import anchored
from tallow.views.editor.history import History
from tallow.views.editor.menu import menu
from tallow.views.editor.project_files import ProjectFiles
from tallow.views.editor.project_view import view_project
from tests.support.comparisons import RULE, with_tasks
from tests.support.project import wait_for
from tests.support.subscribed_agent import claude, week


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("./agent.py calc.py", "{root}/agent.py calc.py"),
        ("python3 -u agent.py calc.py", "python3 -u {root}/agent.py calc.py"),
        ("uv run agent.py", "uv run {root}/agent.py"),
        ("python -m editor calc.py", "python -m editor calc.py"),
        ("editor calc.py", "editor calc.py"),
    ],
)
def test_only_the_agents_own_script_is_taken_from_the_checkout(tmp_path, command, expected):
    for name in ("agent.py", "calc.py"):
        (tmp_path / name).touch()
    agent = anchored(Agent(name="command", command=tuple(command.split())), tmp_path)
    assert " ".join(agent.command) == expected.format(root=tmp_path)


def test_a_proposal_is_tried_beside_a_story_run_and_is_not_adopted(project):
    story_agent = dict(project.settings["agent"])
    with_tasks(project)
    trial_agent = dict(project.settings["agent"])
    project.configure(agent=story_agent)
    project.script(develop=[[{"wait_for": "the trial"}]])
    story_run = project.json("run", "--detach")["run"]
    wait_for(project.launches)
    document = Document(
        "memory", "AGENTS.md", project.root / "AGENTS.md", project.read("AGENTS.md")
    )
    with Store() as store:
        change = Change(document, (Edit("add", RULE.strip()),), confirmed=False)
        stage(store, runs.get(store, story_run), [change])

    project.configure(agent=trial_agent, limits={"max_tokens_per_run": 2_500})
    result = project.json("trial", "--proposal")

    assert [arm["passed"] for arm in result["arms"].values()] == [0, 1]
    assert project.read("AGENTS.md") == document.text
    assert project.json("status", story_run)["state"] == "running"


def test_another_agent_is_held_to_its_subscriptions_share(project):
    with_tasks(project, parallel=1)
    project.configure(
        agent={"fallback": claude(project, [week(50)], [week(65)])},
        limits={"max_percent_of_week": 60},
    )
    result = project.json("trial", "--agent", "claude")
    assert (result["verdict"], result["state"]) == ("pending", "paused")
    assert "max_percent_of_week" in result["reason"]
    new = result["arms"]["new"]
    assert (new["agent"], new["trials"] + new["void"]) == ("claude", 2)


def test_a_file_can_be_tried_away_and_the_editor_shows_the_paused_run(project):
    with_tasks(project).write("AGENTS.md", RULE)
    project.configure(limits={"max_tokens_per_run": 2_500})
    result = project.json("trial", "--file", "AGENTS.md=")
    assert [arm["passed"] for arm in result["arms"].values()] == [1, 0]
    with Store() as store:
        found = find_project(project.root)
        shown = view_project(store, History(found.id), ProjectFiles(project.root))
        offered = [choice.button.title for choice in menu(store, found)]
    assert "trial (2 scored)" in shown.status.text
    assert "Run stories" in offered
    assert offered[0].startswith("Resume with a cap of")
