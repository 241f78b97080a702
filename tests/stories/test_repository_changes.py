"""An agent changes what no diff shows: the user's commits, or the hooks that git runs."""

import pytest

WORK = "touch work; git add work"
AS_THE_USER = "env -u GIT_REFLOG_ACTION"


def play(project, shell):
    project.script(develop=[[{"spend": 5, "shell": shell}]])
    project.tallow("run")


def needs_you(project):
    return project.tallow("report").stdout.partition("Needs you")[2].partition("\n\n")[0]


@pytest.mark.parametrize(
    "rewrite",
    [
        f"{WORK}; git commit -q --amend -m Mine",
        f"git reset -q --hard HEAD~2; {WORK}",
        f"{WORK}; git commit -qm Work; git reset -q --soft HEAD~3; git commit -qm Squashed",
    ],
)
def test_commits_that_the_agent_drops_are_saved_and_told_of_once(project, rewrite):
    project.commit({"first.txt": "mine\n"})
    project.commit({"second.txt": "mine\n"})
    mine = project.git("rev-parse", "HEAD")
    play(project, rewrite)
    [event] = project.events("commits-dropped")
    assert project.git("rev-parse", event["ref"]) == mine
    assert mine[:8] in needs_you(project)


@pytest.mark.parametrize(
    "harmless",
    [
        f"{WORK}; git commit -qm Work; git commit -q --amend -m Again",
        f"{WORK}; git commit -qm Work; git reset -q --soft HEAD~",
        f"old=$(git rev-parse HEAD); git reset -q --hard HEAD~; git reset -q --hard $old; {WORK}",
        f"{AS_THE_USER} git commit -q --amend -m Reworded; {WORK}; git commit -qm Work",
    ],
)
def test_the_agent_may_rewrite_its_own_commits_and_the_user_theirs(project, harmless):
    project.commit({"first.txt": "mine\n"})
    play(project, harmless)
    assert project.events("commits-dropped") == []


@pytest.mark.parametrize(
    ("change", "is_told"),
    [
        ("git config core.hooksPath /dev/null", True),
        ("chmod -x pre-commit", True),
        ("echo 'exit 0' > pre-commit", True),
        ("touch pre-commit; cp pre-commit pre-push", False),
    ],
)
def test_a_hook_that_no_longer_runs_as_it_did_is_told_of(either_isolation, change, is_told):
    project = either_isolation
    project.hook("pre-commit", "true")
    play(project, f'touch work; cd "$(git rev-parse --git-path hooks)" && {change}')
    assert [e["hooks"] for e in project.events("hooks-changed")] == [["pre-commit"]] * is_told
    assert ("no longer runs pre-commit" in needs_you(project)) == is_told
