import re

import pytest

from tallow.backlog.files import read_backlog
from tallow.backlog.model import Status
from tallow.backlog.story_status import mark_story_file
from tests.support.backlogs import FIX_PLAN, FLAT_KIRO, HEADINGS, NESTED_KIRO, OPENSPEC, SPEC_KIT
from tests.support.project import SampleProject, phases

BOARD = "_bmad-output/implementation-artifacts/sprint-status.yaml"
EPICS = """\
## Epic 1: Watching
### Story 1.1: Site list
Pick a dark site.
#### Histoire 1.2 : Meteor tally
Count with one thumb.
### Story 1.20: Cloud note
Note the cloud.
"""


def project_with(folder, files, **stories):
    project = SampleProject(folder)
    project.git("rm", "-q", "tasks.md")
    project.git("commit", "-qm", "Remove the list")
    project.commit(files)
    project.configure(stories={"review": False} | stories)
    return project


@pytest.mark.parametrize(
    ("plan", "isolation"),
    [
        (FLAT_KIRO, "worktree"),
        (OPENSPEC, "worktree"),
        (FIX_PLAN, "none"),
        (SPEC_KIT, "none"),
        (HEADINGS, "worktree"),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_format_is_found_and_run_to_done_with_its_context(tmp_path, plan, isolation):
    project = project_with(tmp_path, plan.files, isolation=isolation)
    project.tallow("run")
    assert project.stages() == [f"{key}:develop" for key in plan.to_do]
    assert all(s.status is not Status.TODO for s in read_backlog(project.root / plan.name).stories)
    assert project.git("status", "--porcelain") == "?? tallow.toml"
    named = re.findall(r"^Read (.*) first\.$", project.launches()[0]["prompt"], re.MULTILINE)
    assert [path[-len(name) :] for path, name in zip(named, plan.context, strict=True)] == [
        *plan.context
    ]


@pytest.mark.parametrize("isolation", ["none", "worktree"])
def test_a_checkpoint_needs_no_change_but_its_checks_must_pass(tmp_path, isolation):
    checkpoint, verify = NESTED_KIRO.to_do[1], ["test -f work-2-ring-the-bell.txt"]
    project = project_with(tmp_path, NESTED_KIRO.files, isolation=isolation, verify=verify)
    project.configure(stories={"review": True})
    project.script({f"{checkpoint}:{stage}": [[{"spend": 5}]] for stage in ("develop", "repair")})
    project.tallow("run", "--story", checkpoint, expect=None)
    assert phases(project.status())[checkpoint] != "done"
    assert "`test -f work-2-ring-the-bell.txt`" in project.status()["stories"][0]["reason"]
    project.tallow("stop", expect=None)
    project.tallow("run")
    assert phases(project.status()) == dict.fromkeys(NESTED_KIRO.to_do, "done")
    assert "- [x] 3. Checkpoint" in project.git("show", f"HEAD:{NESTED_KIRO.name}")
    assert f"{checkpoint}:review" not in project.stages()


def test_a_checkpoint_is_not_done_on_the_agents_word_alone(tmp_path):
    files = {NESTED_KIRO.name: "- [ ] 1. Checkpoint\n"}
    project = project_with(tmp_path, files, verify=[])
    project.script(develop=[[{"spend": 5}]])
    project.tallow("run", expect=None)
    [story] = project.status()["stories"]
    assert (story["phase"], project.stages()) == ("deferred", ["1-checkpoint:develop"])
    assert "no verify command" in story["reason"]
    assert project.read(NESTED_KIRO.name) == files[NESTED_KIRO.name]


def test_two_changes_with_one_number_keep_their_own_spend_and_deferrals(tmp_path):
    first, second = (f"openspec/changes/{name}/tasks.md" for name in "ab")
    files = dict.fromkeys((first, second), "- [ ] 1.1 Add it\n")
    project = project_with(tmp_path, files, backlog=first)
    project.script(develop=[[{"spend": 7}]])
    project.tallow("run", expect=None)
    assert phases(project.status()) == {"1.1": "deferred"}
    project.configure(stories={"backlog": second})
    project.script()
    project.tallow("run")
    assert [story["usage"]["raw"] for story in project.status()["stories"]] == [100]
    assert "status: open" in project.read("deferred-work.md")
    assert project.read(first) == files[first]


def test_a_bmad_story_with_no_file_gets_its_section_of_the_epics(tmp_path):
    files = {
        BOARD: "development_status:\n  1-1-site-list: backlog\n  1-2-meteor-tally: backlog\n",
        "_bmad-output/implementation-artifacts/1-1-site-list.md": "# Story 1.1\n",
        "_bmad-output/planning-artifacts/epics-of-2025.md": "### Story 1.2: Old\nNot this.\n",
        "_bmad-output/planning-artifacts/epics.md": EPICS,
    }
    project = project_with(tmp_path, files)
    project.tallow("run")
    with_file, without = (launch["prompt"] for launch in project.launches())
    assert "1-1-site-list.md first" in with_file
    assert "dark site" not in with_file
    assert (
        "epics.md:\n\n#### Histoire 1.2 : Meteor tally\nCount with one thumb.\n</story>" in without
    )


STORY_FILE = "_bmad-output/implementation-artifacts/1-1-site-list.md"
STORY = "# Story 1.1\r\n\r\nStatus: ready-for-dev\r\n\r\n## Tasks\r\n- [ ] Status: shown\r\n"
MARKED = STORY.replace("ready-for-dev", "done")
ONE_ROW = {BOARD: "development_status:\n  1-1-site-list: ready-for-dev\n", STORY_FILE: STORY}


@pytest.mark.parametrize(
    "stories", [{"isolation": "none"}, {"isolation": "worktree"}, {"branch": "work"}], ids=str
)
def test_a_bmad_story_file_is_marked_in_the_storys_commit(tmp_path, stories):
    project = project_with(tmp_path, ONE_ROW, **stories)
    project.tallow("run")
    tip = stories.get("branch", "HEAD")
    changed = project.git("show", "--format=", "--name-only", tip).split()
    assert changed == [STORY_FILE, BOARD, "work-1-1-site-list.txt"]
    assert "Status: done" in project.git("show", f"{tip}:{STORY_FILE}")
    assert project.read(STORY_FILE) == (STORY if "branch" in stories else MARKED)
    assert project.git("status", "--porcelain") == "?? tallow.toml"


def test_a_status_that_is_no_storys_is_left_in_its_file(tmp_path):
    path = tmp_path / "1-1-validation-report.md"
    path.write_text("Status: Failed\n")
    mark_story_file(path)
    assert path.read_text() == "Status: Failed\n"


def test_a_story_file_that_the_user_is_editing_is_marked_where_it_is(tmp_path):
    project = project_with(tmp_path, ONE_ROW, isolation="worktree")
    project.write(STORY_FILE, STORY + "Mine.\r\n")
    project.tallow("run")
    assert project.read(STORY_FILE) == MARKED + "Mine.\r\n"
    assert "Mine" not in project.git("show", f"HEAD:{STORY_FILE}")


def test_a_story_file_is_not_left_marked_when_its_commit_fails(tmp_path):
    project = project_with(tmp_path, ONE_ROW)
    project.hook("commit-msg", "exit 1")
    project.tallow("run", expect=None)
    assert (project.status()["state"], project.read(STORY_FILE)) == ("paused", STORY)
