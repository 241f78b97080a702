import re
import shutil

import pytest

from tallow.agents import profile, versions
from tallow.night.edits.learned import END, START
from tallow.onboarding.demo import create_demo
from tallow.onboarding.doctor import examine
from tallow.system.git import Git


@pytest.fixture
def project(tmp_path):
    return create_demo(tmp_path / "project")


def findings(cwd):
    return {check.name: check for check in examine(cwd) if check.level != "ok"}


def test_a_healthy_project_passes_every_check_from_a_subfolder(project):
    (project / "src").mkdir()
    assert [(check.name, check.level) for check in examine(project / "src")] == [
        (name, "ok")
        for name in (
            *("git", "repository", "first commit", "identity", "settings"),
            *(
                "backlog",
                "verify",
                "work tree",
                "agent",
                "sandbox",
                "night model",
                "data directory",
            ),
        )
    ]


def test_without_git(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "Install" in findings(project)["git"].detail


def test_outside_a_repository(project):
    shutil.rmtree(project / ".git")
    assert "git init" in findings(project)["repository"].detail


def test_without_a_commit_or_an_identity(project, scratch_user):
    shutil.rmtree(project / ".git")
    (scratch_user / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    Git(project).run("init")
    found = findings(project)
    assert "git commit" in found["first commit"].detail
    assert "git config user.name" in found["identity"].detail


@pytest.mark.parametrize(
    ("file", "text", "name", "level", "advice"),
    [
        ("tallow.toml", "[limits]\nmax_tokens_per_story = -1", "settings", "error", "toml:2"),
        ("tallow.toml", '[stories]\nbacklog = "gone.md"', "backlog", "error", "gone.md"),
        ("tallow.toml", "", "verify", "warning", "verify = ["),
        ("tallow.toml", '[agent]\nname="command"\ncommand=["./gone"]', "agent", "error", "Install"),
        ("tallow.toml", '[agent.review]\ncommand=["./no"]', "review agent", "error", "Install"),
        ("tallow.toml", '[agent.triage]\ncommand=["./no"]', "triage agent", "error", "Install"),
        ("tallow.toml", '[agent.repair]\ncommand=["./no"]', "repair agent", "error", "Install"),
        ("tallow.toml", '[agent.fallback]\ncommand=["./no"]', "fallback agent", "error", "Install"),
        ("tallow.toml", "", "protections", "warning", 'on_question = "park" under [stories]'),
        ("tallow.toml", '[night.model]\nbackend="openai"', "night model", "warning", "`name`"),
        ("tallow.toml", '[night.optimizer]\nbackend="azure"', "night optimizer", "warning", "name"),
        ("mine.py", "", "work tree", "warning", "mine.py"),
        ("tasks.md", "Nothing here.", "backlog", "error", "No stories"),
        ("tasks.md", "- [x] a", "backlog", "warning", "Add a story"),
        ("tasks.md", "- [ ] a\n- [~] b", "backlog", "warning", "tasks.md:2"),
    ],
)
def test_a_finding_says_what_to_do(project, file, text, name, level, advice):
    (project / file).write_text(text)
    check = findings(project)[name]
    assert check.level == level
    assert advice in check.detail


def test_a_killed_sandboxs_leftovers_are_not_the_users_changes(project):
    (project / ".bashrc").touch(mode=0o444)
    found = findings(project)
    assert list(found) == ["leftovers"]
    assert ".bashrc" in found["leftovers"].detail


def test_an_unusable_data_directory(project, monkeypatch):
    monkeypatch.setenv("TALLOW_DATA_DIR", str(project / "tasks.md"))
    assert "TALLOW_DATA_DIR" in findings(project)["data directory"].detail


def test_a_missing_sandbox_is_told_apart_from_a_missing_agent(project, tmp_path, monkeypatch):
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))
    (project / "tallow.toml").write_text("")
    assert "Install" in findings(project)["agent"].detail

    (tmp_path / "claude").touch(mode=0o755)
    assert "agent" not in findings(project)
    assert "bubblewrap" in findings(project)["sandbox"].detail

    (project / "tallow.toml").write_text("[agent]\nsandbox = false\n")
    assert findings(project)["sandbox"].level == "warning"


@pytest.mark.parametrize(
    ("script", "is_named"),
    [("echo 9.8.7-beta.1 '(Claude Code)'", True), ("echo {tried}", False), ("sleep 600", False)],
)
def test_a_version_that_was_never_tried_is_named(project, monkeypatch, script, is_named):
    monkeypatch.setattr(versions, "TIMEOUT_SECONDS", 0.2 if "sleep" in script else 60)
    script = script.format(tried=profile("claude").tried_versions[-1])
    (project / "tallow.toml").write_text(f'[agent]\ncommand = ["sh", "-c", "{script}"]')
    found = findings(project).get("agent version")
    assert bool(found) == is_named
    assert not found or (found.level, "9.8.7-beta.1 was" in found.detail) == ("warning", True)


def test_rules_that_the_agent_does_not_read_are_pointed_out_until_they_are_copied(project):
    block = f"{START}\n- Sign each note.\n{END}\n"
    (project / "AGENTS.md").write_text(block)
    assert "memory" not in findings(project)
    (project / "tallow.toml").write_text('[agent]\nname = "gemini"')
    assert "in AGENTS.md. Copy them to GEMINI.md." in findings(project)["memory"].detail
    (project / "GEMINI.md").write_text(block)
    assert "memory" not in findings(project)


def test_a_dollar_cap_that_would_refuse_a_run_is_named(project):
    settings = project / "tallow.toml"
    settings.write_text(re.sub("max_usd_per_run = .*", "max_usd_per_run = 1", settings.read_text()))
    assert "A dollar cap" in findings(project)["dollar cap"].detail


def test_uncommitted_settings_and_backlog_are_named_and_hold_up_nothing(project):
    def work_tree():
        return next(c for c in examine(project, try_commands=False) if c.name == "work tree")

    assert work_tree().detail == "You have no uncommitted changes."
    Git(project).run("rm", "--cached", "tallow.toml", "tasks.md")
    Git(project).run("commit", "-m", "Keep them out of git")
    assert work_tree().level == "ok"
    assert work_tree().detail.startswith("Not committed: tallow.toml, tasks.md.")
