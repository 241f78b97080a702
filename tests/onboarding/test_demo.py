import json
import subprocess
import sys

import pytest

from tallow.backlog.files import read_backlog
from tallow.config.models import Settings
from tallow.meter.budget_status import Spender
from tallow.meter.caps import DAY_CAP
from tallow.meter.readings import dollars_spent
from tallow.onboarding.demo import STORY_CAP_TOKENS, create_demo
from tallow.onboarding.demo_agent import RULE, UNHURRIED
from tallow.store.database import Store
from tallow.system.errors import RefusedError
from tallow.system.files import write_atomically
from tallow.system.git import Git
from tallow.system.places import config_dir
from tests.support.project import call_cli


def tallow(*args, cwd):
    command = [sys.executable, "-m", "tallow", *args]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=180)


def test_one_story_finishes_and_one_passes_its_cap_and_a_night_proposes(tmp_path, scratch_user):
    (scratch_user / ".gitconfig").write_text(
        "[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n"
    )
    write_atomically(
        config_dir() / "config.toml",
        'stories.pause_after = "story"\nagent.review = {name = "codex", command = ["false"]}\n',
    )
    root = tmp_path / "a demo"

    demo = tallow("demo", str(root), cwd=tmp_path)

    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert "scripted" in demo.stdout
    night, run = json.loads(tallow("runs", "--json", cwd=root).stdout)["runs"]
    first, second = run["stories"]
    assert (first["phase"], first["token_budget_warned"]) == ("done", False)
    assert (second["phase"], second["token_budget_warned"]) == ("deferred", True)
    assert STORY_CAP_TOKENS < second["usage"]["weighted"] < 2 * STORY_CAP_TOKENS
    assert [story.status for story in read_backlog(root / "tasks.md").stories] == ["done", "todo"]
    assert Git(root).is_tracked("show.py")
    assert not (root / "read.py").exists()
    assert "T002" in (root / "deferred-work.md").read_text()
    assert (night["kind"], night["state"]) == ("night", "finished")
    assert f"+- {RULE}" in demo.stdout
    assert RULE not in (root / "AGENTS.md").read_text()
    assert_counted_in_the_demo_alone(root, night["usage"]["raw"] + run["usage"]["raw"])


def assert_counted_in_the_demo_alone(root, made_up_tokens):
    def document(*args):
        return json.loads(call_cli([*args, "--json"], root).stdout)

    assert document("usage")["usage"]["raw"] == made_up_tokens
    assert document("usage", "--all")["usage"]["raw"] == 0
    day = next(cap for cap in document("budget")["caps"] if cap["limit"] == "max_tokens_per_day")
    assert day["usage"]["raw"] == 0
    with Store() as store:
        assert not dollars_spent(store, DAY_CAP, Spender(), Settings()).unpriced


def test_the_default_folder_is_a_clean_temporary_repository(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    git = Git(create_demo(None))
    assert git.root.parent == tmp_path
    assert git.has_commit()
    assert git.run("status", "--porcelain") == ""


@pytest.mark.parametrize("name", [".", "tasks.md"])
def test_existing_files_are_left_alone(tmp_path, name):
    (tmp_path / "tasks.md").write_text("mine")
    with pytest.raises(RefusedError):
        create_demo(tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_prepare_only_makes_the_repository(tmp_path):
    made = call_cli(["demo", "--prepare", "--json", "sample"], tmp_path)

    root = tmp_path / "sample"
    assert json.loads(made.stdout) == {"root": str(root)}
    assert UNHURRIED in (root / "tallow.toml").read_text()
    assert json.loads(call_cli(["runs", "--json"], root).stdout)["runs"] == []
