import json
from pathlib import Path

import pytest

from tallow.config.load import load_settings
from tallow.onboarding.init import init_project
from tallow.system.errors import RefusedError
from tallow.system.places import config_dir

POLICY = ".bmad-loop/policy.toml"
SLEEP_CONFIG = ".skillopt-sleep/config.json"
PROTECTIVE_LIMITS = {
    "story_budget_mode": "enforce",
    "session_budget_grace_s": 60,
    "max_deferrals_in_a_row": 3,
    "max_repeated_failures": 5,
    "resume_at_reset": True,
    "max_reset_wait_min": 300,
}


@pytest.fixture(autouse=True)
def programs(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("programs")
    monkeypatch.setenv("PATH", str(folder))
    return folder


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def test_an_empty_project_gets_the_protections_and_advice(tmp_path):
    result = init_project(tmp_path)
    assert result.created
    assert load_settings(tmp_path).model_dump(exclude_defaults=True) == {
        "stories": {"on_question": "park", "unmarked_commits": "user"},
        "limits": PROTECTIVE_LIMITS,
    }
    assert "Write tasks.md" in result.notes[0]
    assert "Set verify" in result.notes[1]
    assert "No agent" in result.notes[2]


def test_the_found_backlog_is_written_whatever_its_name(tmp_path):
    write(tmp_path, {'specs/"é" {x}/tasks.md': "- [ ] a\n"})
    init_project(tmp_path)
    assert load_settings(tmp_path).stories.backlog == 'specs/"é" {x}/tasks.md'


def test_a_known_toolchain_gets_worktrees_and_checks_that_use_them(tmp_path):
    write(tmp_path, {"pyproject.toml": "[tool.pytest]", "uv.lock": 'name = "pytest"'})
    init_project(tmp_path)
    stories = load_settings(tmp_path).stories
    assert (stories.isolation, stories.worktree_setup) == ("worktree", ("uv sync --frozen",))
    assert stories.verify == (".venv/bin/python -m pytest -q",)


def test_an_unknown_set_up_keeps_stories_in_the_checkout(tmp_path):
    write(tmp_path, {"Makefile": "test:\n"})
    assert "worktree_setup" in init_project(tmp_path).notes[-1]
    stories = load_settings(tmp_path).stories
    assert (stories.isolation, stories.verify) == ("none", ("make test",))


def test_the_users_own_settings_and_imports_outrank_proposals(tmp_path):
    own = (
        "[stories]\n"
        'isolation = "none"\non_question = "pause"\nunmarked_commits = "story"\n'
        'commit_subject = "fix: {key}"'
    )
    write(config_dir(), {"config.toml": f"limits.max_repeated_failures = 0\n{own}"})
    files = {"pyproject.toml": "[tool.pytest]\n[tool.commitizen]", "uv.lock": ""}
    write(tmp_path, {POLICY: "limits.session_budget_grace_s = 240", **files})
    init_project(tmp_path)
    settings = load_settings(tmp_path)
    assert settings.stories.model_dump(exclude_defaults=True) == {
        "verify": ("uv run pytest -q",),
        "commit_subject": "fix: {key}",
    }
    limits = settings.limits
    assert (limits.max_repeated_failures, limits.session_budget_grace_s) == (0, 240)


@pytest.mark.parametrize(
    ("name", "text", "is_conventional"),
    [
        ("commitlint.config.mjs", "", True),
        (".commitlintrc.json", "", True),
        ("package.json", '{"devDependencies": {"@commitlint/cli": "20"}}', True),
        ("pyproject.toml", "[tool.commitizen]", True),
        (".pre-commit-config.yaml", "  - id: conventional-pre-commit", True),
        (".pre-commit-config.yaml", "  # - id: commitizen", False),
    ],
)
def test_the_subject_follows_the_projects_convention(tmp_path, name, text, is_conventional):
    write(tmp_path, {name: text})
    init_project(tmp_path)
    subject = load_settings(tmp_path).stories.commit_subject
    assert subject == ("feat: {title}" if is_conventional else "{key}: {title}")


def test_what_keeps_the_found_agent_from_running_is_said_at_once(tmp_path, programs):
    (programs / "opencode").touch(mode=0o755)
    assert "sandbox = false" in init_project(tmp_path).notes[3]


def test_an_import_that_clashes_with_the_users_settings_is_named_and_left_out(tmp_path):
    write(config_dir(), {"config.toml": 'stories = {isolation = "worktree", parallel = 4}'})
    write(tmp_path, {POLICY: 'scm.isolation = "none"'})
    assert any("isolation was not imported" in note for note in init_project(tmp_path).notes)
    assert load_settings(tmp_path).stories.parallel == 4


def test_existing_settings_are_never_overwritten(tmp_path):
    write(tmp_path, {"tallow.toml": "not even toml"})
    result = init_project(tmp_path)
    assert not result.created
    assert result.path.read_text() == "not even toml"


@pytest.mark.parametrize(
    ("installed", "file", "agent"),
    [
        ("claude gemini", "README.md", "claude"),
        ("claude gemini", "GEMINI.md", "gemini"),
        ("claude codex", "AGENTS.md", "codex"),
        ("opencode", "CLAUDE.md", "opencode"),
        ("claude copilot pi", "AGENTS.md", "claude"),
        ("claude copilot", "~/.copilot/config.json AGENTS.md", "copilot"),
        ("claude pi", "~/.pi/agent/auth.json .pi/settings.json", "pi"),
    ],
)
def test_the_agent_is_an_installed_one_whose_files_are_here(
    tmp_path, programs, installed, file, agent
):
    for name in installed.split():
        (programs / name).touch(mode=0o755)
    write(tmp_path, {Path(name).expanduser(): "" for name in file.split()})
    init_project(tmp_path)
    assert load_settings(tmp_path).agent.name == agent


def test_a_policy_is_imported_and_the_rest_is_named(tmp_path):
    policy = """\
        [limits]
        max_tokens_per_story = 500000
        max_dev_attempts = 0
        git_timeout_s = 120
        [gates]
        mode = "Per-Epic"
        [verify]
        commands = ["just check"]
        [scm]
        isolation = "worktree"
        [stories]
        source = "stories"
        spec_folder = "plans/jars"
        [adapter]
        model = "big"
        extra_args = ["--yolo"]
        [adapter.review]
        model = "small"
        [adapter.triage]
        name = "unheard-of"
        model = "theirs"
    """
    write(tmp_path, {POLICY: "\ufeff" + policy, "plans/jars/stories.yaml": "", "go.mod": ""})
    notes = init_project(tmp_path).notes
    settings = load_settings(tmp_path)
    assert settings.limits.model_dump(exclude_defaults=True) == {
        "max_tokens_per_story": 500_000,
        **PROTECTIVE_LIMITS,
    }
    assert settings.stories.model_dump(exclude_defaults=True) == {
        "backlog": "plans/jars/stories.yaml",
        "verify": ("just check",),
        "pause_after": "epic",
        "isolation": "worktree",
        "worktree_setup": ("go mod download",),
        "on_question": "park",
        "unmarked_commits": "user",
    }
    models = [settings.agent_for(stage).model for stage in ("develop", "review", "triage")]
    assert models == ["big", "small", "big"]
    assert notes[-3].startswith(f"{POLICY}:3: limits.max_dev_attempts was not imported.")
    assert notes[-2].startswith(f"{POLICY}:20: adapter.triage.name was not imported.")
    assert notes[-1] == (
        "No effect here: limits.git_timeout_s, adapter.extra_args, adapter.triage.model"
    )


def test_a_sleep_config_is_imported_and_the_rest_is_named(tmp_path, scratch_user):
    config = {
        "max_tokens_per_night": None,
        "backend": "azure_openai",
        "model": "mini",
        "azure_endpoint": "https://example.invalid",
        "optimizer_backend": "claude",
        "optimizer_model": "big",
        "holdout_fraction": 0.2,
        "gate_mode": False,
        "preferences": 'Say "why".\n[agent]',
        "target_skill_path": "",
        "dream_factor": 2,
    }
    write(scratch_user, {SLEEP_CONFIG: json.dumps(config)})
    assert init_project(tmp_path).notes[-1] == "No effect here: dream_factor"
    settings = load_settings(tmp_path)
    assert settings.limits.max_tokens_per_night == 0
    assert settings.night.model_dump(exclude_defaults=True) == {
        "val_fraction": 0.2,
        "gate_mode": "off",
        "preferences": config["preferences"],
        "model": {"backend": "azure", "name": "mini", "base_url": "https://example.invalid"},
        "optimizer": {"backend": "claude", "name": "big"},
    }


@pytest.mark.parametrize("value", [{"a": 1}, [None], [{"a": 1}], "\ud800", "\x1b", -1, 0.9, 10**30])
def test_what_is_written_loads_whatever_was_imported(tmp_path, scratch_user, value):
    names = ("preferences", "skill_roots", "val_fraction", "test_fraction", "seed", "backend")
    write(scratch_user, {SLEEP_CONFIG: json.dumps(dict.fromkeys(names, value))})
    assert any("was not imported" in note for note in init_project(tmp_path).notes)
    assert load_settings(tmp_path).night.test_fraction == 0


@pytest.mark.parametrize("name", [POLICY, SLEEP_CONFIG])
def test_a_broken_file_stops_init_unless_it_is_left_out(scratch_user, name):
    write(scratch_user, {name: "\n{broken"})
    with pytest.raises(RefusedError, match=r"(?s):2: This is not valid.*--no-import"):
        init_project(scratch_user)
    assert init_project(scratch_user, import_settings=False).created
