"""Real full and read-only disks: small tmpfs mounts, in a mount namespace of the test's own."""

import json
import subprocess
import sys

import pytest

from tests.support.project import TALLOW

SCRIPT = """
mount -t tmpfs -o size=8m tmpfs "$DISK"
{set_up}
cd "$ROOT"
"$TALLOW" run --json > "$OUT/broken.json"
{mend}
"$TALLOW" {carry_on} --json > "$OUT/mended.json"
"""
FILL = 'cat /dev/zero > "$DISK/filler"'
ON_THE_DISK = {
    "data": 'export TALLOW_DATA_DIR="$DISK"',
    "project": 'cp -a "$ROOT" "$DISK/p"; ROOT="$DISK/p"',
}


def play(project, tmp_path, monkeypatch, **parts):
    (tmp_path / "disk").mkdir()
    places = {"DISK": tmp_path / "disk", "ROOT": project.root, "OUT": tmp_path, "TALLOW": TALLOW}
    for name, path in places.items():
        monkeypatch.setenv(name, str(path))
    subprocess.run(["unshare", "-m", "sh", "-c", SCRIPT.format(**parts)], stdout=sys.stderr)
    return [json.loads((tmp_path / f"{name}.json").read_text()) for name in ("broken", "mended")]


@pytest.mark.parametrize("what", ON_THE_DISK)
def test_a_disk_that_fills_in_mid_session_is_named_and_costs_no_attempt(
    project, tmp_path, monkeypatch, what
):
    fill_up = [{"spend": 100}, {"shell": f"{FILL}; true"}, {"spend": 1, "shell": "echo a > work"}]
    project.script(develop=[fill_up, [{"shell": "echo a > work"}]])
    parts = {"set_up": ON_THE_DISK[what], "mend": 'rm "$DISK/filler"', "carry_on": "resume"}
    broken, mended = play(project, tmp_path, monkeypatch, **parts)
    assert any(words in json.dumps(broken) for words in ("is full", "No space left"))
    assert [(story["phase"], story["failed_attempts"]) for story in mended["stories"]] == [
        ("done", 0)
    ]


def test_a_read_only_data_directory_is_named_before_anything_is_spent(
    project, tmp_path, monkeypatch
):
    set_up = f'{ON_THE_DISK["data"]}; mount -o remount,ro "$DISK"'
    parts = {"set_up": set_up, "mend": 'mount -o remount,rw "$DISK"', "carry_on": "run"}
    broken, mended = play(project, tmp_path, monkeypatch, **parts)
    assert "Read-only file system" in broken["error"]
    assert mended["usage"]["raw"] == project.billed()["input"]


def test_an_agent_whose_log_can_no_longer_be_written_is_ended_and_the_run_pauses(
    project, tmp_path, monkeypatch
):
    unseen = [{"shell": "sleep 20"}, {"spend": 5_000}]
    project.script(
        develop=[
            [{"spend": 100}, {"shell": f"{FILL}; true"}, *unseen],
            [{"spend": 1, "shell": "echo a > w"}],
        ]
    )
    parts = {"set_up": ON_THE_DISK["data"], "mend": 'rm "$DISK/filler"', "carry_on": "resume"}
    broken, mended = play(project, tmp_path, monkeypatch, **parts)
    assert (broken["state"], "is full" in broken["reason"]) == ("paused", True)
    assert mended["stories"][0]["failed_attempts"] == 0
    assert mended["usage"]["raw"] == project.billed()["input"] == 111
