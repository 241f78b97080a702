import csv
import json
import os
import pty
import subprocess
import sys

import pytest

from tallow.meter.index import SHARE_BYTES
from tests.support.logs import append
from tests.support.own_logs import spend
from tests.support.project import COUNTERS, TALLOW, call_cli


def usage(folder, *args):
    done = call_cli(["usage", *args], folder)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout) if "--json" in args else done


def test_totals_equal_a_corpus_true_totals_however_they_are_grouped(tmp_path, scratch_user):
    make = [sys.executable, "-m", "tests.support.make_corpus", scratch_user / ".claude", "--mb=15"]
    truth = json.loads(subprocess.check_output(make))
    assert truth["compaction"]["requests"]
    for by in ("day", "week", "month", "project", "agent", "session"):
        report, member = usage(tmp_path, "--all", "--json", "--by", by), f"{by}s"
        assert (report["requests"], report["skipped_lines"]) == (truth["total"]["requests"], 0)
        for counter in COUNTERS:
            rows = sum(row["usage"][counter] for row in report[member])
            assert report["usage"][counter] == rows == truth["total"][counter]


def test_a_project_has_its_subfolders_and_worktrees_and_is_not_written_to(project, tmp_path):
    project.git("worktree", "add", str(tmp_path / "linked"))
    folders = [project.root, project.root / "gone", tmp_path / "linked", f"{project.root} 2"]
    for number, folder in enumerate(folders):
        spend(folder, str(number), 10**number, session=str(number))
    before = set(project.root.rglob("*"))
    assert usage(tmp_path / "linked", "--json")["usage"]["raw"] == 111
    rows = usage(tmp_path, "--json", "--all", "--by", "project")["projects"]
    assert [row["usage"]["raw"] for row in rows] == [1000, 111]
    assert set(project.root.rglob("*")) == before


@pytest.mark.parametrize("tokens", [{"tokens": {"in": 5}}, {"usage": {"input_tokens": 0}}])
def test_a_log_with_replies_and_no_usage_is_named(project, scratch_user, tmp_path, tokens):
    folder, here = scratch_user / ".claude/projects/p", {"cwd": str(project.root)}
    reply = {"type": "assistant", "message": {"id": "m", **tokens}}
    error = {"type": "assistant", "message": {"id": "e", "model": "<synthetic>"}}
    append(folder / "changed.jsonl", reply | here)
    append(folder / "elsewhere.jsonl", reply | {"cwd": str(tmp_path / "other")})
    append(folder / "unanswered.jsonl", {"type": "user"} | here, error)
    spend(project.root, "a", 1)
    assert usage(project.root, "--json")["uncounted_logs"] == [str(folder / "changed.jsonl")]
    assert "give no usage" in usage(project.root).stderr
    assert len(usage(project.root, "--all", "--json")["uncounted_logs"]) == 2

    append(folder / "changed.jsonl", reply | {"message": {"id": "n", "usage": {"input_tokens": 5}}})
    assert usage(project.root, "--json")["uncounted_logs"] == []


def test_days_are_local(project):
    spend(project.root, "a", 1, at="2026-01-01T18:14:59Z")
    spend(project.root, "b", 2, at="2026-01-01T18:15:00Z")
    project.env = {**os.environ, "TZ": "NPT-5:45"}
    days = project.json("usage", "--since", "2026-01-02")["days"]
    assert [(day["date"], day["usage"]["raw"]) for day in days] == [("2026-01-02", 2)]
    assert project.json("usage", "--until", "2026-01-01")["usage"]["raw"] == 1
    one_day = project.json("usage", "--since", "2026-01-02", "--until", "2026-01-02")
    assert one_day["usage"]["raw"] == 2


def test_weeks_start_on_monday_and_they_and_months_are_in_order(project):
    days = ("2025-12-28", "2025-12-29", "2026-01-04", "2026-01-05")
    for number, day in enumerate(days):
        spend(project.root, day, 10**number, at=f"{day}T12:00:00Z")
    project.env = {**os.environ, "TZ": "UTC"}
    weeks = project.json("usage", "--by", "week")["weeks"]
    assert [(each["week"], each["monday"], each["usage"]["raw"]) for each in weeks] == [
        ("2025-W52", "2025-12-22", 1),
        ("2026-W01", "2025-12-29", 110),
        ("2026-W02", "2026-01-05", 1000),
    ]
    months = csv.DictReader(project.tallow("usage", "--by", "month", "--csv").stdout.splitlines())
    assert [(row["month"], row["raw"]) for row in months] == [
        ("2025-12", "11"),
        ("2026-01", "1100"),
    ]


def test_agents_include_those_of_runs_and_the_largest_is_first(project):
    project.script(develop=[[{"spend": 1500}]])
    project.tallow("run", expect=None)
    spend(project.root, "a", 10)
    ran, own = usage(project.root, "--by", "agent", "--json")["agents"]
    assert (ran["agent"], own["agent"], own["usage"]["raw"]) == ("command", "claude", 10)


def test_a_first_scan_shows_progress_on_a_terminal_alone(tmp_path, scratch_user):
    for name in "ab":
        append(spend("/p", name, session=name), {"type": "user", "text": "x" * SHARE_BYTES})
    command = [TALLOW, "usage", "--all", "--json"]
    elsewhere = {**os.environ, "TALLOW_DATA_DIR": str(tmp_path / "other"), "TERM": "xterm"}
    screen, terminal = pty.openpty()
    printed = subprocess.check_output(command, stderr=terminal, env=elsewhere)
    os.close(terminal)
    with os.fdopen(screen, "rb") as file:
        assert file.read1().endswith(b"logs: 2 of 2\x1b[K\r\x1b[K")
    piped = subprocess.run(command, capture_output=True, check=True)
    assert (piped.stdout, piped.stderr) == (printed, b"")


def test_a_long_scan_of_known_models_does_not_load_the_price_table(scratch_user):
    def loads_table(*sessions):
        for name in sessions:
            append(spend("/p", name, session=name), {"type": "user", "text": "x" * SHARE_BYTES})
        command = [TALLOW, "usage", "--all", "--json"]
        timed = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
        done = subprocess.run(command, env=timed, capture_output=True, check=True)
        assert json.loads(done.stdout)["dollars"]["usd"] > 0
        return b"genai_prices" in done.stderr

    assert (loads_table("a", "b"), loads_table("c", "d")) == (True, False)


def test_the_table_has_stories_bars_prices_and_skipped_lines(project):
    project.script(develop=[[{"spend": 1500}]])
    project.tallow("run", expect=None)
    log = spend(project.root, "a", 10**6, model="mine")
    log.write_bytes(log.read_bytes() + b"{\n")
    project.write("tallow.toml", '[[prices]]\nmodel = "mine"\ninput = 7\noutput = 1\n')
    done = usage(project.root, "--by", "story")
    _, own, story, *_ = done.stdout.splitlines()
    assert "$7.00" in own
    assert own.endswith("█" * 12)
    assert story.startswith("T001")
    assert f"skipped: 1, in {log}" in done.stderr


def test_no_csv_cell_is_a_formula_and_no_unknown_model_is_free(tmp_path):
    spend("/p", "a", model="\t=1+1;@A1")
    done = usage(tmp_path, "--all", "--csv", "--by", "model")
    [row] = csv.DictReader(done.stdout.splitlines())
    assert (row["model"], row["list_price_usd"]) == ("'=1+1;'@A1", "")


@pytest.mark.parametrize(
    "args",
    [
        ["--since", "May"],
        ["--until", "2026-02-30"],
        ["--until", "2026-01-01", "--since", "2026-01-02"],
        ["--by", "year"],
        ["--json", "--csv"],
    ],
)
def test_a_bad_option_is_named(project, args):
    assert args[0] in project.tallow("usage", *args, expect=2).stderr
