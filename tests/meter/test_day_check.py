"""The day's caps with no editor: in commands, in runs and in linked work trees."""

import pytest

from tallow.meter.day_caps import budgeted_root, find_day_caps, settings_files
from tests.support.own_logs import spend, users_config
from tests.support.project import call_cli, wait_for
from tests.support.receiver import CommandReceiver

KIND = "day-budget-exceeded"


@pytest.mark.parametrize("command", ["usage", "budget"])
def test_a_command_that_finds_a_day_cap_passed_warns_once(project, tmp_path, command):
    receiver = CommandReceiver(tmp_path / "heard")
    users_config(f"[notify]\ncommand = {receiver.command!r}\n")
    project.configure(limits={"max_tokens_per_day": 500})
    spend(project.root, "a", 600)
    first = project.tallow(command)
    assert "600 of 500" in first.stdout + first.stderr
    assert not project.tallow("usage").stderr
    wait_for(receiver.heard)
    assert receiver.kinds() == [KIND]


@pytest.mark.parametrize(("watch", "warnings"), [(True, 1), (False, 0)])
def test_a_run_warns_once_of_all_spend_together_and_goes_on(project, watch, warnings):
    project.configure(limits={"max_tokens_per_day": 5_000_000}, usage={"watch": watch})
    spend(project.root, "a", 5_000_000)
    project.tallow("run")
    assert project.status()["state"] == "finished"
    assert len(project.events(KIND)) == warnings


@pytest.mark.parametrize("has_settings", [True, False])
def test_a_work_tree_has_a_budget_that_is_not_committed(project, tmp_path, has_settings):
    linked, settings = tmp_path / "linked", project.root / "tallow.toml"
    project.git("worktree", "add", "--detach", str(linked))
    (linked / "tallow.toml").write_text("")
    if not has_settings:
        (linked / "tallow.toml").unlink()
    project.configure(usage={"max_tokens_per_day": 500, "mode": "stop"})
    [cap] = find_day_caps(budgeted_root(linked)).caps
    assert (cap.path, cap.amount, cap.stops) == (settings, 500, True)
    assert settings in settings_files(linked)
    call_cli(["budget", "usage.max_tokens_per_day", "900"], linked)
    assert "max_tokens_per_day = 900" in settings.read_text()


def test_a_mistake_in_the_users_file_does_not_refuse_a_projects_raise(project):
    project.configure(usage={"max_tokens_per_day": 500, "mode": "stop"})
    users_config('[usage]\nmode = "stp"\n')
    assert "900" in project.tallow("budget", "usage.max_tokens_per_day", "900", "--today").stdout
