"""Pull requests, made by the real gh and glab against a local stand-in for their APIs."""

import os

import pytest

from tests.support.forge import local_forge
from tests.support.project import TWO_STORIES, phases


@pytest.fixture(params=["gh", "glab"])
def forge(request, project, scratch_user):
    project.commit({"tasks.md": TWO_STORIES})
    project.configure(stories={"branch": "night", "pull_request": "draft", "review": False})
    with local_forge(project, scratch_user, request.param) as forge:
        path = f"{forge.folder}:{os.environ['PATH']}"
        project.env = {**os.environ, **forge.variables, "PATH": path}
        yield forge


def test_one_is_opened_then_updated_and_the_users_words_in_it_stay(project, forge):
    [check] = [each for each in project.json("doctor")["checks"] if each["name"] == "pull request"]
    assert (check["level"], forge.branches()) == ("ok", ["main"]), check
    project.tallow("run", "--max-stories", "1")
    [pull] = forge.pulls
    assert (pull["head"], pull["base"], pull["is_draft"]) == ("night", "main", True)
    assert "T001" in pull["body"]
    assert [event["url"] for event in project.events("pull-request")] == [pull["url"]]

    end = pull["body"].splitlines()[-1]
    pull["body"] = pull["body"].replace(end, f"```\n{end}\nA check printed that.\n```\n{end}")
    pull["body"] = f"Mine, above.\r\n\r\n{pull['body']}\r\n\r\nMine, below."
    project.tallow("run")
    assert forge.pulls == [pull]
    assert pull["body"].startswith("Mine, above.")
    assert pull["body"].endswith("Mine, below.")
    assert "A check printed that." not in pull["body"]
    assert pull["body"].index("T002") < pull["body"].rindex("Add the first thing")
    assert forge.git("rev-parse", "night") == project.git("rev-parse", "night")
    assert pull["url"] in project.tallow("report").stdout

    pull["is_open"] = False
    project.configure(stories={"pull_request": "ready"})
    project.commit({"tasks.md": f"{TWO_STORIES}- [ ] T003 More\n"})
    project.tallow("run")
    assert [each["is_draft"] for each in forge.pulls] == [True, False]


def test_a_lapsed_login_pauses_the_run_and_a_resume_pays_for_nothing(project, forge):
    forge.is_down = True
    status = project.json("run", expect=3)
    assert phases(status) == {"T001": "done", "T002": "done"}
    assert "401" in status["reason"]
    forge.is_down = False
    project.tallow("resume")
    assert (len(forge.pulls), len(project.launches())) == (1, 2)
