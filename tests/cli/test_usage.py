import csv
import json
import os
import subprocess
import sys

import pytest

from tests.support.logs import append
from tests.support.own_logs import spend
from tests.support.project import COUNTERS, call_cli


def usage(folder, *args):
    done = call_cli(["usage", *args], folder)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout) if "--json" in args else done


def test_totals_equal_a_corpus_true_totals_however_they_are_grouped(tmp_path, scratch_user):
    make = [sys.executable, "-m", "tests.support.make_corpus", scratch_user / ".claude", "--mb=15"]
    truth = json.loads(subprocess.check_output(make))
    assert truth["compaction"]["requests"]
    for by, member in (("day", "days"), ("project", "projects"), ("session", "sessions")):
        report = usage(tmp_path, "--all", "--json", "--by", by)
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


@pytest.mark.parametrize("args", [["--since", "May"], ["--by", "week"], ["--json", "--csv"]])
def test_a_bad_option_is_named(project, args):
    assert args[0] in project.tallow("usage", *args, expect=2).stderr
