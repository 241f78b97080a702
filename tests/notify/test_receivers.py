"""Who is told, what a notice says, and what is kept from whom."""

import subprocess
import sys

import pytest
import tomlkit

from tallow.config.load import check_settings
from tallow.config.notify import without_notify
from tallow.notify import sending
from tallow.notify.pending import deliver_pending
from tallow.notify.receivers import Receiver
from tallow.notify.sending import Failure, Notice, send
from tallow.runs.notices import notice_of
from tallow.runs.project import find_project
from tallow.store import journal
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.system.places import config_dir
from tests.support.project import wait_for
from tests.support.receiver import TOKEN, CommandReceiver

MARKUP = "@everyone <!channel> <@U1> <b>x</b> [a](http://127.0.0.1/)"


def notify_checks(project, *flags):
    done = project.json("doctor", "--quick", *flags, expect=None)
    assert TOKEN not in str(done)
    return [(c["level"], c["detail"]) for c in done["checks"] if c["name"] == "notify"]


def warn(project, title):
    with Store() as store:
        project_id = find_project(project.root).ensure_id(store)
        journal.notify_project(store, project_id, EventKind.WARNING, title, "")
        for _ in range(2):
            deliver_pending(store, project_id, project.root)


def test_an_event_of_no_run_runs_nothing_of_the_projects_unasked(project, script, tmp_path):
    config_dir().mkdir(parents=True)
    (config_dir() / "config.toml").write_text(
        tomlkit.dumps({"notify": {"command": script.command}})
    )
    projects = CommandReceiver(tmp_path / "projects")
    project.configure(notify={"command": projects.command})
    warn(project, "first")
    wait_for(script.heard)
    assert notify_checks(project, "--notify") == [("ok", "notify.command took a test notice.")]
    warn(project, "second")
    wait_for(lambda: len(projects.heard()) > 1)
    assert [event["message"] for event in script.heard()] == ["first"]
    assert [event["message"] for event in projects.heard()][1:] == ["second"]


@pytest.mark.parametrize(
    ("module", "heavy"),
    [("tallow.notify.pending", {"pydantic", "apprise"}), ("tallow.runs.worker", {"apprise"})],
)
def test_only_a_sender_loads_what_sending_needs(module, heavy):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not heavy & {*loaded}


def test_doctor_checks_receivers_and_sends_only_when_asked(project, phone):
    assert notify_checks(project) == []
    assert "nobody to tell" in notify_checks(project, "--notify")[0][1]
    project.configure(notify={"command": ["./missing"], "urls": [phone.json_url, TOKEN]})
    assert [level for level, _ in notify_checks(project)] == ["error", "ok", "error"]
    assert not phone.heard
    project.git("add", "tallow.toml")
    _, tested, _, tracked = notify_checks(project, "--notify")
    assert tested == ("ok", "address 1 (json) took a test notice.")
    assert phone.titles() == ["test"]
    assert tracked[1].startswith("git tracks tallow.toml")


def test_an_ending_has_its_cost_and_pull_request(project):
    project.script(develop=[[{"report": {"model": "m", "usage": {"input": 10**6}}, "shell": ">x"}]])
    project.configure(stories={"review": False})
    price = '[[prices]]\nmodel = "m"\ninput = 2\noutput = 2\n'
    project.write("tallow.toml", f"{project.read('tallow.toml')}\n{price}")
    run, url = project.json("run")["run"], "http://127.0.0.1/pull/7"
    with Store() as store:
        journal.append(store, run, EventKind.PULL_REQUEST, "opened", url=url)
        (ending,) = journal.of_kinds(store, run, (EventKind.RUN_FINISHED,))
        notice = notice_of(store, ending, project.root)
    assert f"$2.00 at list prices.\nPull request: {url}\n" in notice.body
    assert (notice.document["usd"], notice.document["pull_request"]) == (2, url)


def test_a_chat_gets_no_mention_or_disguised_link(phone):
    assert not send(
        Receiver("chat", f"mmost://{phone.host}/{TOKEN}"), Notice("", MARKUP, "info", {})
    )
    text = phone.heard[0]["text"]
    assert "everyone" in text
    assert [live for live in ("@everyone", "<!channel", "<@U1", "](") if live in text] == []


@pytest.mark.parametrize(("form", "expected"), [("html", "&lt;b&gt;x"), ("markdown", r"\[a\]")])
def test_a_service_that_reads_markup_gets_it_escaped(phone, form, expected):
    assert not send(
        Receiver("x", f"{phone.json_url}?format={form}"), Notice("", MARKUP, "info", {})
    )
    assert expected in phone.heard[0]["message"]


def test_a_notice_that_got_no_answer_is_not_sent_again(phone, tmp_path, monkeypatch):
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 0.3)
    phone.answering.clear()
    notice, command = Notice("", "x", "info", {}), ("sleep", "600")
    ended = send(Receiver("x", command=command, folder=str(tmp_path)), notice)
    assert ended == Failure("It was ended after 0.3 seconds.", may_pass=False)
    unanswered = send(Receiver("x", phone.json_url), notice)
    assert unanswered == Failure("It gave no answer in 0.3 seconds.", may_pass=False)


@pytest.mark.parametrize(
    "text",
    [
        '[notify]\nurls = "ntfy://{}"',
        '[notify]\nurl = ["ntfy://{}"]',
        '[notify]\nurls = [["ntfy://{}"]]',
        "[notify]\nurls = [ntfy://{}]",
        '\ufeff[notify]\r\ncommand = """curl\r\n{}"""\r',
        'notify = "ntfy://{}"',
        'notify.urls = [\n"ntfy://{}",\n1]',
    ],
)
def test_neither_a_mistake_nor_a_copy_shows_an_address(tmp_path, text):
    text = f"{text.format(TOKEN)}\n[limits]\n# ntfy://{TOKEN}\nstay_awake = false\n"
    (problem,) = check_settings(tmp_path, text)
    copy = without_notify(text.encode()).decode()
    assert TOKEN not in f"{problem}{copy}"
    assert copy.endswith("stay_awake = false\n")
