"""The real `tallow statusline`, given what Claude Code gives it."""

import json
import subprocess
import sys
import time

import psutil
import pytest

from tallow.meter.windows import saved_windows
from tallow.system.places import data_dir
from tests.support.logs import append
from tests.support.own_logs import claude_log, claude_reply, spend, users_config
from tests.support.project import TALLOW, wait_for


def given(cwd, **more):
    session = {"session_id": "mine", "cwd": str(cwd), "transcript_path": str(claude_log(cwd))}
    return json.dumps(session | more)


def line(text, *args, program=(TALLOW,)):
    def shown():
        command = [*program, "statusline", *args]
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
        return "still counting" not in done.stdout and done.stdout.removesuffix("\n")

    return wait_for(shown)


def test_it_follows_the_session_between_counts_as_the_ledger_would(tmp_path):
    def reply(name, output):
        record = claude_reply(name, tmp_path, 1000)
        record["message"]["usage"] |= {"output_tokens": output, "cache_read_input_tokens": 90_000}
        append(claude_log(tmp_path), record)

    reply("a", 1)
    spend(tmp_path / "elsewhere", "b", 1_000_000, session="other")
    assert line(given(tmp_path)).startswith("session 10k $0.03 · today 1.01M $3.03 · week 1.01M")
    (saved,) = data_dir().glob("summaries/*/*.json")
    counted = saved.read_bytes()
    for name, output in (("a", 2000), ("c", 1), ("c", 4000)):
        reply(name, output)
    estimated = line(given(tmp_path))
    assert saved.read_bytes() == counted
    saved.unlink()
    assert estimated == line(given(tmp_path))
    assert estimated.startswith("session 26k $0.15 · today 1.03M $3.15")


def test_it_shows_the_fullest_budgets_and_keeps_the_windows(project):
    users_config('[usage]\nmax_tokens_per_day = 900_000\nmax_usd_per_day = 20\nmode = "stop"\n')
    project.configure(usage={"max_tokens_per_day": 200_000})
    spend(project.root, "a", 100_000)
    resets_at = int(time.time()) + 3600
    uses = {"five_hour": 23, "seven_day": 30.6}
    windows = {name: {"used_percentage": n, "resets_at": resets_at} for name, n in uses.items()}
    reset = time.strftime("%a %H:%M", time.localtime(resets_at))
    assert line(given(project.root, rate_limits=windows)) == (
        f"session 100k $0.30 · today 100k / 200k, $0.30 / $20 · 5h 23% · week 31%, resets {reset}"
    )
    kept = [(each.agent, each.minutes, each.percent) for each in saved_windows(data_dir())]
    assert kept == [("claude", 300, 23), ("claude", 10_080, 30.6)]
    spend(project.root, "b", 100_000, model="home-made")
    shown = line(given(project.root))
    assert "today 200k / 200k, $0.30 + unpriced / $20 (reached) · 5h 23%" in shown


@pytest.mark.parametrize(
    "text",
    ["", "not JSON", "[]", '{"cwd": 5, "rate_limits": {"seven_day": {"used_percentage": "x"}}}'],
)
def test_odd_input_still_gives_a_line(text):
    assert line(text) == "today 0 $0.00 · week 0 $0.00"


def test_unknown_spend_is_not_shown_as_nothing(tmp_path):
    spend(tmp_path, "a", model="home-made")
    users_config("[usage]\nmode = 5\n")
    shown = line(given(tmp_path))
    assert shown.startswith("session 100 unpriced")
    assert shown.endswith("has a mistake: run tallow budget")
    users_config("")
    (data_dir() / "tallow.db").write_text("x" * 9000)
    assert line(given(tmp_path), "--wrap", "echo mine") == (
        "mine\nspend is not counted: run tallow doctor"
    )


@pytest.mark.parametrize(
    ("command", "theirs"),
    [
        ("wc -c | tr -d ' '", "300002\n"),
        (r"printf '\033[31mone\033[0m\ntwo\n'; exit 3", "\033[31mone\033[0m\ntwo\n"),
        ("no-such-program", ""),
        ("echo mine; sleep 2 2>/dev/null &", "mine\n"),
    ],
)
def test_a_wrapped_line_gets_the_same_input_and_comes_first(command, theirs):
    text = json.dumps("x" * 300_000)
    assert line(text, "--wrap", command) == f"{theirs}today 0 $0.00 · week 0 $0.00"


def test_a_wrapped_line_that_hangs_is_ended(tmp_path):
    hangs = f"echo half; sleep 600 & echo $! > {tmp_path}/pid; wait"
    code = (
        "import tallow.hooks.status_line as s, tallow.__main__ as m; s._WRAPPED_SECONDS=1; m.main()"
    )
    shown = line("{}", f"--wrap={hangs}", program=[sys.executable, "-c", code])
    assert shown == "half\ntoday 0 $0.00 · week 0 $0.00 · your own status line timed out"
    pid = int((tmp_path / "pid").read_text())
    wait_for(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie")


def test_the_usual_call_loads_nothing_heavy(tmp_path):
    users_config("[usage]\nmax_usd_per_day = 20\n")
    spend(tmp_path, "a")
    line(given(tmp_path))
    spend(tmp_path, "b")
    code = "import sys, tallow.hooks.verdict, tallow.__main__ as m; m.main(); print(*sys.modules)"
    shown, modules = line(given(tmp_path), program=[sys.executable, "-c", code]).split("\n")
    assert shown.startswith("session 200 ")
    assert not {"pydantic", "msgspec", "click", "dataclasses", "subprocess"} & {*modules.split()}
