"""Advice in an editor names the editor's action, and nobody else's text is touched."""

import ast
import json
import re
from functools import cache
from pathlib import Path

import pytest

from tallow.cli.commands import COMMANDS
from tallow.runs.liveness import find_run
from tallow.runs.project import find_project
from tallow.store.database import Store
from tallow.views.advice import in_editor
from tallow.views.advice_forms import FINDINGS, MESSAGES, PALETTE, PRINTED
from tallow.views.report import write_page
from tests.support.cockpit import Cockpit
from tests.support.own_logs import spend

REPOSITORY = Path(__file__).parents[2]
SOURCE = REPOSITORY / "server/tallow"
FORMS = dict.fromkeys((*MESSAGES, *PRINTED, *FINDINGS))
TERMINAL = re.compile(rf"\btallow ({'|'.join(COMMANDS)}|…|--)|(?<![\w-])--[a-z][a-z-]*+(?!=)")

# Why some advice has no form. Each entry is a file, and after a colon some of the advice's words.
EXEMPT = {
    "Only a terminal shows it.": [
        *("cli/app.py", "cli/nights.py", "cli/report.py", "cli/trial", "cli/commands/demo.py"),
        *(f"cli/commands/{name}.py" for name in ("prices", "proposals", "report", "resume")),
        *(f"cli/commands/{name}.py" for name in ("schedule", "trial")),
        *("cli/commands/setup.py:--quick", "cli/commands/setup.py:tallow lsp"),
    ],
    "It answers a flag that was typed.": [
        *("cli/commands/usage.py", "hooks/install.py", "runs/trials.py:--file"),
        *("runs/nights.py:--lookback-hours", "runs/resume.py:--until"),
    ],
    "An agent's own terminal shows it.": [
        *("agents/hooking.py", "agents/opencode/hooks.py"),
        *("hooks/status_line.py", "hooks/summary.py"),
    ],
    "It is sent or saved for a reader who may have no editor.": [
        *("runs/delivery/forges.py", "runs/delivery/report_markdown.py"),
        *("runs/delivery/pull_request.py:tallow runs", "models/handoff.py"),
        *("onboarding/init.py:# Tallow's", "onboarding/init.py:JUnit"),
    ],
    "It is a program's argument, or about another program.": [
        *("agents/claude/sandbox.py", "config/trials.py", "hooks/commands.py", "hooks/settings.py"),
        *("onboarding/toolchains.py", "onboarding/python_setup.py"),
        *("onboarding/schedule_checks.py:systemctl", "runs/stories.py:git worktree"),
        *("stories/branch/", "stories/owner.py"),
    ],
    "It names the end that the run was given, and advises nothing.": [
        *("meter/resets.py", "stories/timing.py"),
    ],
    "The editor has no such action.": [
        *("onboarding/export_checks.py", "onboarding/init.py:--no-import", "system/crontab.py"),
        *("views/trial_report.py:tallow journal", "lsp/run_commands.py:tallow answer"),
    ],
    "The editor is given the cause alone, with its own buttons.": [
        *("runs/stories.py:carries on",),
        *("runs/restore.py:tallow sweep", "runs/scheduling/jobs.py:--at"),
    ],
    "It is a piece of a message that has a form.": [
        *("meter/readings.py:--budget …", "onboarding/schedule_checks.py: --", "trials/room.py"),
        *("runs/resume.py:tallow run", "runs/resume.py:tallow …"),
    ],
}


def skeleton(template):
    return re.sub(r"\{\w+\}", "…", template)


def strings_in(node):
    """Every string but docstrings and help, with "…" for what is filled in."""
    is_help = isinstance(node, ast.Call) and ast.unparse(node.func) in ("Option", "UsageError")
    if is_help or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        return
    if isinstance(node, ast.JoinedStr):
        yield "".join(map(piece, node.values))
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    else:
        for child in ast.iter_child_nodes(node):
            yield from strings_in(child)


def piece(node):
    if isinstance(node, ast.Constant):
        return node.value
    return "tallow restore …" if "restore_command" in ast.unparse(node) else "…"


@cache
def source_strings():
    return [
        (path.relative_to(SOURCE).as_posix(), text)
        for path in sorted(SOURCE.rglob("*.py"))
        if path.name != "advice_forms.py"
        for text in strings_in(ast.parse(path.read_bytes()))
    ]


def has_a_form(text):
    """Whether a form takes the whole string, or its advice and the words just before that."""
    sample = text.replace("…", "x")
    if in_editor(sample, FORMS).text != sample:
        return True
    for form in FORMS:
        before, found, after = text.partition(skeleton(form.terminal).strip("…."))
        lead = before.rpartition("…")[2].strip(". ")
        is_whole = lead in skeleton(form.opening) and not after.strip("…. ")
        if found and is_whole and not TERMINAL.search(before):
            return True
    return False


def advice_without_a_form():
    found = [(file, text) for file, text in source_strings() if TERMINAL.search(text)]
    return [(file, text) for file, text in found if " " in text and not has_a_form(text)]


def test_all_terminal_advice_has_an_editors_form_or_a_reason_to_have_none():
    def covers(entry, file, text):
        start, _, words = entry.partition(":")
        return file.startswith(start) and words in text

    entries, found = (
        [each for listed in EXEMPT.values() for each in listed],
        advice_without_a_form(),
    )
    assert [each for each in found if not any(covers(entry, *each) for entry in entries)] == []
    assert [entry for entry in entries if not any(covers(entry, *each) for each in found)] == []


def test_every_forms_opening_is_still_what_the_source_says():
    said = "\n".join(text for _, text in source_strings())
    clauses = {
        clause.strip(" /()")
        for form in FORMS
        for clause in re.split(r"…|[.:,;] ", skeleton(form.opening))
    }
    assert sorted(clause for clause in clauses if clause not in said) == []


def filled(form):
    return re.sub(r"\{\w+\}", "x", form.opening + form.terminal)


def test_every_form_leaves_no_terminal_advice_and_names_commands_of_the_palette():
    manifest = json.loads((REPOSITORY / "client-vscode/package.json").read_text())
    listed = {(each["title"], each["command"]) for each in manifest["contributes"]["commands"]}
    named = set()
    for form in FORMS:
        advised = in_editor(filled(form), FORMS)
        assert not TERMINAL.search(advised.text), form
        named |= advised.commands.items()
    assert named == PALETTE.items()
    assert named <= listed


@pytest.mark.parametrize(
    "frame",
    [
        *("T001 needs you: {}", "run paused: T001 needs you: {}", "T001 is deferred. {}"),
        *("story needs you: {}", "/project/tasks.md:3: {}", "git commit failed:\n{}", "  {}"),
    ],
)
def test_what_a_message_quotes_is_never_rewritten_and_brings_no_button(frame):
    for form in FORMS:
        for quoted in (filled(form), filled(form._replace(opening=""))):
            assert in_editor(frame.format(quoted)) == (frame.format(quoted), {})


def test_a_quotation_within_a_message_that_has_advice_stays_as_it_is():
    quoted = "Try `tallow doctor --notify`. <Stop> {text} `tallow stop` ends it."
    advised = in_editor(f"a notice to my-script failed: {quoted} Try `tallow doctor --notify`.")
    assert advised.text.endswith(f"{quoted} Try “Tallow: Send a Test Notice”.")
    assert [*advised.commands] == ["Send a Test Notice"]


def test_a_long_message_that_nearly_fits_a_form_is_left_alone_without_a_search():
    """A pattern that tried every way to fill its holes would not end."""
    message = "1 done, 2 deferred" * 20_000 + "--"
    assert in_editor(message, FORMS).text == message


def test_a_reason_that_the_first_release_stored_is_covered():
    cause = "max_tokens_per_run is reached: 6,000 of 5,000 weighted tokens (6,000 raw)."
    stored = f"{cause} Its work is kept; `tallow resume --budget TOKENS` goes on."
    assert in_editor(stored).text == (
        f"{cause} Its work is kept. “Tallow: Raise Budget” goes on with a higher cap."
    )


def test_commands_print_the_editors_advice_only_when_an_editor_asks(project, monkeypatch):
    def printed(*args, expect=0):
        monkeypatch.setenv("TALLOW_FOR_EDITOR", "1")
        return project.tallow(*args, expect=expect)

    (project.root / "tallow.toml").unlink()
    findings = printed("doctor", "--quick", expect=None).stdout
    assert "“Tallow: Init Project” writes one" in findings
    assert {*re.findall(r"^ +", findings, re.MULTILINE)} == {"  "}
    assert "`tallow init`" in printed("doctor", "--quick", "--json", expect=None).stdout
    assert "Next: “Tallow: Doctor” checks" in printed("init").stdout
    assert "Try “Tallow: Show Usage in All Projects”." in printed("usage").stdout
    assert "look further back with “Tallow: Harvest All Sessions”" in printed("harvest").stdout
    assert "further back" not in printed("harvest", "--lookback-hours", "0").stdout
    project.write("tasks.json", "[]")
    refusal = json.loads(printed("harvest", expect=2).stderr)
    assert refusal["commands"] == {"Harvest Tasks": "tallow.harvest"}
    assert "Try --all." in project.tallow("usage").stdout

    project.configure(notify={"command": ["true"]})
    tested = printed("doctor", "--quick", "--notify").stdout
    assert " ".join(tested.split()) == "ok notify notify.command took a test notice."
    spend(project.root, "reply")
    assert "█" not in printed("usage").stdout
    assert "█" in project.tallow("usage").stdout


def test_the_reports_page_has_the_editors_advice_and_the_agents_own_words(project):
    question = "Shall I? `tallow resume` carries on."
    project.script(develop=[[{"spend": 5, "say": f"BLOCKED: {question}"}]])
    project.tallow("run", expect=3)
    with Store() as store:
        found = find_project(project.root)
        page = write_page(store, found, find_run(store, found, None)).read_text()
    assert f"{question} “Tallow: Answer” takes your answer." in page.replace("\\", "")
    assert "tallow answer --story T001" in project.tallow("report").stdout


def test_a_nights_page_has_the_editors_advice_and_its_saved_report_the_terminals(project):
    project.configure(night={"model": {"backend": "mock"}})
    run = project.json("night", expect=None)["run"]
    [page] = Cockpit(project).execute("tallow.showReport", run=run)
    assert "“Tallow: Harvest All Sessions”" in page.read_text()
    assert not TERMINAL.search(page.read_text())
    assert "tallow harvest" in page.with_name("report.md").read_text()
