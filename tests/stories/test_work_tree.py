import pytest

SWAP = "rm file; mkdir file; echo a > file/in; rm -r folder linked; echo b > folder; ln -s x linked"
BEFORE = {"file": "1\n", "folder/in": "2\n", "linked/in": "3\n"}


def fail_at_once(project):
    project.configure(stories={"verify": ["false"]}, limits={"max_dev_attempts": 1})


@pytest.fixture
def with_submodule(project):
    project.git("init", "-q", "lib")
    project.git("-C", "lib", "commit", "-qm", "Start", "--allow-empty")
    project.git("submodule", "add", "-q", "./lib", "lib")
    project.git("commit", "-qm", "Add lib")
    return project


def test_files_and_directories_that_changed_places_are_committed(project):
    project.commit(BEFORE)
    project.script(develop=[[{"shell": SWAP}]])
    project.tallow("run")
    committed = project.git("ls-tree", "-r", "--name-only", "HEAD").split()
    assert committed == ["file/in", "folder", "linked", "tasks.md"]
    assert project.git("status", "--porcelain") == "?? tallow.toml"


def test_files_and_directories_that_changed_places_are_rolled_back(project):
    project.commit(BEFORE)
    fail_at_once(project)
    project.script(develop=[[{"shell": SWAP}]])
    [story] = project.json("run", expect=4)["stories"]
    assert {name: project.read(name) for name in BEFORE} == BEFORE
    assert project.git("show", f"{story['saved_ref']}:file/in") == "a"
    assert project.git("status", "--porcelain") == "?? tallow.toml"


def test_a_deferral_leaves_files_that_the_agent_stopped_ignoring(project):
    project.commit({".gitignore": ".env\n"})
    project.write(".env", "mine\n")
    fail_at_once(project)
    project.script(develop=[[{"shell": "echo built > .gitignore; touch built work"}]])
    project.tallow("run", expect=4)
    assert project.read(".env") == "mine\n"
    assert project.git("status", "--porcelain") == "?? tallow.toml"


def test_a_repository_that_the_agent_made_pauses_until_its_files_can_be_committed(project):
    nest = "git init -q app; cd app; touch code; git add code; git commit -qm Start"
    project.script(develop=[[{"shell": nest}]])
    assert "another repository: app." in project.json("run", expect=3)["reason"]
    (project.root / "app/.git").rename(project.agent_folder / "git")
    assert project.json("resume")["stories"][0]["failed_attempts"] == 0
    assert project.git("ls-files", "app") == "app/code"


def test_a_submodule_is_no_obstacle_until_it_has_changes(with_submodule):
    project = with_submodule
    project.write("lib/mine", "")
    assert "another repository: lib." in project.tallow("run", expect=2).stderr
    (project.root / "lib/mine").unlink()
    project.tallow("run")


def test_a_deferral_never_commits_a_submodule_that_the_agent_moved(with_submodule):
    project = with_submodule
    fail_at_once(project)
    project.script(develop=[[{"shell": "git -C lib commit -qm Bad --allow-empty"}]])
    assert "lib could not be put back" in project.json("run", expect=3)["reason"]
    project.git("submodule", "update", "-q")
    project.tallow("resume", expect=4)
    assert project.git("show", "--name-only", "--format=") == "deferred-work.md"
